//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A history is what a PE has launched since its stream was last known to be empty. It names the suspects when
// a kernel fails, and tells whether a new launch is behind one that waits.
type history struct {
	mu       sync.Mutex
	launches int      // guarded by mu
	names    []string // guarded by mu: of their kernels
	waits    bool     // guarded by mu: one of them may wait for another PE
}

// add reports whether the work may wait for another PE, or is behind some that does.
func (h *history) add(name string, waits bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.launches++
	if name != "" && !slices.Contains(h.names, name) {
		h.names = append(h.names, name)
	}
	h.waits = h.waits || waits
	return h.waits
}

// mark returns the present point, for forget.
func (h *history) mark() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.launches
}

// forget does nothing if there has been a launch since the mark.
func (h *history) forget(mark int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.launches == mark {
		h.names = h.names[:0]
		h.waits = false
	}
}

// suspects returns the subject of a sentence about a kernel that has failed.
func (h *history) suspects() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch len(h.names) {
	case 0:
		return "a kernel"
	case 1:
		return "kernel " + h.names[0]
	}
	return fmt.Sprintf("one of the kernels %s", strings.Join(h.names, ", "))
}

// forgetFinished keeps a kernel that has ended from counting as one that the next is behind.
func (pe *PE) forgetFinished() {
	seen := pe.history.mark()
	if pe.queue.Past(pe.queue.Tail()) {
		pe.noteFailureIfActive(nil) // while the culprit's name is known
		pe.history.forget(seen)
	}
}
