package engine

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
)

// A Scratch is shared memory that one call of a library has borrowed for its kernels. Its contents are undefined.
//
// The call gives it back as soon as it has queued or recorded its kernels, since later work that uses the same memory is
// ordered after them. Only the same stream or Batch gets it again, so that streams do not wait for each other.
type Scratch struct {
	Bytes []byte

	rt     *Runtime
	owner  Target // a Stream or a Batch
	onHost bool

	// The pool's mutex guards these.
	lent     bool
	recorded bool          // calls of a Batch refer to it
	orphaned bool          // its owner has closed
	freeing  chan struct{} // not nil while it is lent to freeScratch, which then closes the channel
}

// A scratchPool has all Scratches of a Runtime. It is never locked during a call that can wait.
type scratchPool struct {
	mu       sync.Mutex
	all      []*Scratch
	hasFreed bool
}

// Borrow returns at least so many bytes. The target must have a Device.
func (t Target) Borrow(bytes int, onHost bool) (*Scratch, error) {
	d := t.Device()
	if t.Runtime != nil {
		t = Target{Stream: d.stream}
	}
	isAlike := func(s *Scratch) bool { return s.owner == t && s.onHost == onHost }
	if s := d.rt.scratch.lend(func(s *Scratch) bool { return isAlike(s) && len(s.Bytes) >= bytes }); s != nil {
		return s, nil
	}
	d.rt.freeScratch(isAlike) // those are too small
	options := []AllocOption{{Name: "scratch"}}
	if onHost {
		options = append(options, AllocOption{Location: Host})
	}
	const leastWords = 512
	words, err := Make[uint64](d.rt, max((bytes+7)/8, leastWords), options)
	if err != nil {
		return nil, err
	}
	s := &Scratch{Bytes: unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words)), rt: d.rt, owner: t, onHost: onHost, lent: true}
	d.rt.scratch.mu.Lock()
	defer d.rt.scratch.mu.Unlock()
	d.rt.scratch.all = append(d.rt.scratch.all, s)
	return s, nil
}

// GiveBack ends the loan. A call that has succeeded has queued or recorded a kernel since it borrowed, and one that has failed
// has recorded none. After a failure the memory is freed, since its owner may have closed before the loan.
func (s *Scratch) GiveBack(succeeded bool) {
	s.rt.scratch.mu.Lock()
	s.lent, s.recorded = false, s.recorded || (succeeded && s.owner.Batch != nil)
	isUseless := !succeeded || s.orphaned
	s.rt.scratch.mu.Unlock()
	if isUseless {
		s.rt.freeScratch(func(other *Scratch) bool { return other == s })
	}
}

func (p *scratchPool) lend(suits func(*Scratch) bool) *Scratch {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.all {
		if !s.lent && suits(s) {
			s.lent = true
			return s
		}
	}
	return nil
}

func (s *Scratch) isNeededLocked() bool {
	b := s.owner.Batch
	return s.lent || (b != nil && !s.orphaned && (s.recorded || b.submitting.Load() > 0))
}

// freeScratch frees those of the chosen Scratches that nothing needs. One that cannot be freed now, as inside the
// function of a Do, stays in the pool.
func (rt *Runtime) freeScratch(chosen func(*Scratch) bool) {
	p := &rt.scratch
	for _, s := range p.takeIdle(chosen) {
		err := rt.Calls().free(mem.SpanOf(s.Bytes))
		p.mu.Lock()
		close(s.freeing)
		s.lent, s.freeing = false, nil
		if err == nil {
			p.all, p.hasFreed = slices.DeleteFunc(p.all, func(other *Scratch) bool { return other == s }), true
		}
		p.mu.Unlock()
	}
}

func (p *scratchPool) takeIdle(chosen func(*Scratch) bool) (idle []*Scratch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.all {
		if !s.isNeededLocked() && chosen(s) {
			s.lent, s.freeing = true, make(chan struct{})
			idle = append(idle, s)
		}
	}
	return idle
}

// withRoom calls allocate. If that finds no room, it frees the idle Scratches and calls allocate again. It does so also if
// it finds none, since another goroutine may have been quicker to free them.
func (rt *Runtime) withRoom(allocate func() error) error {
	err := allocate()
	if !errors.Is(err, errs.ErrOutOfMemory) {
		return err
	}
	rt.freeScratch(func(*Scratch) bool { return true })
	if !rt.scratch.awaitFrees() {
		return err
	}
	return allocate()
}

// awaitFrees waits for the frees that are under way, and reports whether any Scratch has ever been freed.
func (p *scratchPool) awaitFrees() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range slices.Clone(p.all) {
		if freeing := s.freeing; freeing != nil {
			p.mu.Unlock()
			<-freeing
			p.mu.Lock()
		}
	}
	return p.hasFreed
}
