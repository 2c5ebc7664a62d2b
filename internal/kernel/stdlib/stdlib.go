// Package stdlib supplies the parts of the C++ library that device code can use. Neither NVRTC nor a freestanding
// host compiler has them.
//
// The library is unimem's own, for three reasons. NVRTC is often installed with no headers at all. Where libcu++ is
// there, NVRTC takes most of a second to read even its <type_traits>, in each pass. And the host's library would bring
// in the C library, whose names must stay free, and would lay out a tuple differently than a GPU does.
//
// As under nvcc, std and cuda::std are two libraries with types of their own. Both are made from the files in include,
// by replacing three words: STD is the namespace, STD_FOLDER is the folder of that copy, and STD_IS_CUDA is 0 or 1.
// Every other name in those files is the standard's or a reserved one, since a source's macros may come first.
package stdlib

import (
	"embed"
	"strings"
	"sync"
)

//go:embed include
var embedded embed.FS

// parts maps each standard header to the file in include that implements it.
var parts = map[string]string{
	"algorithm": "algorithm.h", "array": "array.h", "atomic": "atomic.h", "complex": "complex.h",
	"cstdarg": "stdarg.h", "functional": "functional.h", "initializer_list": "type_traits.h",
	"iterator": "iterator.h", "limits": "limits.h", "new": "type_traits.h", "numeric": "numeric.h",
	"tuple": "tuple.h", "type_traits": "type_traits.h", "utility": "utility.h",
}

// Folder holds the files of the library in std. They include each other by this path, and so never meet a user's
// header of a standard name.
const Folder = "unimem/std"

const cudaFolder = "unimem/cuda_std"

// Headers returns the text of each header by its name, but for those of libcu++. The caller must not change the map.
var Headers = sync.OnceValue(func() map[string]string {
	headers := library("std", Folder, "0")
	for name, file := range parts {
		headers[name] = include(Folder + "/" + file)
	}
	headers["stdarg.h"] = "#ifdef __UNIMEM_CPU__\n#include_next <stdarg.h>\n#endif\n" // NVRTC has these names built in
	headers["stdbool.h"] = ""
	headers["inttypes.h"], headers["cinttypes"] = include("stdint.h"), include("stdint.h")
	return headers
})

// CUDAHeaders is [Headers] for those that stand in for libcu++, where the compiler cannot use the toolkit's.
var CUDAHeaders = sync.OnceValue(func() map[string]string {
	headers := library("cuda::std", cudaFolder, "1")
	for name, file := range parts {
		headers["cuda/std/"+name] = include(cudaFolder + "/" + file)
	}
	for name := range strings.FieldsSeq("cassert cfloat climits cmath cstddef cstdint cstdlib cstring ctime version") {
		headers["cuda/std/"+name] = include(cudaFolder + "/c_names.h")
	}
	headers["cuda/atomic"] = headers["cuda/std/atomic"]
	headers["cuda/functional"] = include(cudaFolder + "/cuda_functions.h")
	headers["cuda/cmath"] = headers["cuda/functional"]
	return headers
})

// library returns one copy of the files in include.
func library(namespace, folder, isCUDA string) map[string]string {
	words := strings.NewReplacer("STD_FOLDER", folder, "STD_IS_CUDA", isCUDA, "STD", namespace)
	files := map[string]string{}
	entries, _ := embedded.ReadDir("include") // embedded files cannot fail
	for _, entry := range entries {
		text, _ := embedded.ReadFile("include/" + entry.Name())
		files[folder+"/"+entry.Name()] = words.Replace(string(text))
	}
	return files
}

func include(name string) string { return "#include <" + name + ">\n" }
