package api

import (
	_ "embed"
	"testing"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

//go:embed testdata/results.cu
var resultsSource string

func global[T any](t *testing.T, m *unimem.Module, name string) (value T) {
	t.Helper()
	must.Succeed(t, m.Global(name, &value))
	return value
}

func TestGlobal(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		m, x := r.MustCompile(resultsSource), r.Make(2)
		must.Equal(t, "the initial value", global[uint32](t, m, "total"), 7)
		must.Succeed(t, m.SetGlobal("total", 10))
		must.Succeed(t, r.NewStream().Launch(r.KernelOf(m, "add_to_total"), OneThread, 5, 20_000_000))
		must.Equal(t, "the value after a slow kernel", global[uint32](t, m, "total"), 15)
		must.Equal(t, "an unsigned as an int", global[int](t, m, "total"), 15)
		must.Equal(t, "a signed char as an int", global[int](t, m, "tiny"), -3)
		must.Equal(t, "a float as a float64", global[float64](t, m, "ratio"), 0.25)
		must.Equal(t, "a large number", global[uint64](t, m, "huge"), 1<<63)

		type tally struct {
			count int32
			mean  float32
		}
		must.Succeed(t, r.Launch(r.KernelOf(m, "write_results"), OneThread, x[1:]))
		must.Equal(t, "a struct", global[tally](t, m, "tally"), tally{-3, 0.25})
		must.Equal(t, "a pointer", global[unimem.Ptr[uint32]](t, m, "noted"), unimem.PtrTo(&x[1]))
		must.Equal(t, "an element of an array", global[[3000]uint32](t, m, "squares")[2999], 2999*2999)
		for _, into := range [][]uint32{make([]uint32, 3000), r.Computed(3000, 1)} {
			must.Succeed(t, m.Global("squares", into))
			WantEach(t, into, func(i uint32) uint32 { return i * i })
		}
		must.Succeed(t, m.Global("total", &x[0]))
		r.WantEverywhere(x, 0, 15)
	})
}

func TestGlobalRefusesABadDestination(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	m, kept := r.MustCompile(resultsSource), 42
	for _, c := range []struct {
		name string
		into any
		want string
	}{
		{"total", nil, "is nil"},
		{"total", (*uint32)(nil), "is nil"},
		{"total", uint32(0), "pass a pointer or a slice"},
		{"total", unimem.Out(r.Make(1)), "pass a pointer or a slice"},
		{"total", new(float32), "float32"},
		{"total", new(float64), "float64"},
		{"total", new(uint64), "uint64"},
		{"total", new(any), "interface"},
		{"noted", new(*uint32), "*uint32"},
		{"noted", make([]uint64, 1), "holds an address"},
		{"ratio", &kept, "read it into a float64"},
		{"huge", &kept, "too large for an int"},
		{"squares", make([]uint32, 2999), "11996 bytes"},
		{"squares", make([]float32, 3000), "[]float32"},
		{"squares", new([]uint32), "pass the slice itself"},
		{"tally", new(struct{ count, mean int32 }), "mean"},
		{"missing", &kept, "no variable is named"},
	} {
		must.Fail(t, m.Global(c.name, c.into), nil, "read "+c.name, c.want)
	}
	must.Equal(t, "a refused destination", kept, 42)

	freed := r.Make(1)
	must.Succeed(t, unimem.Free(freed))
	must.Fail(t, m.Global("total", freed), unimem.ErrNotShared)
	must.Fail(t, (*unimem.Module)(nil).Global("total", &kept), nil, "the Module is nil")
	must.Succeed(t, m.Close())
	must.Fail(t, m.Global("total", &kept), unimem.ErrClosed)
}

func TestGlobalReadsTheDeviceOfTheLastLaunch(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim", "cpu"}})
	m := r.MustCompile(resultsSource)
	add := r.KernelOf(m, "add_to_total")
	first, second := r.Both()
	must.Succeed(t, second.Launch(add, OneThread, 100, 0))
	must.Equal(t, "the second device's", global[int](t, m, "total"), 107)
	must.Succeed(t, first.Launch(add, OneThread, 1, 0))
	must.Equal(t, "the first device's", global[int](t, m, "total"), 8)

	x := r.Make(1)
	r.RunOn(first, "crash", 1, x, x, 8)
	must.Fail(t, first.Sync(), unimem.ErrDeviceLost)
	must.Fail(t, m.Global("total", new(int)), unimem.ErrDeviceLost, "crash")
	must.Fail(t, ErrorOf(add.Occupancy(first.Device(), 1, 0)), unimem.ErrDeviceLost, "crash")
	must.Succeed(t, second.Launch(add, OneThread, 100, 0))
	must.Equal(t, "the second device's, after the loss of the first", global[int](t, m, "total"), 207)
}
