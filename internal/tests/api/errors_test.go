package api

import (
	"bytes"
	"errors"
	"io"
	"math"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/sysmem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// Without the limit, a GPU would take what the host has no room for.
func TestBadMake(t *testing.T) {
	On(t, EveryDevice, unimem.Options{MemoryLimit: 4 * BlockBytes}, func(t *testing.T, r *Rig) {
		must.Fail(t, ErrorOf(unimem.Make[uint32](r.Runtime, -1)), nil, "[]uint32", "negative")
		must.Fail(t, ErrorOf(unimem.Make[uint64](r.Runtime, math.MaxInt/4)), unimem.ErrOutOfMemory, "overflows")
		must.Fail(t, ErrorOf(unimem.Make[byte](r.Runtime, math.MaxInt)), unimem.ErrOutOfMemory)
		must.Fail(t, ErrorOf(unimem.Make[struct{ name [2]string }](r.Runtime, 1)), nil, "Go pointers")
		must.Fail(t, ErrorOf(unimem.Make[byte](nil, 1)), nil, "Runtime is nil")

		// Memory that is promised but untouched counts too.
		total := int(sysmem.Read().Total)
		must.Fail(t, ErrorOf(unimem.Make[byte](r.Runtime, total+1)), unimem.ErrOutOfMemory, "to spare")
		var err error
		var taken [][]byte
		for len(taken) < 20 && err == nil {
			var s []byte
			s, err = unimem.Make[byte](r.Runtime, total/16)
			taken = append(taken, s)
		}
		must.Fail(t, err, unimem.ErrOutOfMemory)
		for _, s := range taken {
			must.Succeed(t, unimem.Free(s))
		}

		empty, nothing := r.Make(0), ErrorOf(unimem.Make[struct{}](r.Runtime, 5))
		must.Succeed(t, errors.Join(unimem.Free(empty), nothing))
		WantEach(t, r.Computed(Block, 1), From(1))
	})
}

func TestBadFree(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		for _, n := range []int{10, Block + 10} {
			s := r.Computed(n, 1)
			must.Fail(t, unimem.Free(s[1:]), nil, "part of an allocation")
			must.Fail(t, unimem.Free(s[:5:5]), nil, "part of an allocation")
			must.Fail(t, unimem.Free(append(s, 1)), unimem.ErrNotShared, "Go memory")
			release := r.Hold(s[:1])
			must.Fail(t, unimem.Free(s), nil, "is held")
			release()
			must.Succeed(t, errors.Join(unimem.Free(s[n:]), unimem.Free([]uint32(nil))))
			WantEach(t, s, From(1))

			must.Succeed(t, unimem.Free(s[:0]))
			must.Fail(t, unimem.Free(s), unimem.ErrNotShared, "has been freed")
			must.Fail(t, ErrorOf(unimem.Hold(s)), unimem.ErrNotShared, "has been freed")
			must.Fail(t, unimem.Copy(s, make([]uint32, n), nil), unimem.ErrNotShared, "the destination has been freed")
			must.Fail(t, r.Launch(r.Kernels["add"], OneThread, nil, nil, s, 0), unimem.ErrNotShared, "argument 3 has been freed")
		}
	})
}

func TestBadLaunchChangesNothing(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		other := NewRig(t, unimem.Options{Devices: []string{"sim"}})
		s, add := r.Filled(10, 1), r.Kernels["add"]
		floats, err := unimem.Make[float64](r.Runtime, 10)
		must.Succeed(t, err)
		grid := func(blocks, threads [3]int, shared int) error {
			return r.Launch(add, unimem.Grid{Blocks: blocks, Threads: threads, SharedBytes: shared}, s, s, s, 10)
		}
		closed := r.NewStream()
		must.Succeed(t, closed.Close())

		changes := r.During(func() {
			must.Fail(t, r.Launch(add, OneThread, make([]uint32, 10), s, s, 10), unimem.ErrNotShared, "unimem: launch add: argument 1 is Go memory; allocate it with unimem.Make")
			must.Fail(t, r.Launch(add, OneThread, s, floats, s, 10), nil, "unimem: launch add: argument 2 is a []float64, but the kernel takes const unsigned")
			must.Fail(t, r.Launch(add, OneThread, s, s, other.Make(10), 10), unimem.ErrNotShared, "argument 3 belongs to another Runtime")
			must.Fail(t, r.Launch(add, OneThread, s, s, s), nil, "got 3 arguments, but the kernel takes 4")
			must.Fail(t, r.Launch(add, OneThread, s, s, s, -1), nil, "argument 4")
			must.Fail(t, r.Launch(add, OneThread, s, s, s, s), nil, "argument 4")
			must.Fail(t, r.Launch(add, OneThread, s, s, s, "ten"), nil, "argument 4")
			must.Fail(t, r.Launch(add, OneThread, &s[0], s, s, 10), nil, "argument 1")
			must.Fail(t, r.Launch(add, OneThread, unimem.Arg{}, s, s, 10), nil, "argument 1")
			must.Fail(t, r.Launch(add, OneThread, s, unimem.Out(s), s, 10), nil, "argument 2 is marked Out")
			must.Fail(t, r.Launch(nil, OneThread), nil, "Kernel is nil")
			must.Fail(t, r.Launch(other.Kernels["add"], OneThread, s, s, s, 10), nil, "another Runtime")
			must.Fail(t, closed.Launch(add, OneThread, s, s, s, 10), unimem.ErrClosed, "Stream")

			must.Fail(t, r.Launch(add, unimem.Over(-1), s, s, s, 10), nil, "-1 blocks in x")
			must.Fail(t, r.Launch(add, unimem.Over(math.MaxInt), s, s, s, 10), nil, "blocks in x")
			must.Fail(t, grid([3]int{1, 65536}, [3]int{1}, 0), nil, "65536 blocks in y")
			must.Fail(t, grid([3]int{1}, [3]int{}, 0), nil, "0 threads in x")
			must.Fail(t, grid([3]int{1}, [3]int{1, 1, 65}, 0), nil, "65 threads in z")
			must.Fail(t, grid([3]int{1}, [3]int{64, 32}, 0), nil, "2048 threads in a block")
			must.Fail(t, grid([3]int{1}, [3]int{1}, MiB), nil, "shared bytes")
			must.Succeed(t, errors.Join(grid([3]int{}, [3]int{}, 0), r.Launch(add, unimem.Over(0), s, s, s, 10)))
		})
		must.Equal(t, "launches and uploads", changes.Launches+changes.BytesToDevice, 0)
		WantEach(t, s, From(1))
		must.Equal(t, "seen", r.Peek(s, 9), 10)
	})
}

func TestBadTransfers(t *testing.T) {
	On(t, []string{"sim"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		other := NewRig(t, unimem.Options{Devices: []string{"sim"}})
		s, plain := r.Computed(10, 1), make([]uint32, 10)
		must.Fail(t, unimem.Copy(s, plain[:9], nil), nil, "10 elements", "has 9")
		must.Fail(t, unimem.Copy(s, plain, other.NewStream()), unimem.ErrNotShared, "another Runtime")
		must.Fail(t, ErrorOf(unimem.Hold(plain)), unimem.ErrNotShared, "Go memory")
		must.Fail(t, ErrorOf(unimem.ReadFull(bytes.NewReader(nil), plain)), unimem.ErrNotShared)
		must.Fail(t, ErrorOf(unimem.Write(io.Discard, plain)), unimem.ErrNotShared)
		must.Fail(t, r.Devices()[0].Stream().Close(), nil, "default stream")
		WantEach(t, s, From(1))
	})
}

func TestNilValuesGetErrors(t *testing.T) {
	for _, rt := range []*unimem.Runtime{nil, {}} {
		for _, err := range []error{rt.Close(), rt.Sync(), rt.Launch(nil, OneThread), ErrorOf(rt.Compile(""))} {
			must.Fail(t, err, nil, "Runtime is nil")
		}
		must.Equal(t, "stats", rt.Stats(), unimem.Stats{})
		must.Equal(t, "devices", len(rt.Devices()), 0)
	}
	must.Fail(t, ErrorOf((*unimem.Device)(nil).NewStream()), nil, "Device is nil")
	must.Fail(t, ErrorOf((*unimem.Module)(nil).Kernel("k")), nil, "Module is nil")
	must.Fail(t, (*unimem.Stream)(nil).Sync(), nil, "Stream is nil")
}

func TestBadSource(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		_, err := r.Compile("\n\nextern \"C\" __global__ void k(int *p) { *p = missing; }\n")
		must.Fail(t, err, nil, "missing")
		if text := []byte(err.Error()); !bytes.Contains(text, []byte("kernel.cu:3")) && !bytes.Contains(text, []byte("kernel.cu(3)")) {
			t.Errorf("the error lacks the line: %v", err)
		}
		module, err := r.Compile(KernelSource)
		must.Succeed(t, err)
		must.Fail(t, ErrorOf(module.Kernel("ad")), nil, `"ad"`, "add")
	})
}

func TestUseAfterClose(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, stream, device := r.Computed(10, 1), r.NewStream(), r.Devices()[0]
		module, err := r.Compile(KernelSource)
		must.Succeed(t, err)
		release := r.Hold(s)
		must.Succeed(t, r.Close())
		release()
		for _, err := range []error{
			ErrorOf(unimem.Make[byte](r.Runtime, 1)), unimem.Free(s), unimem.Copy(make([]uint32, 10), s, nil), ErrorOf(unimem.Hold(s)),
			ErrorOf(unimem.ReadFull(bytes.NewReader(nil), s)), ErrorOf(unimem.Write(io.Discard, s)),
			ErrorOf(r.Compile(KernelSource)), ErrorOf(module.Kernel("add")), r.Launch(r.Kernels["fill"], OneThread, s, 1, 1),
			r.Sync(), stream.Sync(), stream.Wait(t.Context()), ErrorOf(device.NewStream()),
		} {
			must.Fail(t, err, unimem.ErrClosed)
		}
		must.Succeed(t, errors.Join(stream.Close(), r.Close()))
		must.Equal(t, "launches", r.Stats().Launches, 1)
		WantPanic(t, func() { Sink = s[0] })
	})
}

func TestANamedDeviceIsNeverReplaced(t *testing.T) {
	for _, name := range []string{"", "gpu", "CUDA", "cuda:", "cuda:-1", "cuda:x", "cuda:999", "cpu:0"} {
		must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Devices: []string{"cpu", name}})), unimem.ErrNoDevice, `"`+name+`"`)
	}
	must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Protocol: 7})), nil, "protocol 7")
	must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Devices: make([]string, 17)})), nil, "17 devices")
	t.Setenv("UNIMEM_DEVICES", "sim,cuda:999")
	must.Fail(t, ErrorOf(unimem.Open(unimem.Options{})), unimem.ErrNoDevice, "$UNIMEM_DEVICES")

	t.Setenv("UNIMEM_DEVICES", "sim, cpu")
	devices := NewRig(t, unimem.Options{}).Devices()
	must.Equal(t, "kinds", devices[0].Info().Kind+" "+devices[1].Info().Kind, "sim cpu")
}

func TestMissingDriverAndCompiler(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "0") // the checker changes the default device
	Isolated(t, func() {
		must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Devices: []string{"cuda"}})), unimem.ErrNoDevice, "UNIMEM_LIBCUDA")
		must.Equal(t, "the default device", NewRig(t, unimem.Options{}).Devices()[0].Info().Kind, "cpu")
		t.Setenv("UNIMEM_CXX", "/missing/c++")
		must.Fail(t, ErrorOf(unimem.Open(unimem.Options{})), unimem.ErrNoCompiler, "UNIMEM_CXX")
	}, "UNIMEM_LIBCUDA=/missing/libcuda.so.1", "UNIMEM_DEVICES=")
}
