package parallel_test

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/parallel"
)

func sorted(s []uint32) []uint32 { return slices.Sorted(slices.Values(s)) }

func onEachKind(t *testing.T, test func(*rig)) {
	for _, device := range []string{"go", "sim", "cuda"} {
		t.Run(device, func(t *testing.T) {
			if device == "sim" {
				t.Setenv("UNIMEM_CHECK", "1")
			}
			test(newRig(t, device, unimem.Options{}))
		})
	}
}

func TestBatchKeepsItsScratch(t *testing.T) {
	onEachKind(t, func(r *rig) {
		short, long, sums := share(r, make([]uint32, 100)), share(r, make([]uint32, 70_000)), share(r, make([]uint32, 70_000))
		b := r.st.NewBatch()
		for range 2 {
			b.Reset()
			// The second sort needs more scratch memory than the first has got.
			must.Succeed(r, parallel.Sort(b, short))
			must.Succeed(r, parallel.Sort(b, long))
			must.Succeed(r, parallel.Scan(b, sums, long))
			for range 3 {
				x, y := randomBits[uint32](r, len(short)), randomBits[uint32](r, len(long))
				copy(short, x)
				copy(long, y)
				must.Succeed(r, b.Submit())
				want(r, "the short slice", short, sorted(x))
				want(r, "the long slice", long, sorted(y))
				sum, err := parallel.Sum(r.st, long)
				must.Succeed(r, err)
				must.Equal(r, "the last sum", sums[len(sums)-1], sum)
			}
		}
		must.Succeed(r, b.Close())
	})
}

func TestGoroutinesShareAStream(t *testing.T) {
	onEachKind(t, func(r *rig) {
		var group sync.WaitGroup
		for i := range 6 {
			elements := randomBits[uint32](r, 3000*(i+1))
			s, expected := share(r, elements), sorted(elements)
			var expectedSum uint32
			for _, v := range elements {
				expectedSum += v
			}
			group.Go(func() {
				for range 5 {
					copy(s, elements)
					sortErr := parallel.Sort(r.st, s)
					if sum, err := parallel.Sum(r.st, s); sortErr != nil || err != nil || sum != expectedSum || !slices.Equal(s, expected) {
						r.Errorf("goroutine %d has a wrong result; its errors are %v and %v", i, sortErr, err)
					}
				}
			})
		}
		group.Wait()
	})
}

// On the go device, HostBytes is exactly what is allocated.
func TestScratchIsReusedAndFreed(t *testing.T) {
	r := newRig(t, "go", unimem.Options{})
	s := share(r, make([]uint32, 100_000))
	before := r.rt.Stats().HostBytes
	scratch := func() int64 { return r.rt.Stats().HostBytes - before }
	st, err := r.st.Device().NewStream()
	must.Succeed(t, err)
	b := r.st.NewBatch()
	for on, closeIt := range map[unimem.Launcher]func() error{st: st.Close, b: b.Close} {
		for _, n := range []int{50_000, 100_000, 100_000, 10} {
			b.Reset()
			must.Succeed(t, parallel.Sort(on, s[:n]))
		}
		if scratch() < 400_000 || scratch() > 500_000 {
			t.Errorf("a %T keeps %d bytes, want what the largest sort needs", on, scratch())
		}
		must.Succeed(t, closeIt())
		must.Equal(t, "the scratch after Close", scratch(), 0)
		must.Fail(t, parallel.Sort(on, s), unimem.ErrClosed)
		must.Equal(t, "the scratch after a call that came too late", scratch(), 0)
	}
}

func TestScratchCountsTowardsTheLimit(t *testing.T) {
	const limit = 64 << 20
	r := newRig(t, "go", unimem.Options{HostMemoryLimit: limit})
	s, err := unimem.Make[uint8](r.rt, limit/8*5)
	must.Succeed(t, err)
	must.Fail(t, parallel.Sort(r.rt, s), unimem.ErrOutOfMemory, "scratch")
	must.Succeed(t, parallel.Sort(r.rt, s[:limit/32]))
	_, err = unimem.Make[uint8](r.rt, limit/8*3-limit/64)
	must.Succeed(t, err) // the idle scratch has made way
}

//unimem:ignore
func TestFailedCallRecordsNothing(t *testing.T) {
	onEachKind(t, func(r *rig) {
		counts, b := share(r, []uint32{7}), r.st.NewBatch()
		must.Fail(r, parallel.Histogram(b, counts, []uint32{0}), unimem.ErrNotShared)
		must.Succeed(r, b.Submit())
		want(r, "the counts", counts, []uint32{7})
	})
}

// The last kernels of a sort would overwrite the slice with whatever the scratch memory holds.
func TestResetForgetsWholeCalls(t *testing.T) {
	r := newRig(t, "go", unimem.Options{})
	elements := randomBits[uint32](r, 1<<16+1)
	s, b, expected := share(r, elements), r.st.NewBatch(), sorted(elements)
	for range 200 {
		var reset sync.WaitGroup
		var ready, started atomic.Bool
		delay := r.random.IntN(20_000)
		reset.Go(func() {
			for ready.Store(true); !started.Load(); {
				runtime.Gosched()
			}
			for range delay {
				started.Load()
			}
			b.Reset()
		})
		for !ready.Load() {
			runtime.Gosched()
		}
		started.Store(true)
		must.Succeed(t, parallel.Sort(b, s))
		reset.Wait()
		must.Succeed(t, b.Submit())
		if !slices.Equal(s, elements) && !slices.Equal(s, expected) {
			t.Fatal("a part of the sort has run")
		}
		copy(s, elements)
		b.Reset()
	}
}

func TestResetLeavesASubmitItsScratch(t *testing.T) {
	const limit = 1 << 20
	r := newRig(t, "go", unimem.Options{HostMemoryLimit: limit})
	s, b := share(r, []uint32{3, 1, 2}), r.st.NewBatch()
	must.Succeed(t, b.Do(func(unimem.Native) error {
		var other sync.WaitGroup // runs while Submit is halfway
		other.Go(func() {
			b.Reset()
			_, _ = unimem.Make[uint8](r.rt, limit) // fails, but first frees the scratch that is idle
		})
		other.Wait()
		return nil
	}))
	must.Succeed(t, parallel.Sort(b, s))
	must.Succeed(t, b.Submit())
	want(r, "s", s, []uint32{1, 2, 3})
	_, err := unimem.Make[uint8](r.rt, limit-100)
	must.Succeed(t, err)
}

func TestGrowFreesScratch(t *testing.T) {
	const limit = 64 << 20
	for _, device := range []string{"go", "cpu"} {
		t.Run(device, func(t *testing.T) {
			r := newRig(t, device, unimem.Options{HostMemoryLimit: limit})
			s, err := unimem.Make[uint8](r.rt, 1)
			must.Succeed(t, err)
			parallel.KeepScratch(t, r.st, limit/2)
			_, err = unimem.Grow(s, limit/4*3)
			must.Succeed(t, err)
		})
	}
}

func TestScratchMakesWayForSeveralMakes(t *testing.T) {
	const limit, makers = 1 << 20, 4
	r := newRig(t, "go", unimem.Options{HostMemoryLimit: limit})
	for range 500 {
		parallel.KeepScratch(t, r.st, limit)
		var group sync.WaitGroup
		var missing atomic.Int32
		missing.Store(makers)
		errs := make([]error, makers)
		for i := range errs {
			group.Go(func() {
				for missing.Add(-1); missing.Load() > 0; {
					runtime.Gosched()
				}
				s, err := unimem.Make[uint8](r.rt, 1)
				errs[i] = errors.Join(err, unimem.Free(s))
			})
		}
		group.Wait()
		must.Succeed(t, errors.Join(errs...))
	}
}

func TestScratchOfAStreamThatClosesInsideDo(t *testing.T) {
	const limit = 64 << 20
	r := newRig(t, "go", unimem.Options{HostMemoryLimit: limit})
	st, err := r.st.Device().NewStream()
	must.Succeed(t, err)
	parallel.KeepScratch(t, st, limit/2)
	must.Succeed(t, r.st.Do(func(unimem.Native) error { return st.Close() }))
	_, err = unimem.Make[uint8](r.rt, limit/4*3)
	must.Succeed(t, err)
}

// Any goroutine's Sync may take a panic, and any goroutine's panic makes the stream's results undefined.
func TestPanicOnASharedStream(t *testing.T) {
	onEachKind(t, func(r *rig) {
		elements := []uint32{1, 0, 2}
		s, terms, table := share(r, elements), share(r, elements), share(r, []bool{true, false})
		var other sync.WaitGroup
		var stopped atomic.Bool
		defer other.Wait()
		defer stopped.Store(true)
		other.Go(func() {
			for ; !stopped.Load(); runtime.Gosched() {
				if sum, err := parallel.Sum(r.st, terms); sum != 3 && !errors.Is(err, gpu.ErrPanicked) {
					r.Errorf("the sum is %d, with the error %v", sum, err)
				}
			}
		})
		for range 500 {
			_, err := parallel.Filter(r.st, s, s, inTable{table})
			must.Fail(r, err, gpu.ErrPanicked)
		}
		want(r, "s", s, elements)
	})
}
