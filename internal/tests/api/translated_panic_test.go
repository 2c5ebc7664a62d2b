package api

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

const stepPanic = "a kernel has panicked: kernel step, at step.go:7: number "

func wantUndefined(t *testing.T, s []uint32) {
	t.Helper()
	WantPanic(t, func() { Sink = s[len(s)-1] })
	WantPanic(t, func() { s[0] = 1 })
}

func TestAPanicIsReturnedOnce(t *testing.T) {
	onEveryDeviceAndChecked(t, func(t *testing.T, r *Rig) {
		s, other, out := r.NewStream(), r.NewStream(), r.Make(1000)
		wait := func() error { return s.Wait(t.Context()) }
		for i, take := range []func() error{s.Sync, wait, r.Sync, r.Close} {
			must.Succeed(t, step{out: out, add: uint32(i), panics: true}.launch(s))
			must.Succeed(t, step{out: out, add: 9, panics: true}.launch(s))
			must.Succeed(t, step{out: out, add: 8}.launch(other))
			must.Succeed(t, other.Sync())
			err := take()
			must.Fail(t, err, errs.ErrPanicked)
			must.Equal(t, "the error", err.Error(), "unimem: "+[]string{"sync", "wait", "sync", "close"}[i]+": "+stepPanic+"0123"[i:i+1])
			must.Succeed(t, take())
		}
	})
}

func TestAWaitThatGivesUpLeavesThePanic(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	s, out, gate := r.NewStream(), r.Make(1), r.NewStream()
	must.Succeed(t, step{out: out, panics: true}.launch(s))
	r.RunOn(s, "wait_at_gate", 1, uint32(1))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	must.Fail(t, s.Wait(ended), context.Canceled)
	wantUndefined(t, out)
	r.RunOn(gate, "open_gate", 1, uint32(1))
	must.Fail(t, s.Sync(), errs.ErrPanicked)
}

func TestAPanicInABatch(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, a, b := r.NewStream(), r.Make(10), r.Make(10)
		batch := s.NewBatch()
		must.Succeed(t, step{out: a}.launch(batch))
		must.Succeed(t, step{in: a, out: b, add: 4, panics: true}.launch(batch))
		must.Succeed(t, step{in: b, out: a}.launch(batch))
		for range 4 { // a GPU makes a graph meanwhile
			must.Succeed(t, batch.Submit())
			wantUndefined(t, a)
			must.Fail(t, s.Sync(), errs.ErrPanicked, stepPanic+"4")
			must.Equal(t, "the result", a[0], 4)
		}
	})
}

func TestAClosedStreamsPanicGoesToTheRuntime(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		first, undefined := r.NewStream(), r.Make(1)
		queue := QueueOf(first)
		must.Succeed(t, step{out: undefined, add: 6, panics: true}.launch(first))
		must.Succeed(t, first.Close())
		wantUndefined(t, undefined)
		for i := range uint32(20) {
			next, out := r.NewStream(), r.Make(1)
			if i == 0 {
				must.Equal(t, "the next stream's queue", QueueOf(next), queue)
			}
			r.RunOn(next, "fill", 1, unimem.Out(out), 1, i)
			wantCount(t, out, i)
			must.Succeed(t, step{out: out, add: i}.launch(next))
			wantCount(t, out, i)
			must.Succeed(t, errors.Join(next.Sync(), next.Close()))
		}
		wantUndefined(t, undefined)
		must.Fail(t, r.Sync(), errs.ErrPanicked, stepPanic+"6")
		wantCount(t, undefined, 6)
	})
}

// The results of a stream that was never waited for do not come to depend on its alarm's next stream.
func TestAlarmsAreUsedAgain(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	early, out := r.Make(1), r.Make(1)
	for i := range pager.AlarmsOfDevice + 10 {
		s, last := r.NewStream(), step{out: out, panics: true}
		if i == 0 {
			last = step{out: early, add: 3}
		}
		must.Succeed(t, last.launch(s))
		if i > 0 && i < pager.AlarmsOfDevice {
			must.Fail(t, s.Sync(), errs.ErrPanicked)
		}
		must.Succeed(t, s.Close())
	}
	wantUndefined(t, out)
	wantCount(t, early, 3)
	must.Equal(t, "panics", strings.Count(r.Sync().Error(), stepPanic), 10)
}

func TestTouchingUndefinedResults(t *testing.T) {
	On(t, append([]string{"sim-eager"}, EveryDevice...), unimem.Options{}, func(t *testing.T, r *Rig) {
		s, other := r.NewStream(), r.NewStream()
		for _, n := range []int{100, 100, Block + 1, Block + 1} {
			synced, fromCUDA, read, others, out, consumed := r.Make(n), r.Make(n), r.Make(n), r.Make(n), r.Make(n), r.Make(n)
			in := r.Filled(n, 0)
			must.Succeed(t, step{in: in, out: synced, add: 1}.launch(s))
			must.Succeed(t, s.Sync())
			r.RunOn(s, "fill", n, unimem.Out(fromCUDA), n, 2)
			must.Succeed(t, step{in: in, out: read, add: 3}.launch(s))
			wantCount(t, read, 3)

			must.Succeed(t, step{in: fromCUDA, out: out, add: 3, panics: true}.launch(s))
			must.Succeed(t, unimem.Copy(consumed, out, s))
			must.Succeed(t, step{in: in, out: others, add: 4}.launch(other))
			wantUndefined(t, out)
			wantUndefined(t, consumed)
			for i, usable := range [][]uint32{in, synced, fromCUDA, read, others} {
				wantCount(t, usable, uint32(i))
				usable[0]++
			}
			must.Fail(t, s.Sync(), errs.ErrPanicked)
			wantCount(t, out, 5)
			wantCount(t, consumed, 5)
		}
	})
}

func TestAPanicSparesTheRestOfASlice(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, other, in, out := r.NewStream(), r.NewStream(), r.Filled(2*Block, 0), r.Make(3*Block)
		must.Succeed(t, step{out: out[2*Block:], panics: true}.launch(s))
		must.Succeed(t, step{in: in, out: out[:2*Block]}.launch(other))
		must.Succeed(t, step{out: out[2*Block:][:1]}.launch(other))
		must.Succeed(t, other.Sync())
		wantCount(t, out[:2*Block], 0) // which must not open the next block ahead
		wantUndefined(t, out[2*Block:])
		must.Fail(t, s.Sync(), errs.ErrPanicked)
	})
}

// A launch that repeats the last one's implied memory does not visit it.
func TestAPanicReachesImpliedMemory(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		out, implied := r.Make(1), [][]uint32{r.Make(Block), r.Make(Block), r.Make(Block), r.Make(Block)}
		for range 4 {
			must.Succeed(t, step{out: out}.launchAs(followingStep, r.Runtime))
			must.Succeed(t, r.Sync())
		}
		must.Succeed(t, step{out: out, panics: true}.launchAs(followingStep, r.Runtime))
		wantUndefined(t, implied[2])
		must.Fail(t, r.Sync(), errs.ErrPanicked)
		must.Equal(t, "an element", implied[3][0], 0)
	})
}

func TestCallsOnUndefinedResults(t *testing.T) {
	On(t, EveryDevice, unimem.Options{}, func(t *testing.T, r *Rig) {
		outs := [][]uint32{r.Make(100), r.Make(100), r.Make(100), r.Make(100)}
		for _, out := range outs {
			must.Succeed(t, step{out: out, add: 7, panics: true}.launch(r.Runtime))
		}
		out := outs[0]
		must.Fail(t, unimem.Copy(r.Make(100), out, nil), errs.ErrPanicked, "unimem: copy: the data is undefined", stepPanic+"7")
		must.Fail(t, unimem.Copy(make([]uint32, 100), out, nil), errs.ErrPanicked)
		_, err := unimem.Hold(out)
		must.Fail(t, err, errs.ErrPanicked)
		_, err = unimem.Write(io.Discard, out)
		must.Fail(t, err, errs.ErrPanicked)
		file, err := os.Create(filepath.Join(t.TempDir(), "results"))
		must.Succeed(t, err)
		_, err = file.Write(mem.BytesOf(out))
		must.Fail(t, errors.Join(err, file.Close()), syscall.EIO)

		// What has been replaced whole is defined again.
		must.Succeed(t, unimem.Copy(outs[1], make([]uint32, 100), nil))
		must.Succeed(t, unimem.Discard(outs[2], nil))
		must.Succeed(t, unimem.Free(outs[3]))
		must.Equal(t, "the sum of the zeros", outs[1][0]+outs[2][0]+r.Make(100)[0], 0)
		must.Fail(t, r.Sync(), errs.ErrPanicked)
	})
}

func TestUndefinedResultsStaySoWhenTheyMove(t *testing.T) {
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		s, other, out := r.NewStream(), r.NewStream(), r.Make(Block)
		must.Succeed(t, step{out: out, panics: true}.launch(s))
		must.Succeed(t, unimem.Advise(out, unimem.Prefer(unimem.Host)))
		r.RunOn(other, "peek", 1, unimem.Out(r.Make(1)), unimem.In(out), 0)
		must.Succeed(t, other.Sync())
		wantUndefined(t, out)
		must.Fail(t, s.Sync(), errs.ErrPanicked)
	})
}

func TestATouchSaysWhichKernelPanicked(t *testing.T) {
	if IsChild(t) {
		r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
		out := r.Make(1)
		must.Succeed(t, step{out: out, add: 2, panics: true}.launch(r.Runtime))
		Sink = out[0]
		return
	}
	output, err := RunChild(t)
	must.Fail(t, err, nil)
	must.Fail(t, errors.New(output), nil, "unimem: read at 0x", ": the data is undefined, because "+stepPanic+"2\n")
}

// Each goroutine's Sync readies the alarm while the others' kernels are running.
func TestPanicsRaceWithSyncs(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	s := r.NewStream()
	var all sync.WaitGroup
	for range 4 {
		out := r.Make(1000)
		all.Go(func() {
			for range 100 {
				err := errors.Join(step{out: out, add: 5, panics: true}.launch(s), s.Sync())
				if err != nil && err.Error() != "unimem: sync: "+stepPanic+"5" {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	must.Succeed(t, s.Sync())
	must.Succeed(t, step{out: r.Make(1), add: 1, panics: true}.launch(s))
	must.Fail(t, s.Sync(), errs.ErrPanicked, stepPanic+"1")
}
