package runner

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device/worker"
)

// A queue does its work in order, on a goroutine of its own, which ends once the queue is closed and empty.
type queue struct {
	runner  *runner
	launch  launch
	started int64 // the first timed work since the last fence

	mu      sync.Mutex
	changed sync.Cond
	waiting batch // guarded by mu
	closed  bool  // guarded by mu
}

// A batch is some work. A queue fills one while it performs the other, and so stops allocating.
type batch struct {
	items  []item
	params []byte
}

type item struct {
	worker.Work
	paramsEnd int
}

func startQueue(r *runner) *queue {
	q := &queue{runner: r}
	q.changed.L = &q.mu
	go q.serve()
	return q
}

func (q *queue) push(work worker.Work, params []byte) {
	q.mu.Lock()
	q.waiting.params = append(q.waiting.params, params...)
	q.waiting.items = append(q.waiting.items, item{work, len(q.waiting.params)})
	q.mu.Unlock()
	q.changed.Signal()
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.changed.Signal()
}

// exchange waits for work, and gives a finished batch for it. The result is empty once the queue is closed and empty.
func (q *queue) exchange(finished batch) batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting.items) == 0 && !q.closed {
		q.changed.Wait()
	}
	next := q.waiting
	q.waiting = batch{finished.items[:0], finished.params[:0]}
	return next
}

func (q *queue) serve() {
	for b := q.exchange(batch{}); len(b.items) > 0; b = q.exchange(b) {
		start := 0
		for i := range b.items {
			it := &b.items[i]
			q.perform(&it.Work, b.params[start:it.paramsEnd])
			start = it.paramsEnd
		}
	}
}

func (q *queue) perform(w *worker.Work, params []byte) {
	if w.Kind == worker.StartStopwatch || w.Kind == worker.StopStopwatch {
		q.runner.program.SetStopwatch(w.Queue, w.Kind == worker.StartStopwatch)
		return
	}
	if w.Timed {
		q.time(w)
	}
	switch w.Kind {
	case worker.Copy:
		copy(q.bytesAt(w.Dst, w.Bytes), q.bytesAt(w.Src, w.Bytes))
	case worker.Zero:
		clear(q.bytesAt(w.Dst, w.Bytes))
	case worker.Fence:
		q.runner.program.Announce(w.Queue, w.Seq)
	case worker.Follow:
		q.runner.program.Await(w.Other, w.Seq)
	case worker.Launch:
		l := &q.launch
		l.kernel = q.runner.handles.kernel(w.Kernel)
		l.blocks = w.Blocks
		l.threads = w.Threads
		l.scratchpadBytes = w.SharedBytes
		l.params = params
		q.runner.cores.run(l)
	}
}

func (q *queue) bytesAt(addr uintptr, bytes int64) []byte {
	b := q.runner.window.at(addr, bytes)
	if b == nil {
		q.runner.program.Fail(fmt.Sprintf("the worker process was asked to copy %d bytes at %#x, outside its window", bytes, addr))
	}
	return b
}

func (q *queue) time(w *worker.Work) {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	if w.Kind == worker.Fence {
		q.runner.program.SetTimes(w.Queue, w.Seq, q.started, now.Nano())
		q.started = 0
	} else if w.Kind != worker.Follow && q.started == 0 {
		q.started = now.Nano()
	}
}
