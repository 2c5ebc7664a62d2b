package gpu

const (
	warpSize = 32
	ownLane  = -1 // as a source: the thread gets its own value
)

// Shuffle returns the v of the thread in the given lane of the caller's warp. Only the lowest five bits of lane count.
//
// A warp is 32 consecutive threads of a block, counted with x running fastest, and a thread's lane is its place among
// them. Shuffle and the other warp functions wait until all threads of the warp that have not ended make the same call.
// The value from a lane that has ended, or that lies past the end of the block, is undefined. Warp functions order no
// accesses to memory; [Thread.Sync] does.
func Shuffle[T Number](t *Thread, v T, lane int) T {
	return fromBits[T](t.launched().exchange(atShuffle, bitsOf(v), lane&(warpSize-1)))
}

// ShuffleDown returns the v of the thread whose lane is the caller's plus by. It returns the caller's own v if by is
// not from 0 to 31, or if that lane would be past 31. Otherwise it is like [Shuffle]. This leaves a warp's sum in lane 0:
//
//	for by := 16; by > 0; by /= 2 {
//		sum += gpu.ShuffleDown(t, sum, by)
//	}
func ShuffleDown[T Number](t *Thread, v T, by int) T {
	s := t.launched()
	return fromBits[T](s.exchange(atShuffleDown, bitsOf(v), sourceLane(by, s.lane+by)))
}

// ShuffleUp returns the v of the thread whose lane is the caller's minus by. It returns the caller's own v if by is not
// from 0 to 31, or if that lane would be negative. Otherwise it is like [Shuffle].
func ShuffleUp[T Number](t *Thread, v T, by int) T {
	s := t.launched()
	return fromBits[T](s.exchange(atShuffleUp, bitsOf(v), sourceLane(by, s.lane-by)))
}

// ShuffleXor returns the v of the thread whose lane is the caller's with the bits of mask flipped. It returns the
// caller's own v if mask is not from 0 to 31. Otherwise it is like [Shuffle].
func ShuffleXor[T Number](t *Thread, v T, mask int) T {
	s := t.launched()
	return fromBits[T](s.exchange(atShuffleXor, bitsOf(v), sourceLane(mask, s.lane^mask)))
}

// Ballot returns the p of each thread of the caller's warp, with that of lane 0 in the lowest bit. The bit of a lane
// that has ended, or that lies past the end of the block, is 0. [Shuffle] gives the rules of warp functions.
func Ballot(t *Thread, p bool) uint32 {
	s := t.launched()
	var vote uint64
	if p {
		vote = 1 << s.lane
	}
	return uint32(s.exchange(atBallot, vote, ownLane))
}

// sourceLane returns lane if both it and the operand that led to it are in range.
func sourceLane(operand, lane int) int {
	if uint(operand) >= warpSize || uint(lane) >= warpSize {
		return ownLane
	}
	return lane
}

// exchange is a thread's side of a warp function.
//
//go:norace
func (s *threadState) exchange(at call, value uint64, source int) uint64 {
	s.value, s.source = value, source
	s.wait(at)
	if s.stuck {
		panic("deadlock: this warp function waits for threads of its warp that wait in another call; " +
			"all threads of a warp that have not ended must make the same call")
	}
	return s.result
}

// A warp has at most 32 threads, by lane.
type warp []threadState

// runToBarrier gives the threads turns until each has ended or waits in Sync, and reports whether any waits.
func (w warp) runToBarrier() bool {
	for lane := range w {
		if w[lane].waitsAt != atEnd {
			w[lane].coroutine.resume()
		}
	}
	for w.completeCalls() {
		for lane := range w {
			if w[lane].waitsAt.isWarpFunction() {
				w[lane].coroutine.resume()
			}
		}
	}
	for lane := range w {
		if w[lane].waitsAt == atSync {
			return true
		}
	}
	return false
}

// completeCalls sets the results of the threads that wait in a warp function, and reports whether there are any. No
// thread of the warp can go on by itself now, so those that wait in different calls would wait forever.
func (w warp) completeCalls() bool {
	var calls, votes uint64 // calls has a bit for each call in which a thread waits
	for lane := range w {
		if s := &w[lane]; s.waitsAt != atEnd {
			calls |= 1 << s.waitsAt
			votes |= s.value
		}
	}
	if calls&^(1<<atSync) == 0 {
		return false
	}
	for lane := range w {
		switch s := &w[lane]; {
		case !s.waitsAt.isWarpFunction():
		case calls != 1<<s.waitsAt:
			s.stuck = true
		case s.waitsAt == atBallot:
			s.result = votes
		case s.source == ownLane || s.source >= len(w):
			s.result = s.value
		default:
			s.result = w[s.source].value
		}
	}
	return true
}
