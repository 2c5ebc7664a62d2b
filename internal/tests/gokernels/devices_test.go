package gokernels

import (
	"embed"
	"errors"
	"slices"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed *_kernel_test.go
var sources embed.FS

func init() { gpu.Register(sources) }

// onEachDevice calls f with a Runtime of each device that this build has. The tests that call it run in parallel, since
// they spend their time in the C++ compiler.
func onEachDevice(t *testing.T, f func(*testing.T, *unimem.Runtime)) {
	t.Parallel()
	for _, device := range devices {
		t.Run(device, func(t *testing.T) { f(t, open(t, device)) })
	}
}

func open(t *testing.T, device string) *unimem.Runtime {
	rt, err := unimem.Open(unimem.Options{Devices: []string{device}})
	if device == "cuda" && errors.Is(err, unimem.ErrNoDevice) {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	return rt
}

// shared returns a copy of s in shared memory, with the same capacity and the same elements past its length.
func shared[T any](t *testing.T, rt *unimem.Runtime, s []T) []T {
	t.Helper()
	copied, err := unimem.Make[T](rt, cap(s))
	must.Succeed(t, err)
	copy(copied, s[:cap(s)])
	return slices.Clip(copied)[:len(s)]
}
