//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"

	"github.com/unimem/unimem/internal/symmetric"
)

// A service is the job as a cluster.Service, whose comments describe the methods. The progress thread calls them.
type service struct {
	*job
	passed  uint64         // how many barriers all processes have passed
	own     symmetric.Call // the first PE's call at the barrier after those
	tickets []uint64       // for each PE, that of its kernels' next request
}

func (s *service) Window() ([]byte, int64) { return s.memory.OwnSegments(), s.memory.Stride() }

func (s *service) Perform(o symmetric.Operation, data []byte) (uint64, error) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	localRank := int(s.localRanks[o.Rank])
	switch {
	case s.memoryClosed:
		return 0, errReturned
	case o.Op == symmetric.Put:
		return 0, s.memory.Write(localRank, o.Offset, data)
	case o.Op == symmetric.Get:
		return 0, s.memory.Read(data, localRank, o.Offset)
	}
	return s.memory.Update(localRank, o)
}

func (s *service) Poll() (found bool) {
	if s.tickets == nil {
		s.tickets = make([]uint64, len(s.pes))
	}
	for i, pe := range s.pes {
		for r := pe.mailbox.Posted(s.tickets[i]); r != nil; r = pe.mailbox.Posted(s.tickets[i]) {
			s.tickets[i]++
			found = true
			go s.forward(pe, r)
		}
	}
	return found
}

// forward does what a kernel has asked for. After a failure the kernel gets no answer, and ends with the run.
func (s *service) forward(pe *PE, r *symmetric.Request) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	if s.memoryClosed {
		return
	}
	var (
		result uint64
		err    error
	)
	switch {
	case !s.memory.Has(max(r.Offset, r.Local) + r.Bytes):
		err = fmt.Errorf("%s named memory that %w", pe.history.suspects(), errNotSymmetric)
	case r.Op > symmetric.Get:
		result, err = s.cluster.Do(r.Operation, nil, false)
	case r.Local != 0:
		err = s.transfer(r.Op, int(r.Rank), r.Offset, s.memory.View(pe.localRank, r.Local, r.Bytes), false)
	default:
		err = s.transfer(r.Op, int(r.Rank), r.Offset, r.Payload[:r.Bytes], false)
	}
	if err != nil {
		s.cluster.Fail(fmt.Errorf("PE %d: %w", pe.rank, err))
		return
	}
	r.Finish(result)
}

func (s *service) Arrived() (calls [2]symmetric.Call, ok bool) {
	for i := range s.pes {
		c := s.memory.BarrierSlots[i].Arrived(s.passed + 1)
		if c == nil {
			return calls, false
		}
		if i == 0 {
			calls = [2]symmetric.Call{*c, *c}
		}
		calls[1] = moreDifferent(&calls[0], calls[1], c)
	}
	s.own = calls[0]
	return calls, true
}

func (s *service) Passed(calls []symmetric.Call) {
	different := s.own
	for i := range calls {
		different = moreDifferent(&s.own, different, &calls[i])
	}
	s.passed++
	s.memory.BarrierSlots[len(s.pes)].Arrive(s.passed, different)
}
