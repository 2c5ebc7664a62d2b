//go:build linux && amd64 && cgo

package wasm

import (
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestAKernelInGoRunsOnlyBesideWasm32(t *testing.T) {
	r := newRig(t, "sim")
	k := &gokernel.Kernel{Name: "idle", Symbol: "idle_1", Source: `
		struct alignas(8) Value { unsigned char bytes[8]; };
		extern "C" __global__ void idle_1(const Value k, long long n, char *alarm) {}`}
	launchOn := func(d *unimem.Device) error {
		grid := engine.Grid(one)
		return engine.Target{Stream: (*engine.Stream)(d.Stream())}.LaunchTranslated(k, &grid, 1, unsafe.Pointer(&struct{}{}))
	}
	must.Fail(t, launchOn(r.device), nil, "launch idle: the kernel is written in Go, which wasm32 does not run")
	must.Succeed(t, launchOn(r.Devices()[1]))
	must.Succeed(t, r.Sync())
	must.Equal(t, "launches", r.Stats().Launches, 1)
}
