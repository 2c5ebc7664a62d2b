package placement

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// openInput returns a small slice that the Runtime expects the host to write before each launch. It holds 7, 8 and so on.
func openInput(r *Rig, n int) []uint32 {
	s := r.Make(n)
	for seed := range uint32(5) {
		HostFill(s, 3+seed)
		must.Equal(r.T, "the input", r.Peek(s, n-1), 3+seed+uint32(n-1))
	}
	return s
}

func TestAnInputThatKeepsChangingTakesNoFault(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		const n = 3000
		s := openInput(r, n)
		stats := r.During(func() {
			for seed := range uint32(10) {
				HostFill(s, 100*seed)
				must.Equal(t, "the input", r.Peek(s, n-1), 100*seed+n-1)
			}
		})
		must.Equal(t, "write faults, and bytes uploaded", [2]int64{stats.WriteFaults, stats.BytesToDevice}, [2]int64{0, 10 * 4 * n})
		extents, err := unimem.Where(s)
		must.Succeed(t, err)
		must.Equal(t, "devices that have it", len(extents[0].OnDevices), 1)

		must.Equal(t, "uploaded once it has stopped changing", r.During(func() {
			for range 30 {
				must.Equal(t, "the input", r.Peek(s, 1), 901)
			}
		}).BytesToDevice, 0)
		must.Equal(t, "write faults after that", r.During(func() { s[0] = 1 }).WriteFaults, 1)
		must.Equal(t, "the input", r.Peek(s, 0), 1)
	})
}

func TestEachKernelSeesTheInputOfItsLaunch(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, seen := openInput(r, 10), r.Computed(40, 0)
		streams := []*unimem.Stream{r.NewStream(), r.NewStream()}
		resume := r.Stall(streams[0])
		for i := range seen {
			s[3] = uint32(1000 + i/2)
			r.RunOn(streams[i%3%2], "peek", 1, seen[i:][:1], unimem.In(s), 3)
		}
		resume()
		WantEach(t, seen, func(i uint32) uint32 { return 1000 + i/2 })
	})
}

// Each step changes what the device has of an open input, and the host then goes back to the values of the snapshot.
func TestASnapshotIsForgottenWhenTheDeviceChanges(t *testing.T) {
	On(t, []string{"sim,sim", "cuda:0,cuda:0"}, unimem.Options{}, func(t *testing.T, r *Rig) {
		for name, change := range map[string]func(s []uint32){
			"a kernel": func(s []uint32) { r.Run("fill", len(s), unimem.Out(s), len(s), 50) },
			"a peer":   func(s []uint32) { r.RunOn(r.Devices()[1].Stream(), "fill", len(s), s, len(s), 50) },
			"a hold": func(s []uint32) {
				defer r.Hold(s)()
				HostFill(s, 50)
				r.Peek(s, 0)
			},
			"a copy":    func(s []uint32) { must.Succeed(t, unimem.Copy(s, r.Computed(len(s), 50), nil)) },
			"a discard": func(s []uint32) { must.Succeed(t, unimem.Discard(s, nil)); r.Peek(s, 0) },
			"a move": func(s []uint32) {
				must.Succeed(t, unimem.Advise(s, unimem.Prefer(unimem.Host)))
				r.Peek(s, 0)
				must.Succeed(t, errors.Join(unimem.Advise(s, unimem.NoPreference()), unimem.Prefetch(s, r.Devices()[1], nil)))
			},
		} {
			s := openInput(r, 5000)
			change(s)
			HostFill(s, 7)
			must.Equal(t, "the input after "+name, r.Peek(s, 4000), 4007)
			r.WantEverywhere(s, 1, 8)
			must.Succeed(t, unimem.Free(s))
		}
	})
}

func TestMoreOpenInputsThanThereIsRoomFor(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		const n = 30_000
		var inputs [20][]uint32
		for i := range inputs {
			inputs[i] = openInput(r, n)
		}
		readAll := func() {
			for _, s := range inputs {
				must.Equal(t, "an input", r.Peek(s, n-1), 7+n-1)
			}
		}
		readAll()
		must.Equal(t, "uploaded for a second round", r.During(readAll).BytesToDevice, 0)
	})
}

func TestAResultThatIsAlwaysReadIsPushed(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		result, scratch := r.Make(100), r.Make(200)
		turn := func(seed uint32, reads bool) (pushed int64) {
			r.Run("fill", len(scratch), scratch, len(scratch), seed)
			pushed = r.During(func() { r.Run("add", len(result), result, scratch, scratch, len(result)) }).BytesToHost
			if reads {
				r.WantMoved(0, 400-pushed, func() { WantEach(t, result, func(i uint32) uint32 { return 2 * (seed + i) }) })
			}
			return pushed
		}
		for seed, want := range []int64{0, 0, 400, 400} {
			must.Equal(t, "fetched while it is read", turn(uint32(seed), true), want)
		}
		for _, want := range []int64{400, 0, 0} {
			must.Equal(t, "fetched while it is not", turn(9, false), want)
		}
	})
}

// The other stream writes a part of the same block, which a fetch behind the first alone would miss.
func TestNothingIsPushedThatAnotherStreamWrites(t *testing.T) {
	On(t, Exposing, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, slow, quick := r.Make(100), r.NewStream(), r.NewStream()
		for seed := range uint32(4) {
			r.RunOn(quick, "fill", 100, s, 100, seed)
			WantEach(t, s, From(seed))
		}
		resume := r.Stall(slow)
		must.Succeed(t, slow.Do(func(native unimem.Native) error { return r.ScrambleAt(slow, native, 50, 0) }, s[50:]))
		r.RunOn(quick, "fill", 50, s[:50], 50, 20)
		resume()
		WantEach(t, s[:50], From(20))
		WantEach(t, s[50:], Tripled(53, 1))
	})
}

func TestRequestsInheritTheHabitsOfEarlierOnes(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		const n = 2000
		st := r.NewStream()
		for seed := range uint32(10) {
			in, out := r.Filled(n, seed), r.Make(n)
			fetched := r.During(func() { r.RunOn(st, "add", n, out, in, in, n) }).BytesToHost
			faults := r.During(func() { in[0] = 0 }).WriteFaults
			if seed > 6 {
				must.Equal(t, "pushed by the launch, and write faults after it", [2]int64{fetched, faults}, [2]int64{4 * n, 0})
			}
			WantEach(t, out, func(i uint32) uint32 { return 2 * (seed + i) })
			must.Succeed(t, errors.Join(unimem.Free(in), unimem.Free(out)))
		}
	})
}

// A kernel that uses no variable is queued before its results are protected.
func TestAResultThatWasReadIsClosedAgain(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		for _, n := range []int{10, 3 * Block} {
			s := r.Filled(n, 1)
			for times := range 4 {
				r.Run("scramble", n, s, n, 0)
				WantEach(t, s, Tripled(1, times+1))
			}
		}
	})
}

// The hold makes the first kernel's result go back into the host's copy. A snapshot from before that would undo it.
func TestNoSnapshotMissesAResultThatIsOnItsWay(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, seen := openInput(r, 100), r.Computed(1, 0)
		slow, quick := r.NewStream(), r.NewStream()
		resume, release := r.Stall(slow), r.Hold(s[50:])
		before := r.Stats().Launches
		fill := Start(func() error { return slow.Launch(r.Kernels["fill"], unimem.Over(10), unimem.Out(s[:10]), 10, 1000) })
		for r.Stats().Launches == before {
			runtime.Gosched()
		}
		release()
		r.RunOn(quick, "peek", 1, seen, unimem.In(s[50:]), 0)
		r.RunOn(quick, "scramble", 50, s[50:], 50, 0)
		resume()
		must.Succeed(t, errors.Join(fill.Wait(), r.Sync()))
		WantEach(t, s[50:], Tripled(57, 1))
		WantEach(t, s[:10], From(1000))
	})
}

func TestASnapshotDoesNotWaitBehindAnotherStreamsKernel(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, late, early := openInput(r, 100), r.Computed(1, 0), r.Computed(1, 0)
		slow, quick := r.NewStream(), r.NewStream()
		must.Succeed(t, r.Sync())
		resume := r.Stall(slow)
		s[0] = 42
		r.RunOn(slow, "peek", 1, late, unimem.In(s), 0)
		r.RunOn(quick, "peek", 1, early, unimem.In(s), 0)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		err := quick.Wait(ctx)
		resume()
		must.Succeed(t, err)
		must.Equal(t, "what the kernels saw", [2]uint32{early[0], late[0]}, [2]uint32{42, 42})
	})
}

func TestAResultOfSeveralKernelsIsPushedOnce(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		result := r.Make(100)
		for seed, want := range []int64{0, 0, 400, 400} {
			must.Equal(t, "pushed", r.During(func() {
				r.Run("fill", 100, result, 100, seed)
				r.Run("scramble", 100, result, 100, 0)
				r.Run("scramble", 100, result, 100, 0)
			}).BytesToHost, want)
			r.WantMoved(0, 400-want, func() { WantEach(t, result, Tripled(uint32(seed), 2)) })
		}
	})
}

// A stream takes 512 pieces of work before a launch must wait.
func TestPushesLeaveRoomForLaunches(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		results := make([]any, 600)
		for i := range results {
			results[i] = r.Make(1)
		}
		launch := func() { r.Run("fill", 1, results[0], 1, 0, unimem.Reaches(results...)) }
		for range 3 {
			launch()
			for _, s := range results {
				Sink = s.([]uint32)[0]
			}
		}
		pushes := r.During(launch).BytesToHost / 4
		must.Equal(t, "whether from 1 to 256 results were pushed", pushes >= 1 && pushes <= 256, true)
	})
}
