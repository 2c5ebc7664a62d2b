//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"slices"
	"sync"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
)

// The Runtime runs two kernels one after the other if they share a memory block that one of them writes. That would be a
// deadlock if the first waited for the second. So such a pair of launches, from two PEs, is refused.

// A launch is one that the Runtime's memory orders with others.
type launch struct {
	pe    *PE
	work  engine.Work
	waits bool
}

// launches are those in progress.
type launches struct {
	mu  sync.Mutex
	all []*launch // guarded by mu
}

// begin lists a launch until end is called, unless it conflicts with one of another PE.
func (ls *launches) begin(l launch) (end func(), err error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, other := range ls.all {
		if other.pe != l.pe && (other.waits || l.waits) && l.conflicts(other) {
			return nil, fmt.Errorf("the kernel would have to wait for one of PE %d, with which it shares a block of the Runtime's memory that one of them writes, "+
				"yet the two may wait for each other; give each PE an allocation of its own", other.pe.rank)
		}
	}
	ls.all = append(ls.all, &l)
	return func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.all = slices.DeleteFunc(ls.all, func(other *launch) bool { return other == &l })
	}, nil
}

func (l *launch) conflicts(other *launch) bool {
	return l.work.Everything || other.work.Everything || slices.ContainsFunc(l.work.Ordered, func(a mem.Access) bool {
		return slices.ContainsFunc(other.work.Ordered, func(b mem.Access) bool {
			return (a.Mode|b.Mode)&mem.Writes != 0 && l.pe.job.heap.SameBlock(a.Span, b.Span)
		})
	})
}
