//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/testkit/testio"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

func runOrFail(t *testing.T, options Options, s scenario) {
	t.Helper()
	if err := run(options, func(r *rig) error { s(r); return nil }); err != nil {
		t.Fatal(err)
	}
}

// Each call sends what another PE has put, and another PE gets what it has received.
func TestSystemCallsOnSymmetricSlices(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		runOrFail(t, Options{PEs: 2, Runtime: rt}, func(r *rig) {
			const most = 2<<20 + 100
			src, dst := newSlice[byte](r, most), newSlice[byte](r, most)
			for seed, route := range testio.Routes {
				n := min(most, route.MostBytes)
				must(Put(r.PE, src[:n], fill(make([]byte, n), seed), r.next()))
				r.barrier()
				must(route.Carry(dst[:n], src[:n]))
				r.barrier()
				got := make([]byte, n)
				must(Get(r.PE, got, dst[:n], r.next()))
				wantFilled("what came by "+route.Name, got, seed)
			}
		})
	})
}

func TestReadFullAndWriteTakeSymmetricSlices(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		runOrFail(t, Options{Runtime: rt}, func(r *rig) {
			src, dst := newSlice[float32](r, 3), newSlice[float32](r, 3)
			must(Put(r.PE, src, []float32{1, 2, 3}, 0))
			reader, writer, err := os.Pipe()
			must(err)
			must(errors.Join(errorOf(unimem.Write(writer, src)), writer.Close(), errorOf(unimem.ReadFull(reader, dst)), reader.Close()))
			wantSlice("what was read", dst, 1, 2, 3)
		})
	})
}

// blockedRead starts a read(2) into s, which blocks until finish has sent it text.
func blockedRead(r *rig, s []byte) (finish func(text []byte)) {
	var ends [2]int
	must(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	done := make(chan error, 1)
	go func() { done <- errorOf(unix.Read(ends[0], s)) }()
	if r.job.memory.Discrete() {
		want("the read having begun", testproc.Eventually(func() bool { return pager.InSystemCall(mem.SpanOf(s)) }), true)
	}
	return func(text []byte) {
		must(errors.Join(errorOf(unix.Write(ends[1], text)), <-done, unix.Close(ends[0]), unix.Close(ends[1])))
	}
}

func TestABlockedSystemCallSharesItsBlock(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		runOrFail(t, Options{PEs: 2, Runtime: rt}, func(r *rig) {
			x := newSlice[byte](r, 16)
			stored, put, own, read := x[:1], x[1:2], x[2:3], x[3:]
			finish := func([]byte) {}
			if r.Rank() == 0 {
				finish = blockedRead(r, read)
			}
			got := make([]byte, len(read))
			for round := range byte(5) {
				stored[0] = round + 1
				must(Put(r.PE, put, []byte{round + 10}, r.next()))
				must(Put(r.PE, own, []byte{round + 20}, r.Rank()))
				want("the PE's put to itself", own[0], round+20)
				r.barrier()
				want("the other PE's put", put[0], round+10)
				must(Get(r.PE, got[:1], stored, r.next()))
				want("the other PE's store", got[0], round+1)
				r.barrier()
			}
			finish(fill(make([]byte, len(read)), 3))
			r.barrier()
			must(Get(r.PE, got, read, 0))
			wantFilled("what was read", got, 3)
		})
	})
}

func TestASystemCallThatOutlastsItsRun(t *testing.T) {
	on(t, []string{"sim", "cuda"}, func(t *testing.T, rt *unimem.Runtime) {
		var finish func([]byte)
		runOrFail(t, Options{Runtime: rt}, func(r *rig) { finish = blockedRead(r, newSlice[byte](r, 8)) })
		finish([]byte{1})
	})
}

func TestATouchAfterTheRunIsAPanic(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		var x []byte
		runOrFail(t, Options{Runtime: rt}, func(r *rig) { x = fill(newSlice[byte](r, 8), 1) })
		defer func() {
			if _, ok := recover().(runtime.Error); !ok {
				t.Error("the touch has not panicked")
			}
		}()
		x[0] = 1
	})
}

// A collection stops every goroutine, which it can do only to one that is out of the fault handler.
func TestAFaultOnAStalledDeviceLetsTheCollectorRun(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	}
	rt := open(t, "sim")
	signalWorkers := func(signal syscall.Signal) {
		for _, worker := range testproc.Descendants(os.Getpid()) {
			must(unix.Kill(worker.ID, signal))
		}
	}
	runOrFail(t, Options{Runtime: rt}, func(r *rig) {
		x := newSlice[byte](r, 3<<20)
		text := fill(make([]byte, len(x)), 1)
		must(Put(r.PE, x, text, 0))
		signalWorkers(unix.SIGSTOP)
		faults, done := rt.Stats().ReadFaults, make(chan struct{})
		go func() {
			defer close(done)
			wantFilled("the slice", x, 1)
		}()
		want("the fault having begun", testproc.Eventually(func() bool { return rt.Stats().ReadFaults > faults }), true)
		runtime.GC()
		signalWorkers(unix.SIGCONT)
		<-done
		want("the slice being whole", slices.Equal(x, text), true)
	})
}
