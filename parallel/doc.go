// Package parallel fills, sums, scans, filters, counts and sorts shared slices on a device, with no kernel to write.
//
// A function that takes a [unimem.Launcher] only queues or records its work, as a launch does, and touching a result waits
// for it. A function that returns a value takes a Stream, and waits for that stream as [unimem.Stream.Sync] does.
//
// The same input gives the same result in every run on one device, also with floats. All functions are safe for concurrent use.
//
// # How it works
//
// The kernels are written in Go, in the files named *_kernels.go. Each function cuts its slice into runs of consecutive
// elements. One kernel sums up each run, a scan of those sums tells each run where it starts, and a second kernel finishes the
// runs. So no thread block ever waits for another. On a GPU a run belongs to a warp or to a thread block, whose threads take
// neighbouring elements. On other devices it belongs to one thread, and is long.
//
// Kernels see numbers as basic types, and other elements as words. So they need the source of no type but those that
// [Reduce] and [Filter] are given, and types of the same size share their compiled code.
package parallel

import (
	"embed"

	"github.com/unimem/unimem/gpu"
)

//go:embed *_kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }
