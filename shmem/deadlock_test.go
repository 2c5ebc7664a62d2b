//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unimem/unimem"
)

// After hurry, a stall of one tick is enough for a probe, and lateness is time for several probes.
const lateness = 8 * detectorTick

func (r *rig) hurry() { r.job.detector.ticksToStall.Store(1) }

func waitForOne(r *rig, x []int32) error { return WaitUntil(r.PE, &x[0], Equal, 1) }

// A deadlock is what the other PEs do while the last waits for a word that stays 0.
type deadlock struct {
	others func(r *rig, x []int32) error
	text   string
}

var deadlocks = map[string]deadlock{
	"returned":     {func(*rig, []int32) error { return nil }, "has returned"},
	"wait":         {func(r *rig, x []int32) error { return WaitUntil(r.PE, &x[0], Less, -3) }, "which is 0, is < -3"},
	"barrier":      {func(r *rig, _ []int32) error { return r.Barrier() }, "is in a barrier"},
	"reduction":    {func(r *rig, x []int32) error { return AllReduce(r.PE, x, x, Max) }, "reduces 1 elements"},
	"async":        {func(r *rig, _ []int32) error { return r.BarrierAsync() }, "waits for a barrier on its stream"},
	"sync":         {func(r *rig, _ []int32) error { return errors.Join(r.BarrierAsync(), r.Stream().Sync()) }, "waits for a barrier on its stream"},
	"ended kernel": {func(r *rig, x []int32) error { r.launch("add", single, x, 1, 7); return waitForOne(r, x) }, "which is 7, is == 1"},
	"kernel behind a barrier": {func(r *rig, x []int32) error {
		must(r.BarrierAsync())
		r.launch("add", single, x, 1, 1)
		return waitForOne(r, x)
	}, "which is 0, is == 1"},
	"two goroutines": {func(r *rig, x []int32) (err error) {
		var group sync.WaitGroup
		group.Go(func() { err = WaitUntil(r.PE, &x[0], Greater, 5) })
		group.Wait()
		return err
	}, "is > 5"},
}

func (d deadlock) check(options Options) error {
	return checkError(run(options, func(r *rig) error {
		r.compile()
		x := newSlice[int32](r, 1)
		if r.hurry(); r.Rank() < r.Size()-1 {
			return d.others(r, x)
		}
		err := WaitUntil(r.PE, &x[0], NotEqual, 0)
		wantError(err, ErrAborted, "deadlock")
		return err
	}), nil, "deadlock", ": each of PEs 0 to ", d.text, "waits at deadlock_test.go:", "which is 0, is != 0")
}

func TestADeadlockEndsTheRun(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		for name, d := range deadlocks {
			if err := d.check(Options{PEs: 3, Runtime: rt}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestTwoRunsAreDeadlocked(t *testing.T) {
	for _, name := range []string{"wait", "barrier"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			must(deadlocks[name].check(Options{PEs: 3, Runtime: open(t, "cpu")}))
		})
	}
}

func TestADeadlockOfManyPEsIsToldBriefly(t *testing.T) {
	t.Setenv("UNIMEM_SHMEM_TIMEOUT", "1s")
	wantError(run(Options{PEs: 14, Runtime: open(t, "cpu")}, func(r *rig) error {
		return WaitUntil(r.PE, &newSlice[int](r, 1)[0], Greater, r.Rank())
	}), nil, "PE 11 waits at", "is > 11; the others wait too")
}

// A rescue arranges for release to be called late, while all PEs wait. pool has a goroutine that is older than the run.
type rescue func(release func(), pool chan<- func())

var rescues = map[string]rescue{
	"the PE itself": func(release func(), _ chan<- func()) {
		<-time.After(lateness)
		release()
	},
	"a sleeping goroutine": func(release func(), _ chan<- func()) {
		go func() {
			time.Sleep(lateness)
			release()
		}()
	},
	"a computing goroutine": func(release func(), _ chan<- func()) {
		go func() {
			for start := time.Now(); time.Since(start) < lateness; {
			}
			release()
		}()
	},
	"a reading goroutine": func(release func(), _ chan<- func()) {
		in, out, err := os.Pipe()
		must(err)
		time.AfterFunc(lateness, func() { must(out.Close()) })
		go func() {
			must(errors.Join(errorOf(io.ReadAll(in)), in.Close()))
			release()
		}()
	},
	"a goroutine with a timer": func(release func(), _ chan<- func()) {
		go func() {
			<-time.After(lateness)
			release()
		}()
	},
	"an older goroutine with a timer": func(release func(), pool chan<- func()) {
		pool <- func() {
			<-time.After(lateness)
			release()
		}
	},
}

// check has the last PE rescue itself, and then the others.
func (rescue rescue) check(options Options) error {
	pool := make(chan func())
	defer close(pool)
	go func() {
		for job := range pool {
			job()
		}
	}()
	return run(options, func(r *rig) error {
		r.compile()
		x := newSlice[int32](r, 1)
		if r.hurry(); r.Rank() < r.Size()-1 {
			return r.Barrier()
		}
		// After a false alarm this fails, and so does the wait.
		rescue(func() { _ = Put(r.PE, x, []int32{1}, r.Rank()) }, pool)
		return errors.Join(waitForOne(r, x), r.Barrier())
	})
}

func TestALongWaitIsNoDeadlock(t *testing.T) {
	on(t, []string{"sim", "cuda"}, func(t *testing.T, rt *unimem.Runtime) {
		for name, rescue := range rescues {
			if err := rescue.check(Options{PEs: 2, Runtime: rt}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

// The barrier before the slow kernel is over, and the one after it has not begun.
func TestALongKernelIsNoDeadlock(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		flag := must1(unimem.Make[int32](rt, 1, unimem.OnHost()))
		must(run(Options{PEs: 2, Runtime: rt}, func(r *rig) error {
			r.compile()
			x := newSlice[int32](r, 1)
			for round, barrier := range []func() error{r.Barrier, r.BarrierAsync} {
				must(barrier())
				if r.hurry(); r.Rank() == 1 {
					atomic.StoreInt32(&flag[0], 0)
					r.launch("ignore_aborts", single, unimem.Concurrent(flag))
					r.launch("add", single, x, 1, 1)
					must(r.BarrierAsync())
					time.AfterFunc(lateness, func() { atomic.StoreInt32(&flag[0], 1) })
					must(WaitUntil(r.PE, &x[0], Greater, int32(round)))
				} else {
					r.barrier()
				}
			}
			return nil
		}))
	})
}

// Only the last process can see its goroutine.
func deadlocksAcrossProcesses(options Options) error {
	for _, name := range []string{"returned", "async"} {
		if err := deadlocks[name].check(options); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return rescues["a goroutine with a timer"].check(options)
}
