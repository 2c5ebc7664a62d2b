// Package imagetest holds sample images for tests. The top of each .cu file in testdata says how they were made.
package imagetest

import "embed"

// Files has every sample and its source, in the folder testdata.
//
//go:embed testdata
var Files embed.FS

// These are shared by all tests of a process, which must not change them.
var (
	// Version1 is an image from the first release of the format.
	//
	//go:embed testdata/version1.unimem
	Version1 []byte
	//go:embed testdata/version1.cu
	Version1Source string

	// Services is an image from an earlier release, whose kernels use what a device provides at run time.
	//
	//go:embed testdata/services.unimem
	Services []byte

	// Scheduled is an image with the targets cpu and checked, whose kernels use the worker's scheduler and checker.
	//
	//go:embed testdata/scheduled.unimem
	Scheduled []byte

	// PlainPTX, PlainCubin and PlainFatbin are one source, as nvcc compiles it.
	//
	//go:embed testdata/plain.ptx
	PlainPTX []byte
	//go:embed testdata/plain.cubin
	PlainCubin []byte
	//go:embed testdata/plain.fatbin
	PlainFatbin []byte
)
