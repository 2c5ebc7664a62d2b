// Package symmetric is one process's part of a symmetric heap: the segments that it maps, the host's
// access to them, and the header by which kernels use them.
//
// Each PE has a segment, which is a header and then its heap. Addresses in segments are given as a
// slot, which numbers the segments that this process maps, and an offset.
package symmetric

import (
	_ "embed"

	"github.com/unimem/unimem/internal/kernel"
)

var (
	//go:embed layout.h
	layoutHeader string
	//go:embed primitives.cuh
	primitivesHeader string
	//go:embed operations.cuh
	operationsHeader string
	//go:embed nvshmem.cuh
	namesHeader string

	// ServiceSource has the kernels of a [Service]. It needs the Library.
	//go:embed service.cu
	ServiceSource string
)

// Library gives kernels NVSHMEM's calls.
var Library = kernel.Library{
	Text:  "#line 1 \"nvshmem.h\"\n" + layoutHeader + primitivesHeader + operationsHeader + namesHeader,
	Names: []string{"nvshmem.h", "nvshmemx.h", "nvshmem_device.h"},
}

// SelfName is the Library's variable that takes a [Self].
const SelfName = "nvshmemi_self"
