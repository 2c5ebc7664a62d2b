/* The name that GMAC gave its header in 2012. */
#include "../gmac.h"
