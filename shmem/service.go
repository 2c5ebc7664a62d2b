package shmem

import (
	"fmt"

	"github.com/unimem/unimem/internal/symmetric"
)

// A service is the job as a cluster.Service.
type service struct {
	*job
	passed  uint64
	own     symmetric.Call // of the meeting after those
	tickets []uint64       // the next of each PE's kernels
}

func (s *service) Window() ([]byte, int64) { return s.memory.Window(), s.memory.Stride() }

func (s *service) Perform(o symmetric.Operation, data []byte) (uint64, error) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	slot := int(s.slots[o.Rank])
	switch {
	case s.served:
		return 0, errReturned
	case o.Op == symmetric.Put:
		return 0, s.memory.Write(slot, o.Offset, data)
	case o.Op == symmetric.Get:
		return 0, s.memory.Read(data, slot, o.Offset)
	}
	return s.memory.Update(slot, o)
}

func (s *service) Poll() (found bool) {
	if s.tickets == nil {
		s.tickets = make([]uint64, len(s.pes))
	}
	for i, pe := range s.pes {
		for r := pe.desk.Posted(s.tickets[i]); r != nil; r = pe.desk.Posted(s.tickets[i]) {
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
	if s.served {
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
		err = s.transfer(r.Op, int(r.Rank), r.Offset, s.memory.View(pe.slot, r.Local, r.Bytes), false)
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
		c := s.memory.Seats[i].Arrived(s.passed + 1)
		if c == nil {
			return calls, false
		}
		if i == 0 {
			calls = [2]symmetric.Call{*c, *c}
		}
		calls[1] = odder(&calls[0], calls[1], c)
	}
	if s.own = calls[0]; raceDetector {
		s.order.Add(1)
	}
	return calls, true
}

func (s *service) Passed(calls []symmetric.Call) {
	odd := s.own
	for i := range calls {
		odd = odder(&s.own, odd, &calls[i])
	}
	s.passed++
	s.memory.Seats[len(s.pes)].Arrive(s.passed, odd)
}
