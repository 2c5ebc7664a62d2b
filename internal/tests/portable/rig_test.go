package portable

import (
	"embed"
	"slices"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

//go:embed kernels_test.go hidden_kernels_test.go
var sources embed.FS

func init() { gpu.Register(sources) }

// A rig is a Runtime that closes with its test.
type rig struct {
	*unimem.Runtime
	t      *testing.T
	device *unimem.Device
	stream *unimem.Stream // the default one
}

func open(t *testing.T, device string) rig {
	t.Helper()
	rt, err := unimem.Open(unimem.Options{Devices: []string{device}})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	return rig{rt, t, rt.Devices()[0], rt.Devices()[0].Stream()}
}

// onEach runs a subtest on go, and on each device that go must agree with.
func onEach(t *testing.T, test func(*testing.T, rig)) {
	for _, device := range devices {
		t.Run(device, func(t *testing.T) { test(t, open(t, device)) })
	}
}

// shared returns a shared slice with these elements.
func (r rig) shared(values ...int32) []int32 {
	r.t.Helper()
	s := mustMake[int32](r, len(values))
	copy(s, values)
	return s
}

func mustMake[T any](r rig, n int) []T {
	r.t.Helper()
	s, err := unimem.Make[T](r.Runtime, n)
	must.Succeed(r.t, err)
	return s
}

func (r rig) newStream() *unimem.Stream {
	r.t.Helper()
	s, err := r.device.NewStream()
	must.Succeed(r.t, err)
	return s
}

func want(t *testing.T, got []int32, values ...int32) {
	t.Helper()
	if !slices.Equal(got, values) {
		t.Fatalf("got %v, want %v", got, values)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func doNothing(unimem.Native) error { return nil }
