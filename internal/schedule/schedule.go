// Package schedule finds out which steps of a sequence may run side by side, from the memory that each reads and
// writes. It only computes.
package schedule

import (
	"slices"

	"github.com/unimem/unimem/internal/mem"
)

// Lanes is the most steps that run at once. A driver launches a narrow graph in a time that does not depend on its
// size, but a wide one node by node.
const Lanes = 4

// A Step is one piece of work.
type Step struct {
	// Accesses may overlap. Only Reads and Writes count of their modes.
	Accesses []mem.Access
	// Alone is set if the step may use other memory too. It then overlaps with no other step.
	Alone bool
}

// Predecessors lists the earlier steps that a step directly waits for. It has their indexes plus 1, and zeros after them.
type Predecessors [Lanes]int32

// Len returns how many there are.
func (p *Predecessors) Len() int {
	if n := slices.Index(p[:], 0); n >= 0 {
		return n
	}
	return Lanes
}

// A Schedule lets steps overlap, with the result that they would have one after another. [Schedule.Make] fills it in, and
// reuses its memory.
type Schedule struct {
	// After has the predecessors of each step.
	After []Predecessors
	// Union is all the bytes of the steps' accesses, in order and with no overlap. Bytes count as read only if no earlier
	// step overwrites them. Accesses that merely touch stay apart, since they may lie in different allocations.
	Union []mem.Access

	bounds []uintptr // where any access starts or ends, in order
	pieces []piece   // between each two bounds
	ahead  []front   // for each step: itself, and all that is over when it starts
	tails  front     // the last step of each lane
}

// A front stands for a set of steps, by the index plus 1 of its last step in each lane. Each lane runs in order, so the
// set also has the earlier steps of those lanes.
type front [Lanes]int32

func (f *front) add(other *front) {
	for lane := range f {
		f[lane] = max(f[lane], other[lane])
	}
}

// A piece is some bytes that each access has either all or none of.
type piece struct {
	writer, users front // the last step that writes it; and that one with those that have read it since
	mode          mem.Mode
	continues     bool // some access has both this piece and the one before
}

// Make replaces the schedule with that of some steps.
func (s *Schedule) Make(steps []Step) {
	s.cutPieces(steps)
	s.After, s.ahead, s.tails = s.After[:0], s.ahead[:0], front{}
	var lastAlone front
	for _, step := range steps {
		needed := lastAlone
		if step.Alone {
			needed = s.tails
		}
		for _, access := range step.Accesses {
			s.addConflicts(&needed, access)
		}
		self := s.addStep(needed)
		if step.Alone {
			lastAlone = self
		}
		// A step that reads and writes the same bytes through two accesses needs their old contents.
		for _, mode := range []mem.Mode{mem.Reads, mem.Writes} {
			for _, access := range step.Accesses {
				if access.Mode&mode != 0 {
					s.noteUse(&self, access.Span, mode)
				}
			}
		}
	}
	s.joinPieces()
}

// IsChain reports whether the steps run strictly one after another.
func (s *Schedule) IsChain() bool { return s.tails[1] == 0 }

func (s *Schedule) cutPieces(steps []Step) {
	s.bounds = s.bounds[:0]
	for _, step := range steps {
		for _, access := range step.Accesses {
			s.bounds = append(s.bounds, access.Addr, access.End())
		}
	}
	slices.Sort(s.bounds)
	s.bounds = slices.Compact(s.bounds)
	s.pieces = slices.Grow(s.pieces[:0], len(s.bounds))[:len(s.bounds)]
	clear(s.pieces)
}

func (s *Schedule) piecesOf(span mem.Span) []piece {
	first, _ := slices.BinarySearch(s.bounds, span.Addr)
	end := first + 1
	for s.bounds[end] < span.End() {
		end++
	}
	return s.pieces[first:end]
}

func (s *Schedule) addConflicts(needed *front, access mem.Access) {
	pieces := s.piecesOf(access.Span)
	for i := range pieces {
		if access.Mode&mem.Writes != 0 {
			needed.add(&pieces[i].users)
		} else {
			needed.add(&pieces[i].writer)
		}
	}
}

func (s *Schedule) noteUse(step *front, span mem.Span, mode mem.Mode) {
	pieces := s.piecesOf(span)
	for i := range pieces {
		p := &pieces[i]
		p.continues = p.continues || i > 0
		if p.mode == 0 || mode == mem.Writes {
			p.mode |= mode
		}
		if mode == mem.Writes {
			p.writer, p.users = *step, *step
		} else {
			p.users.add(step)
		}
	}
}

// addStep puts the next step in a lane, behind the steps that it needs. It returns the front of that step alone.
func (s *Schedule) addStep(needed front) (self front) {
	over := s.closure(needed)
	lane := s.chooseLane(&over)
	needed[lane] = s.tails[lane]

	var after Predecessors
	for at, step := range needed {
		others := needed
		others[at] = 0
		if step > s.closure(others)[at] {
			after[after.Len()] = step
		}
	}
	s.After = append(s.After, after)
	self[lane] = int32(len(s.After))
	s.tails[lane] = self[lane]
	over = s.closure(needed)
	over.add(&self)
	s.ahead = append(s.ahead, over)
	return self
}

// closure returns a front's steps with all that they wait for.
func (s *Schedule) closure(f front) (all front) {
	for _, step := range f {
		if step > 0 {
			all.add(&s.ahead[step-1])
		}
	}
	return all
}

// chooseLane takes a lane that adds no wait to a step which starts when some others are over. Failing that, it takes the
// lane whose last step is the oldest.
func (s *Schedule) chooseLane(over *front) int {
	for lane, tail := range s.tails {
		if tail == over[lane] {
			return lane
		}
	}
	return slices.Index(s.tails[:], slices.Min(s.tails[:]))
}

func (s *Schedule) joinPieces() {
	s.Union = s.Union[:0]
	for i, p := range s.pieces {
		if p.mode == 0 {
			continue
		}
		bytes := int64(s.bounds[i+1] - s.bounds[i])
		if last := len(s.Union) - 1; p.continues && s.Union[last].Mode == p.mode {
			s.Union[last].Bytes += bytes
		} else {
			s.Union = append(s.Union, mem.Access{Span: mem.Span{Addr: s.bounds[i], Bytes: bytes}, Mode: p.mode})
		}
	}
}
