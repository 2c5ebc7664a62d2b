//go:build linux && amd64 && cgo

package shmem

import (
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
)

// increment stands for the translation of a kernel in Go whose struct has one pointer. It panics if it finds 1 there.
var increment = &gokernel.Kernel{
	Name: "increment", Symbol: "increment_1", Size: 8,
	Fields: []gokernel.Field{{Name: "p", ElemBytes: 4, ElemAlign: 4, Mode: mem.ReadsAndWrites}},
	Source: `
		struct alignas(8) Value { unsigned char bytes[8]; };
		extern "C" __global__ void increment_1(const Value k, long long n, char *alarm) {
			if (++**(int *const *)&k != 2) return;
			*(unsigned *)alarm = 1;
			alarm[8] = '!';
			*(unsigned *)(alarm + 4) = 1;
		}`,
}

func TestAKernelInGoOnAPEsStream(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		err := run(Options{Runtime: rt, PEs: 2}, func(r *rig) error {
			x, shape := newSlice[int32](r, 1), engine.Grid(single)
			x[0] = int32(r.Rank())
			p := &x[0]
			must(engine.Target{Stream: (*engine.Stream)(r.Stream())}.LaunchTranslated(increment, &shape, 1, unsafe.Pointer(&p)))
			if r.Rank() == 1 {
				wantError(r.Stream().Sync(), errs.ErrPanicked, "a kernel has panicked: !")
			}
			must(r.Stream().Sync())
			r.barrier()
			want("the result", int(x[0]), r.Rank()+1)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
