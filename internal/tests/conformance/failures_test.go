package conformance

import (
	"errors"
	"strings"
	"testing"

	"github.com/unimem/unimem"
)

func TestFailingKernelLosesDevice(t *testing.T) {
	for _, device := range []string{"cpu", "sim"} {
		for kernel, message := range map[string]string{
			"asserts":                  "kernel.cu:5: assertion `blockIdx.x != 1 || threadIdx.x != 5` failed in block (1, 0, 0), thread (5, 0, 0)",
			"traps":                    "__trap was called in block (0, 0, 0), thread (3, 0, 0)",
			"barrier_against_shuffle":  "deadlock",
			"masks_differ":             "deadlock",
			"outside_mask":             "not in its mask",
			"lacks_return":             "lacks_return",
			"overflows_into_neighbour": "overflowed its stack",
			"overflows_stack":          "overflows_stack",
		} {
			t.Run(device+"/"+kernel, func(t *testing.T) {
				f := newFixture(t, device, source("failures"))
				err := f.try(kernel, grid(2, 64), zeros[int32](f, 1))
				if !errors.Is(err, unimem.ErrDeviceLost) || !strings.Contains(err.Error(), message) {
					t.Fatalf("got %v, want ErrDeviceLost and %q", err, message)
				}
			})
		}
	}
}
