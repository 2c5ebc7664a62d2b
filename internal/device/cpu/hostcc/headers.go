package hostcc

import (
	"embed"
	"maps"
	"strings"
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
	for header, names := range otherNames {
		for name := range strings.FieldsSeq(names) {
			files["include/"+name] = "#include <" + header + ">\n"
		}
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

// otherNames lists, for a header of ours, the toolkit's headers that it stands for.
var otherNames = map[string]string{
	"cub/cub.cuh": `cub/block/block_adjacent_difference.cuh cub/block/block_discontinuity.cuh cub/block/block_exchange.cuh
		cub/block/block_histogram.cuh cub/block/block_load.cuh cub/block/block_merge_sort.cuh cub/block/block_radix_sort.cuh
		cub/block/block_reduce.cuh cub/block/block_scan.cuh cub/block/block_shuffle.cuh cub/block/block_store.cuh
		cub/warp/warp_exchange.cuh cub/warp/warp_load.cuh cub/warp/warp_merge_sort.cuh cub/warp/warp_reduce.cuh
		cub/warp/warp_scan.cuh cub/warp/warp_store.cuh
		cub/thread/thread_load.cuh cub/thread/thread_operators.cuh cub/thread/thread_reduce.cuh cub/thread/thread_search.cuh
		cub/thread/thread_store.cuh
		cub/config.cuh cub/version.cuh cub/util_arch.cuh cub/util_macro.cuh cub/util_math.cuh cub/util_ptx.cuh cub/util_type.cuh`,
	"unimem/groups/algorithms.h": "cooperative_groups/reduce.h cooperative_groups/scan.h",
	"cuda_pipeline_primitives.h": "cuda_pipeline.h",
}
