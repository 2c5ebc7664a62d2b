package hostcc

import (
	"embed"
	"maps"
	"sync"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/kernel/stdlib"
)

//go:embed include
var embedded embed.FS

// headers returns what a module can include, under include/. Behind these come the compiler's own,
// such as <float.h> and <stddef.h>, which need no C library.
var headers = sync.OnceValues(func() (tree, error) {
	files, err := readTree(embedded)
	if err != nil {
		return nil, err
	}
	// The prelude declares all that a kernel can use from these.
	for _, name := range []string{
		"assert.h", "stdio.h", "stdlib.h", "string.h",
		"cuda_runtime.h", "cuda_runtime_api.h", "device_functions.h", "device_launch_parameters.h",
		"vector_functions.h", "vector_types.h",
	} {
		files["include/"+name] = ""
	}
	for _, name := range []string{"assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string"} {
		files["include/c"+name] = "#include <" + name + ".h>\n"
	}
	files["include/cuda.h"] = kernel.CUDAHeader
	files["include/"+kernel.WindowHeaderName] = kernel.WindowHeader
	return files, nil
})

// headersFor returns [headers] with the C++ library.
func headersFor(source kernel.Source) (tree, error) {
	own, err := headers()
	files := tree{}
	for name, text := range source.Unshadowed(stdlib.Headers(), stdlib.CUDAHeaders()) {
		files["include/"+name] = text
	}
	maps.Copy(files, own)
	return files, err
}

// isBuiltIn reports whether a name in angle brackets finds one of these headers, or of the compiler's own.
func (t tree) isBuiltIn(name string) bool {
	_, ok := t["include/"+name]
	return ok || name == "float.h" || name == "stddef.h"
}
