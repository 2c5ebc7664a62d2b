//go:build linux && amd64 && cgo

package shmem

import (
	"testing"

	"github.com/unimem/unimem"
)

// unimem bench has the same figure beside its baseline. This one is for the profiler.
func BenchmarkPutAndQuiet(b *testing.B) {
	rt := must1(unimem.Open(unimem.Options{Devices: []string{"cpu"}}))
	must(Run(Options{PEs: 2, Runtime: rt}, func(pe *PE) error {
		x, value := must1(Make[int64](pe, 1)), []int64{1}
		for pe.Rank() == 0 && b.Loop() {
			must(Put(pe, x, value, 1))
			must(pe.Quiet())
		}
		return nil
	}))
	must(rt.Close())
}
