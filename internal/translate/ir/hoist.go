package ir

// A FastLoop is a loop some of whose checks can be decided before it starts. The kernel has the loop twice, and takes the
// copy without those checks if Guard is true. So a panic still happens at the right moment, in the other copy.
type FastLoop struct {
	Preheader *Block   // computes Guard, and then enters the loop
	Blocks    []*Block // the header comes first
	Guard     *Value
	Needless  map[*Value]bool // the checks that cannot fail if Guard is true
	// DefersChecks is set if the fast copy need not stop at its other checks, such as those of x[index[j]]. It only skips
	// the loads that follow a failed one in the same turn. If any has failed when it ends, the other copy starts afresh.
	// A GPU can then overlap the loads of several turns.
	DefersChecks bool
}

// HoistChecks comes after all that changes the blocks of a kernel.
func (f *Func) HoistChecks() (fast []FastLoop) {
	for _, l := range f.innerLoops() {
		// Threads that took different copies would wait at different barriers.
		if !l.anyValue(func(v *Value) bool { return v.Op == Check }) || l.anyValue(func(v *Value) bool { return v.does(Cooperates) }) {
			continue
		}
		l.hoistInvariants()
		g := guard{Builder: Builder{Func: f, Block: l.preheader}, loop: l, distances: map[bool]*Value{}}
		g.holds = g.Const(Bool, 1)
		g.counter, g.counts = l.findCounter()
		needless, others := map[*Value]bool{}, false
		for _, b := range l.blocks {
			for _, v := range b.Values {
				if v.Op == Check && g.cover(v) {
					needless[v] = true
				} else if v.Op == Check {
					others = true
				}
			}
		}
		// A guard that has a distance also makes sure that the loop ends.
		defers := others && len(g.distances) > 0 && !l.anyValue(func(v *Value) bool { return !needless[v] && preventsRepeating(v) })
		if len(needless) > 0 {
			fast = append(fast, FastLoop{l.preheader, l.blocks, g.holds, needless, defers})
		}
	}
	return fast
}

// preventsRepeating reports whether v could do harm in a loop that goes on with wrong numbers, and then runs again.
func preventsRepeating(v *Value) bool {
	switch v.Op {
	case Check: // a slice that is cut wrongly has a length that the next turn's checks would trust
		cond := v.Args[0]
		return cond.Op == LessEqual && cond.Args[0].Type == U64
	case Div, Rem:
		return v.Type.IsInteger() && (v.Args[1].Op != Const || v.Args[1].Is(0))
	case Phi, Convert:
		return v.Type == Pointer
	}
	return v.hasEffect()
}

// A guard collects conditions before a loop. Its arithmetic is in I64, and cannot overflow where it matters: slopes and
// distances are below smallLimit, and the values at a loop's start below largeLimit.
type guard struct {
	Builder
	loop      *loop
	counter   counter
	counts    bool // the loop has a counter
	holds     *Value
	distances map[bool]*Value // by whether a check follows the counter's test
}

const (
	smallLimit = 1 << 30
	largeLimit = 1 << 61
)

func (g *guard) require(cond *Value) { g.holds = g.Op(And, g.holds, cond) }

// requireRange requires that lo <= x < hi.
func (g *guard) requireRange(x *Value, lo, hi int64) {
	g.require(g.CompareUnsigned(Less, g.Op(Sub, x, g.Int(lo)), g.Int(hi-lo)))
}

// rangeOf returns bounds within which a value means the same in its own type as in I64.
func rangeOf(t Type) (lo, hi int64) {
	bits := 8 * t.Bytes()
	switch {
	case t == I64:
		return -largeLimit, largeLimit
	case t == U64:
		return 0, largeLimit
	case t.IsSigned():
		return -1 << (bits - 1), 1 << (bits - 1)
	}
	return 0, 1 << bits
}

// cover adds what makes a check needless, and reports whether it can.
func (g *guard) cover(check *Value) bool {
	cond := check.Args[0]
	if g.loop.isInvariant(cond) {
		// A check that always fails is a panic in a branch of the loop, which need not be taken.
		if cond.Op != Const && g.runsInEachTurn(check) {
			g.require(cond)
			return true
		}
		return false
	}
	if !g.counts || (cond.Op != Less && cond.Op != LessEqual) || cond.Args[0].Type != U64 {
		return false
	}
	if !g.isLinear(cond.Args[0], mostDepth) || !g.isLinear(cond.Args[1], mostDepth) {
		return false
	}
	// Requiring more than the loop needs would always choose the slow copy, as for the x[j-1] under an "if j > 0".
	followsTest := g.counter.passed != nil && g.counter.passed.dominates(check.Block)
	if (!followsTest && !g.counter.testsNext) || !g.runsInEachTurn(check) {
		return false
	}
	// What holds between two lines at both ends holds in between.
	distance := g.distance(followsTest)
	x, y := g.exactLine(cond.Args[0], distance), g.exactLine(cond.Args[1], distance)
	g.require(g.Compare(cond.Op, x.first, y.first))
	g.require(g.Compare(cond.Op, g.last(x, distance), g.last(y, distance)))
	return true
}

func (g *guard) runsInEachTurn(v *Value) bool {
	for _, latch := range g.loop.latches {
		if !v.Block.dominates(latch) {
			return false
		}
	}
	return true
}

// distance returns how far the counter may have risen at a check, and requires that it never wraps around.
func (g *guard) distance(followsTest bool) *Value {
	if known := g.distances[followsTest]; known != nil {
		return known
	}
	c := g.counter
	first, step, top := g.Convert(c.first, I64), g.Convert(c.step, I64), g.Convert(c.test.Args[1], I64)
	lo, hi := rangeOf(c.phi.Type)
	g.requireRange(step, 1, smallLimit)
	g.requireRange(first, lo, hi)
	g.requireRange(top, lo, hi)
	if c.test.Op == Less {
		top = g.Op(Sub, top, g.Int(1))
	}
	g.requireRange(g.Op(Add, top, step), lo, hi)
	if c.testsNext && followsTest {
		top = g.Op(Sub, top, step)
	}
	distance := g.Op(Sub, top, first)
	g.requireRange(distance, 0, smallLimit)
	if step.Op == Const && step.Int > 1 {
		distance = g.Op(Sub, distance, g.Op(Rem, distance, step))
	}
	g.distances[followsTest] = distance
	return distance
}

// An index may use one value many times, as a hash does. So the work on it can double with each level.
const mostDepth = 12

// isLinear reports whether an integer is a line: what it is in the first turn, plus a multiple of how far the counter has risen.
func (g *guard) isLinear(v *Value, depth int) bool {
	switch {
	case !v.Type.IsInteger():
		return false
	case v == g.counter.phi || g.loop.isInvariant(v):
		return true
	case depth == 0:
		return false
	case v.Op == Convert || v.Op == Neg:
		return g.isLinear(v.Args[0], depth-1)
	case v.Op == Shl:
		return v.Args[1].Op == Const && g.isLinear(v.Args[0], depth-1)
	case v.Op == Mul && !g.loop.isInvariant(v.Args[0]) && !g.loop.isInvariant(v.Args[1]):
		return false
	}
	return (v.Op == Add || v.Op == Sub || v.Op == Mul) && g.isLinear(v.Args[0], depth-1) && g.isLinear(v.Args[1], depth-1)
}

type line struct{ first, slope *Value }

func (g *guard) last(l line, distance *Value) *Value {
	return g.Op(Add, l.first, g.Op(Mul, l.slope, distance))
}

// line agrees with v in as many low bits as v's type has.
func (g *guard) line(v, distance *Value) line {
	switch {
	case v == g.counter.phi:
		return line{g.Convert(g.counter.first, I64), g.Int(1)}
	case g.loop.isInvariant(v):
		return line{g.Convert(v, I64), g.Int(0)}
	case v.Op == Convert && v.Type.Bytes() > v.Args[0].Type.Bytes():
		return g.exactLine(v.Args[0], distance)
	}
	x := g.line(v.Args[0], distance)
	switch v.Op {
	case Convert:
		return x
	case Neg:
		return line{g.Op(Neg, x.first), g.Op(Neg, x.slope)}
	case Shl:
		count := g.Int(v.Args[1].Int)
		return line{g.Op(Shl, x.first, count), g.Op(Shl, x.slope, count)}
	}
	y := g.line(v.Args[1], distance)
	if v.Op == Mul { // one of the slopes is 0
		return line{g.Op(Mul, x.first, y.first), g.Op(Add, g.Op(Mul, x.first, y.slope), g.Op(Mul, x.slope, y.first))}
	}
	return line{g.Op(v.Op, x.first, y.first), g.Op(v.Op, x.slope, y.slope)}
}

// exactLine requires that the line stays within v's type, so that it equals v.
func (g *guard) exactLine(v, distance *Value) line {
	l := g.line(v, distance)
	lo, hi := rangeOf(v.Type)
	g.requireRange(l.slope, -smallLimit, smallLimit)
	g.requireRange(l.first, lo, hi)
	g.requireRange(g.last(l, distance), lo, hi)
	return l
}
