// <cstdarg>
#pragma once

#include <stdarg.h>

namespace STD {
using ::va_list;
}
