package hostcode

import (
	"maps"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel/stdlib"
)

// unasked has the declaration of each name that a source for nvcc uses without including its header. nvcc itself brings
// most of them, with parts of the C library, and the rest come with the host's headers that are left out.
var unasked = func() map[string]string {
	names := map[string]string{}
	give := func(text, words string) {
		for name := range strings.FieldsSeq(words) {
			names[name] = strings.ReplaceAll(text, "NAME", name) + "\n"
		}
	}
	give("typedef signed char NAME;", "int8_t")
	give("typedef short NAME;", "int16_t")
	give("typedef int NAME;", "int32_t")
	give("typedef long NAME;", "ssize_t off_t time_t")
	give("typedef unsigned char NAME;", "uint8_t u_int8_t u_char")
	give("typedef unsigned short NAME;", "uint16_t u_int16_t u_short ushort")
	give("typedef unsigned NAME;", "uint32_t u_int32_t u_int uint")
	give("typedef unsigned long NAME;", "u_int64_t u_long ulong")
	give("typedef unsigned long long NAME;", "CUdeviceptr CUtexObject CUsurfObject")
	give("typedef float NAME;", "float_t")
	give("typedef double NAME;", "double_t")
	// These must be the types of each compiler's <stdint.h>, which the source may still include.
	const onCPU = "#ifdef __UNIMEM_CPU__\n"
	give(onCPU+"typedef long NAME;\n#else\ntypedef long long NAME;\n#endif", "int64_t intptr_t intmax_t")
	give(onCPU+"typedef unsigned long NAME;\n#else\ntypedef unsigned long long NAME;\n#endif", "uint64_t uintptr_t uintmax_t")
	give("#include <stdint.h>", `INT8_MIN INT8_MAX UINT8_MAX INT16_MIN INT16_MAX UINT16_MAX INT32_MIN INT32_MAX UINT32_MAX
		INT64_MIN INT64_MAX UINT64_MAX SIZE_MAX INT32_C UINT32_C INT64_C UINT64_C`)
	give("#include <float.h>", "FLT_MIN FLT_MAX FLT_EPSILON DBL_MIN DBL_MAX DBL_EPSILON")
	give("#include <stdarg.h>", "va_list va_start")
	give("#define NAME 2147483647", "RAND_MAX")
	give("#define NAME 0x1.fffffep127f", "MAXFLOAT")
	give("#define NAME 1000000L", "CLOCKS_PER_SEC")
	give("#define NAME 0", "EXIT_SUCCESS")
	give("#define NAME 1", "EXIT_FAILURE")
	for _, constant := range strings.Fields("E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2") {
		give("#define NAME float(M_"+constant+")", "M_"+constant+"f")
	}
	// NVRTC has the runtime's types itself.
	give(onCPU+"typedef struct CUstream_st *NAME;\n#endif", "cudaStream_t")
	give(onCPU+"typedef struct CUevent_st *NAME;\n#endif", "cudaEvent_t")
	give(onCPU+"typedef unsigned long long NAME;\n#endif", "cudaTextureObject_t cudaSurfaceObject_t")
	give(onCPU+"typedef enum cudaError { cudaSuccess } cudaError_t;\n#endif", "cudaError cudaError_t cudaSuccess")
	give(library("c_names.h")+library("limits.h")+library("min_max.h"), "std")
	give(onCPU+"#include <cuda/functional>\n#include <cuda/std/limits>\n#endif", "cuda") // on a GPU, CUB brings these
	give(library("promoted_math.h"), `sin cos tan atan2 asin acos atan hypot sinh cosh tanh sqrt exp exp2 pow cbrt
		log log2 log10 log1p ceil floor trunc round fabs fmin fmax fmod fma copysign isnan isinf`)
	give("#ifndef __UNIMEM_CPU__\n#define NAME asm\n#endif", "__asm__")
	give("#define NAME", "register") // C++17 has dropped it, but nvcc has not
	return names
}()

func library(file string) string { return "#include <" + stdlib.Folder + "/" + file + ">\n" }

// unaskedNames returns the declarations of the names that the code which is left uses, and does not declare itself.
func (p *program) unaskedNames(instances []string) string {
	texts := map[string]bool{}
	add := func(ts tokens, i int, _ place) {
		name := ts[i].text
		if text := unasked[name]; text != "" && !p.declares(name) && !ts.is(i-1, ".", "->") {
			texts[text] = true
			if ts.is(i-2, "std") && strings.HasSuffix(name, "_t") { // as in std::uint32_t
				texts["#include <stdint.h>\n"] = true
			}
		}
	}
	p.walk(p.tokens, add)
	p.walk(instanceTokens(instances), add)
	return strings.Join(slices.Sorted(maps.Keys(texts)), "")
}

// declares reports whether the source has a name of its own. For std, that is so if it adds more than specializations.
func (p *program) declares(name string) bool {
	if name == "std" {
		return slices.ContainsFunc(p.declarations, func(d *declaration) bool {
			return d.namespace == "std::" && !d.isSpecialization && !d.isFunction && len(d.names) > 0 && !d.tokens[0].removed
		})
	}
	return p.macros[name] != nil || slices.ContainsFunc(p.byName[name], func(d *declaration) bool {
		return d.namespace == "" && !d.tokens[0].removed && !d.tokens.is(2, "::")
	})
}
