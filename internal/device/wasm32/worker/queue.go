package worker

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device/cpu"
)

// A queue does its work in order, on a goroutine of its own.
type queue struct {
	worker  *worker
	launch  launch
	started int64 // the first timed work since the last fence

	mu      sync.Mutex
	pushed  sync.Cond
	waiting batch // guarded by mu
}

// A batch is some work. A queue fills one while it performs the other, and so stops allocating.
type batch struct {
	items  []item
	params []byte
}

type item struct {
	cpu.Work
	paramsEnd int
}

func startQueue(w *worker) *queue {
	q := &queue{worker: w}
	q.pushed.L = &q.mu
	go q.serve()
	return q
}

func (q *queue) push(work cpu.Work, params []byte) {
	q.mu.Lock()
	q.waiting.params = append(q.waiting.params, params...)
	q.waiting.items = append(q.waiting.items, item{work, len(q.waiting.params)})
	q.mu.Unlock()
	q.pushed.Signal()
}

func (q *queue) serve() {
	for b := (batch{}); ; {
		q.mu.Lock()
		for len(q.waiting.items) == 0 {
			q.pushed.Wait()
		}
		b, q.waiting = q.waiting, batch{b.items[:0], b.params[:0]}
		q.mu.Unlock()
		start := 0
		for i := range b.items {
			it := &b.items[i]
			q.perform(&it.Work, b.params[start:it.paramsEnd])
			start = it.paramsEnd
		}
	}
}

func (q *queue) perform(w *cpu.Work, params []byte) {
	if w.Timed {
		q.time(w)
	}
	switch w.Kind {
	case cpu.Copy:
		copy(q.bytesAt(w.Dst, w.Bytes), q.bytesAt(w.Src, w.Bytes))
	case cpu.Zero:
		clear(q.bytesAt(w.Dst, w.Bytes))
	case cpu.Fence:
		q.worker.line.Announce(w.Queue, w.Seq)
	case cpu.Follow:
		q.worker.line.Await(w.Other, w.Seq)
	case cpu.Launch:
		l := &q.launch
		l.kernel, l.blocks, l.threads = q.worker.handles.kernel(w.Kernel), w.Blocks, w.Threads
		l.scratchpadBytes, l.params = w.SharedBytes, params
		q.worker.cores.run(l)
	}
}

func (q *queue) bytesAt(addr uintptr, bytes int64) []byte {
	b := q.worker.window.at(addr, bytes)
	if b == nil {
		q.worker.line.Fail(fmt.Sprintf("the worker process was asked to copy %d bytes at %#x, outside its window", bytes, addr))
	}
	return b
}

func (q *queue) time(w *cpu.Work) {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	if w.Kind == cpu.Fence {
		q.worker.line.SetTimes(w.Queue, w.Seq, q.started, now.Nano())
		q.started = 0
	} else if w.Kind != cpu.Follow && q.started == 0 {
		q.started = now.Nano()
	}
}
