package nvrtc

import (
	_ "embed"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/kernel/stdlib"
)

// NVRTC has no standard library. These headers hold the parts of the C library that kernels commonly use.
var (
	//go:embed include/prelude.h
	preludeHeader string
	//go:embed include/stdint.h
	stdintHeader string
	//go:embed include/stddef.h
	stddefHeader string
	//go:embed include/limits.h
	limitsHeader string
	//go:embed include/float.h
	floatHeader string
	//go:embed include/math.h
	mathHeader string
	//go:embed include/cub.cuh
	cubHeader string
)

// preludeName is included before every source.
const preludeName = "unimem_prelude.h"

// Early releases of CUDA 12 have a libcu++ that includes its own files as "limits", "cstdint" and so on, which NVRTC
// would answer with ours. So ours then move to hiddenFolder, and [ownHeaders] points the user's includes there.
const hiddenFolder = "unimem/standard/"

type headerSet struct{ names, contents []string }

var builtinHeaders = sync.OnceValue(func() map[string]string {
	// NVRTC itself declares what a kernel can use from the empty ones.
	byName := map[string]string{preludeName: preludeHeader, kernel.WindowHeaderName: kernel.WindowHeader, "cuda.h": kernel.CUDAHeader}
	for _, name := range []string{"cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"} {
		byName[name] = ""
	}
	for name, content := range map[string]string{
		"stdint": stdintHeader,
		"stddef": stddefHeader,
		"limits": limitsHeader,
		"float":  floatHeader,
		"math":   mathHeader,
		"assert": "",
		"stdio":  "#pragma once\n#include <stddef.h>\nnamespace std { using ::printf; }\n",
		"stdlib": "#pragma once\n#include <stddef.h>\nnamespace std { using ::abs; using ::labs; using ::llabs; using ::malloc; using ::free; }\n",
		"string": "#pragma once\n#include <stddef.h>\nnamespace std { using ::memcpy; using ::memset; }\n",
	} {
		byName[name+".h"] = content
		byName["c"+name] = "#include <" + name + ".h>\n"
	}
	return byName
})

// headers returns those that unimem gives NVRTC for a source. Where the toolkit has libcu++, that is left to serve
// cuda::std, since CUB and the cooperative groups are built on it.
func (c *Compiler) headers(source kernel.Source) headerSet {
	forCUDA := stdlib.CUDAHeaders()
	sample, hasLibcudacxx := readFirst(slices.Concat(source.IncludeDirs, c.includeDirs), "cuda/std/type_traits")
	if hasLibcudacxx {
		forCUDA = map[string]string{"cub/cub.cuh": cubHeader}
	}
	byName := source.Unshadowed(stdlib.Headers(), forCUDA)
	maps.Copy(byName, builtinHeaders())
	var set headerSet
	usesPlainNames := strings.Contains(sample, `#include "`)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		set.contents = append(set.contents, byName[name])
		if usesPlainNames && !strings.Contains(name, ".") {
			name = hiddenFolder + name
		}
		set.names = append(set.names, name)
	}
	return set
}

// readFirst returns the first file of a name in some folders.
func readFirst(dirs []string, name string) (text string, found bool) {
	for _, dir := range dirs {
		if content, err := os.ReadFile(dir + "/" + name); err == nil {
			return string(content), true
		}
	}
	return "", false
}
