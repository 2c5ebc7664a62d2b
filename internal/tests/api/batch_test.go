package api

import (
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A Batch gets its graphs at its second Submit, or at its third if it has a Do.
const enoughSubmits = 5

func onEach(t *testing.T, f func(*testing.T, *Rig)) { On(t, EveryDevice, unimem.Options{}, f) }

func newBatch(r *Rig) *unimem.Batch { return r.Devices()[0].Stream().NewBatch() }

// wantGraphs expects none on a device that has no graphs.
func wantGraphs(r *Rig, b *unimem.Batch, all, branching int) {
	r.T.Helper()
	if r.Devices()[0].Info().Kind != "cuda" {
		all, branching = 0, 0
	}
	gotAll, gotBranching := GraphsOf(b)
	must.Equal(r.T, "graphs, and those with branches", [2]int{gotAll, gotBranching}, [2]int{all, branching})
}

func triple(r *Rig, l unimem.Launcher, x []uint32, times int) {
	r.T.Helper()
	for range times {
		r.RunOn(l, "scramble", len(x), x, len(x), 0)
	}
}

func TestABatchRunsAtEachSubmit(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		b, x := newBatch(r), r.Filled(Block+3, 1)
		must.Succeed(t, b.Submit())
		triple(r, b, x, 3)
		r.RunOn(b, "scramble", 0, x, len(x), 0)
		must.Fail(t, b.Launch(r.Kernels["scramble"], OneThread, x, "two", 0), nil, "launch scramble: argument 2")
		must.Fail(t, b.Launch(r.Kernels["scramble"], OneThread, make([]uint32, 1), 1, 0), unimem.ErrNotShared)
		must.Fail(t, b.Do(nil), nil, "the function is nil")
		WantEach(t, x, From(1))
		for seed := range uint32(enoughSubmits) {
			HostFill(x, seed)
			must.Equal(t, "launches", r.During(func() { must.Succeed(t, b.Submit()) }).Launches, 3)
			WantEach(t, x, Tripled(seed, 3))
		}
		wantGraphs(r, b, 1, 0)
		stats, err := unimem.StatsOf(x)
		must.Succeed(t, err)
		must.Equal(t, "launches on the slice", stats.Launches, 3*enoughSubmits)

		must.Succeed(t, errors.Join(b.Submit(), b.Close(), b.Close()))
		WantEach(t, x, Tripled(enoughSubmits-1, 6))
		must.Fail(t, b.Submit(), unimem.ErrClosed, "the Batch is closed")
	})
}

func TestABatchOutlivesItsStreamAndItsRuntime(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		st := r.NewStream()
		b := st.NewBatch()
		triple(r, b, r.Make(1), 3)
		must.Succeed(t, errors.Join(b.Submit(), b.Submit(), st.Close()))
		must.Fail(t, b.Submit(), unimem.ErrClosed, "the Stream is closed")
		must.Succeed(t, errors.Join(r.Close(), b.Close()))
	})
}

// No step waits for the one before, whose graph must keep its arguments all the same.
func TestABatchIsRecordedAnew(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		const steps = 12
		b, rows, scratch := newBatch(r), r.Make(steps*1000), r.Make(1000)
		record := func(step int) {
			n, row := 1000-70*step, rows[step*1000:][:1000]
			b.Reset()
			r.RunOn(b, "fill", n, unimem.Out(scratch[:n]), n, step)
			triple(r, b, scratch[:n], 1)
			r.RunOn(b, "add", n, row, row, scratch, n)
			if step == 7 {
				r.RunOn(b, "add", n, scratch, row, row, n)
			}
		}
		for step := range steps {
			record(step)
			must.Succeed(t, b.Submit())
		}
		wantGraphs(r, b, 1, 0)
		for step := range steps {
			row := rows[step*1000:][:1000]
			WantEach(t, row[:1000-70*step], Tripled(uint32(step), 1))
			WantEach(t, row[1000-70*step:], Zero)
		}
		b.Reset()
		must.Equal(t, "launches of an empty Batch", r.During(func() { must.Succeed(t, b.Submit()) }).Launches, 0)
		must.Equal(t, "allocations in a step", testing.AllocsPerRun(5, func() {
			b.Reset()
			for range 3 {
				_ = b.Launch(r.Kernels["is_null"], OneThread, nil, nil)
			}
		}), 0)
	})
}

// Each step differs from the one before in one way.
func TestABatchNoticesEachChangeOfAnArgument(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		b, x := newBatch(r), r.Make(600)
		fill := func(threads int, args ...any) error {
			b.Reset()
			clear(x)
			if err := b.Launch(r.Kernels["fill"], unimem.Over(threads), args...); err != nil {
				return err
			}
			return b.Submit()
		}
		must.Succeed(t, errors.Join(fill(1, x, 600, uint32(1)), fill(1, x, 600, uint32(2))))
		must.Equal(t, "after another value", [2]uint32{x[0], x[599]}, [2]uint32{2, 0})
		must.Succeed(t, fill(600, x, 600, uint32(2)))
		WantEach(t, x, From(2))
		must.Fail(t, fill(600, x, 600, math.Float32frombits(2)), nil, "argument 3")
		must.Fail(t, fill(600, unsafe.Slice((*float32)(unsafe.Pointer(&x[0])), 600), 600, uint32(2)), nil, "argument 1")
		must.Fail(t, fill(600, x, 600), nil, "got 2 arguments")
		must.Succeed(t, errors.Join(fill(1, x[:5], 5, 1), fill(1, x[1:6], 5, 1)))
		must.Equal(t, "after another slice", [2]uint32{x[0], x[5]}, [2]uint32{0, 5})
		for _, c := range []struct {
			arg     unimem.Arg
			fetched bool
		}{{unimem.In(x), false}, {unimem.Out(x), r.Devices()[0].Info().Kind != "cpu"}} {
			must.Equal(t, "whether the slice is fetched", r.During(func() {
				must.Succeed(t, fill(1, c.arg, 0, 1))
				x[0] = 1
			}).BytesToHost > 0, c.fetched)
		}
	})
}

func TestABatchOverlapsOnlyWhatIsIndependent(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		for usesVariable, branching := range map[bool]int{true: 0, false: 1} {
			const n = 5000
			b, x, y, sum := newBatch(r), r.Make(n), r.Make(n), r.Make(n)
			step := func(second []uint32, seed uint32) {
				b.Reset()
				r.RunOn(b, "fill", n, x, n, seed)
				if usesVariable {
					r.RunOn(b, "open_gate", 1, 0)
				}
				r.RunOn(b, "fill", n, second, n, 2*seed)
				r.RunOn(b, "add", n, sum, x, second, n)
				must.Succeed(t, errors.Join(r.Sync(), b.Submit()))
			}
			for seed := range uint32(enoughSubmits) {
				step(y, seed)
				WantEach(t, sum, func(i uint32) uint32 { return 3*seed + 2*i })
			}
			wantGraphs(r, b, 1, branching)
			step(x, 50) // the same kernels, which now depend on each other
			WantEach(t, sum, func(i uint32) uint32 { return 200 + 2*i })
			wantGraphs(r, b, 1, 0)
		}
	})
}

func TestABatchWithFreedMemoryRunsNothing(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "0") // the checker keeps freed addresses out of use
	onEach(t, func(t *testing.T, r *Rig) {
		b, x, y := newBatch(r), r.Filled(10, 1), r.Make(Block)
		triple(r, b, x, 2)
		triple(r, b, y, 1)
		must.Succeed(t, errors.Join(b.Submit(), b.Submit(), unimem.Free(r.Make(1)), b.Submit(), r.Sync(), unimem.Free(y)))
		const problem = "submit: call 3 of the Batch: launch scramble: argument 1 has been freed"
		must.Fail(t, b.Submit(), unimem.ErrNotShared, problem)
		must.Fail(t, b.Launch(r.Kernels["scramble"], OneThread, y, 1, 0), unimem.ErrNotShared, "argument 1 has been freed")

		successor := r.Filled(Block, 7)
		must.Equal(t, "the next slice's address", &successor[0], &y[0])
		must.Fail(t, b.Submit(), unimem.ErrNotShared, problem)
		WantEach(t, x, Tripled(1, 6))
		WantEach(t, successor, From(7))

		b.Reset()
		triple(r, b, x, 2)
		triple(r, b, successor, 1)
		must.Succeed(t, b.Submit())
		WantEach(t, successor, Tripled(7, 1))
	})
}

func TestABatchMovesWhatItsCallsWould(t *testing.T) {
	On(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, r *Rig) {
		b, in, scratch, out := newBatch(r), r.Make(Block), r.Make(Block), r.Make(Block)
		r.RunOn(b, "fill", Block, unimem.Out(scratch), Block, 0)
		triple(r, b, scratch, 1)
		r.RunOn(b, "add", Block, unimem.Out(out), in, scratch, Block)
		for seed := range uint32(enoughSubmits) {
			HostFill(scratch, 9)
			r.WantMoved(BlockBytes, BlockBytes, func() {
				HostFill(in, seed)
				must.Succeed(t, b.Submit())
				WantEach(t, in, From(seed))
				WantEach(t, out, func(i uint32) uint32 { return seed + 4*i })
			})
		}
		wantGraphs(r, b, 1, 0)
	})
}

func TestABatchFollowsItsModules(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		other := RigOn(t, r.Runtime)
		b, x, timeouts := newBatch(r), r.Filled(100, 1), r.Make(1)
		triple(other, b, x, 1)
		r.RunOn(b, "open_gate", 1, 0)
		r.RunOn(b, "dawdle", 1, 3_000_000)
		r.RunOn(b, "count_timeouts", 1, timeouts)
		for i := range uint32(enoughSubmits) {
			must.Succeed(t, errors.Join(r.Module.SetGlobal("gate_timeouts", i), b.Submit(), r.Module.SetGlobal("gate_timeouts", uint32(99))))
			must.Equal(t, "the variable, as the kernel saw it", timeouts[0], i)
		}
		wantGraphs(r, b, 1, 0)
		must.Succeed(t, errors.Join(b.Submit(), r.Module.Close()))
		must.Fail(t, b.Submit(), unimem.ErrClosed, "call 2 of the Batch", "the Module is closed")
		WantEach(t, x, Tripled(1, enoughSubmits+1))
	})
}

func TestABatchReachesWhatVariablesPointAtNow(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		m, b, out := r.MustCompile(targetsSource), newBatch(r), r.Make(1)
		for range 3 {
			must.Succeed(t, b.Launch(r.KernelOf(m, "bump_at"), OneThread, out, 0))
		}
		for seed := range uint32(enoughSubmits) {
			target := r.Filled(4, 10*seed)
			must.Succeed(t, errors.Join(m.SetGlobal("data", unimem.PtrTo(&target[0])), b.Submit()))
			must.Equal(t, "the target", target[0], 10*seed+3)
		}
		wantGraphs(r, b, 1, 0)
	})
}

func TestDoInABatch(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		st := r.NewStream()
		b, x, copied := st.NewBatch(), r.Filled(Block, 1), r.Make(Block)
		calls, scramble := 0, r.Scrambler(st, len(x), 0)
		triple(r, b, x, 1)
		must.Succeed(t, b.Do(func(native unimem.Native) error {
			calls++
			if b.Submit() == nil {
				return errors.New("the Batch was submitted from its own Do")
			}
			return scramble(native)
		}, x))
		must.Succeed(t, b.Do(func(native unimem.Native) error {
			if stream, onGPU := DriverStream(st, native); onGPU {
				return stream.Copy(cuda.Address(native.Args[0]), cuda.Address(native.Args[1]), BlockBytes)
			}
			copy(copied, x)
			return nil
		}, unimem.Out(copied), unimem.In(x)))
		must.Succeed(t, b.Do(func(unimem.Native) error { return nil }))
		triple(r, b, copied, 1)
		must.Equal(t, "calls before the first Submit", calls, 0)
		submit := func(times int) {
			for seed := range uint32(times) {
				HostFill(x, seed)
				must.Succeed(t, b.Submit())
				WantEach(t, copied, Tripled(seed, 3))
			}
		}
		submit(enoughSubmits)
		wantGraphs(r, b, 1, 0)
		if r.Devices()[0].Info().Kind == "cuda" {
			must.Equal(t, "calls", calls, 3)
		}
		must.Succeed(t, errors.Join(unimem.Discard(copied, nil), r.Sync())) // which unmaps it
		submit(2 * enoughSubmits)
		wantGraphs(r, b, 1, 0)

		b.Reset()
		failure := errors.New("no luck")
		triple(r, b, x, 2)
		must.Succeed(t, b.Do(func(unimem.Native) error { return failure }))
		triple(r, b, x, 1)
		HostFill(x, 1)
		for range enoughSubmits {
			must.Fail(t, b.Submit(), failure, "call 3 of the Batch: do")
		}
		WantEach(t, x, Tripled(1, 2*enoughSubmits))
	})
}

// A wait for the stream is one of the things that a capture forbids.
func TestADoThatCannotBeCaptured(t *testing.T) {
	On(t, []string{"cuda"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		st := r.NewStream()
		b, x := st.NewBatch(), r.Filled(100, 1)
		triple(r, b, x, 2)
		must.Succeed(t, b.Do(func(native unimem.Native) error {
			stream, _ := DriverStream(st, native)
			return errors.Join(r.Scrambler(st, len(x), 0)(native), stream.Sync())
		}, x))
		for range 2 * enoughSubmits {
			must.Succeed(t, b.Submit())
		}
		WantEach(t, x, Tripled(1, 3*2*enoughSubmits))
		wantGraphs(r, b, 0, 0)
	})
}

// Building a graph with branches would wait for the kernel, which waits for this goroutine.
func TestABatchBesideAKernelThatWaits(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		rounds := r.Filled(1, 1)
		box, err := unimem.Make[atomic.Uint32](r.Runtime, 2, unimem.OnHost())
		must.Succeed(t, err)
		b, x, y := newBatch(r), r.Filled(10, 1), r.Filled(10, 1)
		triple(r, b, x, 2)
		triple(r, b, y, 1)
		must.Succeed(t, errors.Join(b.Submit(), r.Sync()))

		waiter, z := r.NewStream().NewBatch(), r.Filled(10, 1)
		triple(r, waiter, z, 3)
		r.RunOn(waiter, "rally", 1, unimem.Concurrent(box), 1, rounds)
		must.Succeed(t, waiter.Submit())
		for range enoughSubmits {
			must.Succeed(t, b.Submit())
		}
		WantEach(t, y, Tripled(1, 1+enoughSubmits))
		WantEach(t, z, Tripled(1, 3))
		must.Succeed(t, b.Close())
		box[0].Store(1)
		must.Equal(t, "rounds that the kernel played", rounds[0], 1)
	})
}

func TestABatchReadsReplicas(t *testing.T) {
	On(t, Peers, unimem.Options{}, func(t *testing.T, r *Rig) {
		weights := r.ReadMostly(2*Block, 5)
		var (
			batches [2]*unimem.Batch
			sums    [2][]uint32
		)
		for i, d := range r.Devices() {
			batches[i], sums[i] = d.Stream().NewBatch(), r.Make(Block)
			for _, part := range [][]uint32{weights[:Block], weights[Block:], weights[:Block]} {
				r.RunOn(batches[i], "add", Block, sums[i], sums[i], part, Block)
			}
		}
		r.WantMoved(2*2*BlockBytes, 0, func() {
			for range enoughSubmits {
				must.Succeed(t, errors.Join(batches[0].Submit(), batches[1].Submit()))
			}
		})
		for i := range batches {
			wantGraphs(r, batches[i], 1, 0)
			WantEach(t, sums[i], func(i uint32) uint32 { return enoughSubmits * (3*(5+i) + Block) })
		}
	})
}

func TestALongBatch(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		const calls = 1100
		b, x := newBatch(r), r.Make(1)
		for range calls {
			r.RunOn(b, "scramble", 1, x, 1, 1)
		}
		for range 6 {
			must.Succeed(t, b.Submit())
		}
		must.Equal(t, "the result", x[0], Scrambled(6*calls))
		wantGraphs(r, b, 2, 0)
	})
}

func TestATraceShowsEachLaunchOfABatch(t *testing.T) {
	record(t, EveryDevice, unimem.Options{}, func(r *Rig) {
		b := newBatch(r)
		triple(r, b, r.Make(10), 3)
		for range enoughSubmits {
			must.Succeed(r.T, b.Submit())
		}
	}, func(t *testing.T, events timeline, _ unimem.Stats) {
		must.Equal(t, "kernels", len(events.of("kernel")), 3*enoughSubmits)
	})
}

// The first launch is given what the second strays into.
func TestTheCheckerSeesEachLaunchOfABatch(t *testing.T) {
	s := newSuspect(t)
	b, x := newBatch(s.Rig), s.named("x", 100)
	triple(s.Rig, b, x, 2)
	s.RunOn(b, "scramble", 100, x[:50], 100, 0)
	must.Succeed(t, b.Submit())
	must.Fail(t, s.Sync(), unimem.ErrDeviceLost, "scramble", `"x"`)
}

func TestABatchNoticesAFreeInTheMiddleOfSubmit(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		b, freed := newBatch(r), r.Filled(Block, 1)
		reached, goOn := make(chan struct{}), make(chan struct{})
		must.Succeed(t, b.Do(func(unimem.Native) error { close(reached); <-goOn; return nil }))
		r.RunOn(b, "fill", Block, freed, Block, 5000)
		submit := Start(b.Submit)
		<-reached
		must.Succeed(t, unimem.Free(freed))
		successor := r.Filled(Block, 7)
		close(goOn)
		must.Fail(t, submit.Wait(), unimem.ErrNotShared, "call 2 of the Batch", "has been freed")
		WantEach(t, successor, From(7))
	})
}

// Only the last call conflicts with the kernel that waits, and the host answers that kernel once it has the others' result.
func TestABatchHoldsUpNoResultBehindAKernelThatWaits(t *testing.T) {
	onEach(t, func(t *testing.T, r *Rig) {
		box, err := unimem.Make[atomic.Uint32](r.Runtime, 2, unimem.OnHost())
		must.Succeed(t, err)
		b, rounds, x, y := newBatch(r), r.Filled(1, 1), r.Make(10), r.Make(1)
		r.RunOn(b, "fill", 10, x, 10, 5)
		r.RunOn(b, "scramble", 10, x, 10, 0)
		r.RunOn(b, "peek", 1, y, unimem.In(rounds), 0)
		for range 3 {
			must.Succeed(t, errors.Join(b.Submit(), r.Sync()))
		}
		r.RunOn(r.NewStream(), "rally", 1, unimem.Concurrent(box), 1, rounds)
		must.Succeed(t, b.Submit())
		WantEach(t, x, Tripled(5, 1))
		box[0].Store(1)
		must.Equal(t, "rounds that the kernel played", rounds[0], 1)
	})
}
