//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
)

func kernelRing(r *rig) {
	const laps = 20
	flag, data, results := newSlice[int32](r, 1), newSlice[int32](r, 4), newSlice[int32](r, 3)
	r.launch("identify", single, results[1:])
	r.launch("ring", single, flag, data, results, laps)
	r.barrier()
	wantSlice("the wrong words, the rank and the size", results, 0, int32(r.Rank()), int32(r.Size()))
	want("the flag", int(flag[0]), (laps-min(r.Rank(), 1))*r.Size()+r.Rank())
}

func moveElements[T Number](r *rig, name string, scale T) {
	own := func(rank int) []T { return []T{T(rank+1) * scale, T(rank+2) * scale, T(rank + 3), T(rank + 4)} }
	x := newSlice[T](r, 12)
	copy(x, own(r.Rank()))
	r.barrier()
	r.launch("move_"+name, single, x)
	r.barrier()
	wantSlice(name, x, slices.Concat(own(r.Rank()), own(r.previous()), own(r.next()))...)
}

func kernelElements(r *rig) {
	moveElements[int32](r, "int", -3)
	moveElements[float32](r, "float", 0.25)
	moveElements(r, "double", 1e300)
	moveElements[int64](r, "int64", -1<<40)
	moveElements[uint64](r, "uint64", 1<<59)
	moveElements[uint8](r, "uint8", 7)
	moveElements[int16](r, "int16", -300)
}

func kernelBlocks(r *rig) {
	const blocks = 3
	for _, n := range []int{2, 9001, 3 << 17} {
		target, seen, signal := newSlice[byte](r, n), newSlice[byte](r, n), newSlice[uint64](r, 1)
		shared := must1(unimem.Make[byte](r.Runtime(), n))
		for round, local := range [][]byte{newSlice[byte](r, n), shared} {
			r.launch("put_parts", grid(blocks, 64), target, fill(local, r.Rank()+round), n, signal)
			r.launch("copy_when_signalled", grid(1, 32), seen, target, n, signal, blocks*(round+1))
			r.barrier()
			wantFilled("what a kernel saw after the signal", seen, r.previous()+round)
			clear(local)
			r.launch("get_parts", grid(blocks, 64), local, target, n)
			r.barrier()
			wantFilled("what a kernel got", local, r.Rank()+round)
		}
		must(unimem.Free(shared))
	}
}

// Go and kernels of all PEs, near and far, meet on one word.
func kernelAtomics(r *rig) {
	const threads, fromGo = 2 * 48, 10
	counter, sum, tickets := newSlice[int32](r, 1), newSlice[uint64](r, 1), newSlice[int32](r, threads+fromGo)
	r.launch("draw_tickets", grid(2, threads/2), counter, sum, tickets)
	for i := range fromGo {
		tickets[threads+i] = must1(FetchAdd(r.PE, &counter[0], 1, 0))
	}
	all := make([]int32, len(tickets)*r.Size())
	must(AllGather(r.PE, all, tickets))
	wantEachOnce(all)
	want("the sum", must1(FetchAdd(r.PE, &sum[0], 0, 0)), uint64(threads*r.Size())<<33)

	lock, count := newSlice[int32](r, 1), newSlice[int64](r, 1)
	r.launch("count_under_lock", grid(2, 1), lock, count, 5)
	r.barrier()
	want("the count", must1(FetchAdd(r.PE, &count[0], 0, 0)), int64(10*r.Size()))

	word, seen := newSlice[int64](r, 1), newSlice[int64](r, 7)
	r.launch("each_atomic", single, word, seen)
	r.barrier()
	wantSlice("what the atomics saw", seen, 0, -4, 0x1000000fc, 0x1000000fd, 0x1000000f2, 0x1000000f2, 0x1000000f0)
}

func kernelComparisons(r *rig) {
	word, holds := newSlice[int32](r, 1), newSlice[int32](r, 6)
	for value, wanted := range map[int][]int32{-1: {0, 1, 1, 0, 0, 1}, 0: {1, 0, 0, 1, 0, 1}, 1: {0, 1, 0, 1, 1, 0}} {
		r.launch("compare", single, word, value, holds)
		must(r.Stream().Sync())
		wantSlice(fmt.Sprint("0 against ", value), holds, wanted...)
	}
}

func kernelPointer(r *rig) {
	x := newSlice[int32](r, 2)
	r.launch("store_through_pointer", single, x)
	r.barrier()
	want("having a pointer", x[1] == 1, errorOf(Peer(r.PE, x, r.next())) == nil)
	if errorOf(Peer(r.PE, x, r.previous())) == nil {
		want("what came through it", int(x[0]), 100+r.previous())
	}
}

func blocksRunTogether(r *rig) {
	blocks := min(r.MaxBlocks(), 4*runtime.NumCPU()+1)
	if r.Stream().Device().Info().Kind == "cuda" {
		blocks = r.MaxBlocks()
	}
	for _, threads := range []int{2, 1024} {
		flags := newSlice[int32](r, 3)
		r.launch("against_the_order", grid(blocks, threads), flags)
		r.barrier()
		want("the blocks that got through", int(flags[2]), blocks)
	}
}

// Nothing that the host does may wait for the kernels, of which the second is not even running.
func hostReleasesKernel(r *rig) {
	x, large := newSlice[int32](r, 4), newSlice[byte](r, 4<<20)
	r.launch("wait_then_copy", grid(r.MaxBlocks()/8+1, 32), x[:1], x[2:], x[1:])
	r.launch("add", single, x[2:], 1, 1)
	want("the flag", x[3], 0)
	x[3] = 5
	must(Put(r.PE, large[:2<<20], large[2<<20:], r.next()))
	shared := must1(unimem.Make[int32](r.Runtime(), 1<<20))
	shared[0] = 41
	must(Put(r.PE, x[1:2], shared[:1], r.next()))
	must(unimem.Free(shared))
	must(r.Quiet())
	must1(FetchAdd(r.PE, &x[0], 1, r.next()))
	r.barrier()
	wantSlice("the slice", x, 1, 41, 42, 5)
}

func barrierAsync(r *rig) {
	x, gate := newSlice[int32](r, 12), newSlice[int32](r, 1)
	// The CPU does not wait: PE 0 comes only after all others are past their calls.
	if r.Rank() == 0 {
		must(WaitUntil(r.PE, &gate[0], Equal, int32(r.Size()-1)))
	}
	const rounds = 5
	for range rounds {
		r.launch("add", grid(1, 4), x, 4, 1)
		must(r.BarrierAsync())
		r.launch("move_int", single, x)
		if r.Rank() == 0 {
			r.barrier()
		} else {
			must(r.BarrierAsync())
		}
	}
	if r.Rank() != 0 {
		must1(FetchAdd(r.PE, &gate[0], 1, 0))
	}
	must(r.Stream().Sync())
	wantSlice("the slice", x, slices.Repeat([]int32{rounds}, 12)...)
}

func launchesSynchronise(r *rig) {
	x, shared := newSlice[int32](r, 2), must1(unimem.Make[int32](r.Runtime(), 1))
	x[0] = 1
	r.launch("add", single, x, 1, 1)
	must(r.Stream().Sync())
	want("the sum", x[0], 2)
	// The launch waits, since it is given migrating memory.
	r.launch("wait_then_copy", single, x, x[1:], shared)
	shared[0] = 7
	r.launch("wait_then_copy", single, x, x[1:], shared)
	want("the copy", x[1], 7)
	must(r.Stream().Do(func(n unimem.Native) error {
		want("the address", n.Args[0], mem.SpanOf(x).Addr)
		return nil
	}, x))
	must(unimem.Free(shared))
}

func firstLaunchWaitsForNoKernel(r *rig) {
	x := newSlice[int32](r, 2)
	if r.Rank()%2 == 0 && r.next() != 0 {
		must(WaitUntil(r.PE, &x[1], Equal, 1))
		r.launch("release_from_deep_stack", single, x, 1)
	} else if r.Rank()%2 == 1 {
		r.launch("wait_in_template<int>", single, x)
		must(Put(r.PE, x[1:], []int32{1}, r.previous()))
	}
	r.barrier()
	want("the flag", int(x[0]), r.Rank()%2)
}

func modulesAreApart(r *rig) {
	x := newSlice[int32](r, 1)
	r.launch("count_calls", single, x)
	r.barrier()
	want("the calls", x[0], 1)
}

func gridsThatDoNotFit(r *rig) {
	x := newSlice[int32](r, 1)
	tooMany := grid(r.MaxBlocks()+1, 1)
	wantError(r.Launch(r.kernel("wait_then_copy"), tooMany, x, x, x), nil, "waits for other PEs", fmt.Sprint("has room for ", r.MaxBlocks()))
	wantError(r.Launch(r.kernel("wait_in_template<int>"), tooMany, x), nil, "waits for other PEs")
	r.launch("add", tooMany, x, 1, 1)
	if err := r.Launch(r.kernel("get_parts"), tooMany, nil, nil, 0); r.job.cluster.HasRemote() && r.job.memory.Discrete() {
		wantError(err, nil, "reaches PEs on other machines")
	} else {
		must(err)
	}
	tooMany.Cooperative = true
	if err := r.Launch(r.kernel("add"), tooMany, x, 1, 1); r.capacity.sharers > 1 {
		wantError(err, nil, "is cooperative")
	} else {
		must(err)
	}
}

func TestAsManyPEsAsTheGPUHasStreams(t *testing.T) {
	rt := open(t, "cuda")
	if err := run(Options{PEs: (*engine.Device)(rt.Devices()[0]).Backend().(device.Sharer).Capacity().Streams - 1, Runtime: rt}, func(r *rig) error {
		r.compile()
		for _, s := range []scenario{kernelRing, hostReleasesKernel, barrierAsync, blocksRunTogether} {
			s(r)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestMorePEsThanTheGPUHasStreams(t *testing.T) {
	rt := open(t, "cuda")
	if err := run(Options{PEs: 29, Runtime: rt}, func(r *rig) error {
		r.compile()
		x := newSlice[int32](r, 1)
		wantError(r.Launch(r.kernel("wait_in_template<int>"), single, x), nil, "CUDA_DEVICE_MAX_CONNECTIONS")
		wantError(r.BarrierAsync(), nil, "CUDA_DEVICE_MAX_CONNECTIONS")
		hostAtomics(r)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestKernelsThatShareAWrittenBlockAreRefused(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		shared := must1(unimem.Make[int32](rt, 2))
		if err := run(Options{PEs: 2, Runtime: rt}, func(r *rig) error {
			r.compile()
			x := newSlice[int32](r, 1)
			// Whichever comes second is refused, and then lets the first go.
			if err := r.Launch(r.kernel("wait_then_copy"), single, x, shared[r.Rank():][:1], x); err != nil {
				wantError(err, nil, "give each PE an allocation of its own")
				must(Put(r.PE, x, []int32{3}, r.next()))
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		want("the sum of the copies", shared[0]+shared[1], 3)
	})
}

func TestAWaitThatHasEndedRefusesNothing(t *testing.T) {
	rt := open(t, "cpu")
	shared := must1(unimem.Make[int32](rt, 1))
	must(run(Options{Runtime: rt}, func(r *rig) error {
		r.compile()
		x := newSlice[int32](r, 1)
		x[0] = 1
		r.launch("wait_in_template<int>", single, x)
		must(r.Stream().Sync())
		defer must1(r.job.launches.begin(launch{pe: new(PE), work: engine.Work{Everything: true}}))()
		return r.Launch(r.kernel("add"), single, shared, 1, 1)
	}))
	want("the sum", shared[0], 1)
}

// Or a fault on its memory would wait for another PE.
func TestNoTransferIsQueuedBehindAWait(t *testing.T) {
	rt := open(t, "sim")
	a, b := must1(unimem.Make[int32](rt, 8)), must1(unimem.Make[int32](rt, 8))
	must(run(Options{Runtime: rt}, func(r *rig) error {
		r.compile()
		for name, transfer := range map[string]func() error{
			"Copy":     func() error { return unimem.Copy(a, b, r.Stream()) },
			"Prefetch": func() error { return unimem.Prefetch(a, r.Stream().Device(), r.Stream()) },
			"Discard":  func() error { return unimem.Discard(a[:1], r.Stream()) },
		} {
			x := newSlice[int32](r, 1)
			r.launch("wait_in_template<int>", single, x)
			kernel := r.queue.Tail()
			time.AfterFunc(10*time.Millisecond, func() { _ = Put(r.PE, x, []int32{1}, 0) })
			must(transfer())
			want("the kernel having ended before "+name, r.queue.Past(kernel), true)
		}
		return nil
	}))
}

// A lone touch moves one small block, and an exchange with nothing changed moves nothing back.
func TestTheViewMovesLittle(t *testing.T) {
	on(t, []string{"sim", "cuda"}, func(t *testing.T, rt *unimem.Runtime) {
		if err := run(Options{Runtime: rt}, func(r *rig) error {
			x := newSlice[byte](r, 48<<20)
			moved := func(f func()) [3]int64 {
				before := rt.Stats()
				f()
				must(r.Quiet())
				after := rt.Stats()
				return [3]int64{after.BytesToHost - before.BytesToHost, after.BytesToDevice - before.BytesToDevice, after.ReadFaults - before.ReadFaults}
			}
			want("a load's traffic", moved(func() { want("a byte", x[5<<20], 0) }), [3]int64{16 << 10, 0, 1})
			want("that of a store that changes nothing", moved(func() { clear(x[:1]) }), [3]int64{16 << 10, 0, 0})
			want("a store's", moved(func() { x[0] = 1 }), [3]int64{16 << 10, 32 << 10, 0})
			x[0] = 0
			must(r.Quiet())
			scan := moved(func() { wantZeros("the slice", x) })
			want("a scan moving each block once, in few faults", scan[0] >= 48<<20 && scan[0] <= 52<<20 && scan[2] < 200, true)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	})
}
