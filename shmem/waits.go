//go:build linux && amd64 && cgo

package shmem

import (
	"slices"
	"sync"

	"github.com/unimem/unimem/internal/goroutines"
)

// The deadlock detector needs to know who waits, and for what. Each loop that waits lists itself here once it has gone on
// for a while, and from then on answers the detector's questions between its looks.

// A waiter is a goroutine that has waited for some milliseconds in a call of a PE. Shorter waits are never
// listed, and so cost nothing more.
type waiter struct {
	goroutine goroutines.ID
	pe        *PE
	barrier   uint64 // the number of the barrier that it waits in, or 0
	questions chan chan<- string
	ended     chan struct{}
}

// waiters are those of one job.
type waiters struct {
	mu      sync.Mutex
	all     []*waiter // guarded by mu
	changes uint64    // guarded by mu: counts the beginnings and the ends
}

func (ws *waiters) list() (all []*waiter, changes uint64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Clone(ws.all), ws.changes
}

// A wait is a loop that looks for something, and that nothing else but an abort ends. It must finish with end.
type wait struct {
	pe      *PE
	barrier uint64
	listed  *waiter // nil while the wait is short
}

// goesOn comes after each look that was in vain, once the wait is long. describe returns a sentence fragment, of
// which the PE is the subject.
func (w *wait) goesOn(describe func() string) {
	if w.listed == nil {
		w.listed = &waiter{goroutines.Current(), w.pe, w.barrier, make(chan chan<- string), make(chan struct{})}
		ws := &w.pe.job.waiters
		ws.mu.Lock()
		ws.all = append(ws.all, w.listed)
		ws.changes++
		ws.mu.Unlock()
	}
	select {
	case answer := <-w.listed.questions:
		answer <- describe()
	default:
	}
}

func (w *wait) end() {
	if w.listed != nil {
		w.listed.unlist()
	}
}

func (w *waiter) unlist() {
	ws := &w.pe.job.waiters
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.all = slices.DeleteFunc(ws.all, func(other *waiter) bool { return other == w })
	ws.changes++
	close(w.ended)
}

// lookAgain returns what the waiter waits for, after a look that began later than this call. ok is false if the wait has ended.
func (w *waiter) lookAgain() (activity string, ok bool) {
	answer := make(chan string)
	for range 2 { // the look before the first answer may have begun earlier
		select {
		case w.questions <- answer:
			activity = <-answer
		case <-w.ended:
			return "", false
		}
	}
	return activity, true
}
