package gokernels

import (
	"math/rand/v2"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

func checkCorner(t *testing.T, rt *unimem.Runtime, kernel lib.Kernel[lib.Run], number int) {
	t.Helper()
	program{kernel, number, sources, "corners_kernel_test.go"}.check(t, rt, randomCases(rand.New(rand.NewPCG(1, 0)), 100))
}

func TestCornersOfTheLanguage(t *testing.T) {
	kernel := lib.KernelOf(func(r lib.Run) cornerKernel { return cornerKernel(r) })
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		for number, name := range cornerNames {
			t.Run(name, func(t *testing.T) { checkCorner(t, rt, kernel, number) })
		}
	})
}

func TestFieldsArriveByValue(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		r := rand.New(rand.NewPCG(1, 0))
		links := shared(t, rt, []link{{value: 5}, {value: -7}})
		links[1].next = unimem.PtrTo(&links[0])
		k := valueKernel{
			flag: true, wave: 1e9 - 4e5i, small: -3, particle: randomParticle(r), single: 77, list: unimem.PtrTo(&links[1]),
			sums: make([]int64, 120),
		}
		fill(k.table[:], func() uint16 { return uint16(r.Uint32()) })
		fill(k.fixed[:], r.Int32)
		want := k.sums
		for i := range want {
			k.At(i)
		}
		k.sums = shared(t, rt, make([]int64, len(want)))
		must.Succeed(t, gpu.For(rt, len(want), k))
		wantSame(t, "sums", k.sums, want)
	})
}

// Go gives each turn of a loop its own variables, and a device has one place for each variable.
//
//unimem:ignore
func TestAPointerThatOutlivesItsTurnIsRefusedOrRight(t *testing.T) {
	t.Parallel()
	for _, kernel := range []lib.Kernel[lib.Run]{
		lib.KernelOf(func(r lib.Run) keepsInVariable { return keepsInVariable(r) }),
		lib.KernelOf(func(r lib.Run) keepsInArray { return keepsInArray(r) }),
		lib.KernelOf(func(r lib.Run) keepsPastTheLoop { return keepsPastTheLoop(r) }),
		lib.KernelOf(func(r lib.Run) keepsForThePostStatement { return keepsForThePostStatement(r) }),
		lib.KernelOf(func(r lib.Run) keepsFromThePostStatement { return keepsFromThePostStatement(r) }),
		lib.KernelOf(func(r lib.Run) keepsAResult { return keepsAResult(r) }),
		lib.KernelOf(func(r lib.Run) keepsALiteral { return keepsALiteral(r) }),
		lib.KernelOf(func(r lib.Run) keepsInACopy { return keepsInACopy(r) }),
	} {
		t.Run(kernel.Name, func(t *testing.T) {
			if _, err := kernel.Source(); err != nil {
				must.Fail(t, err, nil, "corners_kernel_test.go:", "outlives its turn of the loop")
				return
			}
			onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) { checkCorner(t, rt, kernel, 0) })
		})
	}
}
