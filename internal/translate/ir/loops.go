package ir

import "slices"

// A loop is entered only at its header, and from only one block, its preheader, which has no other successor.
type loop struct {
	header, preheader *Block
	latches           []*Block // from which it goes back to the header
	blocks            []*Block // in the order of the Func
	has               map[*Block]bool
}

// innerLoops returns the loops that hold no other.
func (f *Func) innerLoops() (loops []*loop) {
	for _, header := range slices.Clone(f.Blocks) {
		if !isHeader(header) {
			continue
		}
		l := newLoop(header)
		l.blocks = slices.DeleteFunc(slices.Clone(f.Blocks), func(b *Block) bool { return !l.has[b] })
		if len(header.Preds) == len(l.latches)+1 && !slices.ContainsFunc(l.blocks[1:], isHeader) {
			loops = append(loops, l)
		}
	}
	for _, l := range loops {
		f.addPreheader(l)
	}
	f.order()
	return loops
}

func newLoop(header *Block) *loop {
	l := &loop{header: header, has: map[*Block]bool{header: true}}
	var add func(*Block)
	add = func(b *Block) {
		if !l.has[b] {
			l.has[b] = true
			for _, p := range b.Preds {
				add(p)
			}
		}
	}
	for _, p := range header.Preds {
		if header.dominates(p) {
			l.latches = append(l.latches, p)
			add(p)
		}
	}
	return l
}

func (f *Func) addPreheader(l *loop) {
	i := slices.IndexFunc(l.header.Preds, func(p *Block) bool { return !l.has[p] })
	outside := l.header.Preds[i]
	l.preheader = f.NewBlock()
	l.preheader.Preds, l.preheader.Succs = []*Block{outside}, []*Block{l.header}
	outside.Succs[slices.Index(outside.Succs, l.header)] = l.preheader
	l.header.Preds[i] = l.preheader
}

func (l *loop) isInvariant(v *Value) bool { return !l.has[v.Block] }

func (l *loop) anyValue(is func(*Value) bool) bool {
	return slices.ContainsFunc(l.blocks, func(b *Block) bool { return slices.ContainsFunc(b.Values, is) })
}

// hoistInvariants moves to the preheader what is the same in each turn. Anything that can fail moves only from the start of
// the header, which would run at once anyway. So a loop's limit can be an element of a slice.
func (l *loop) hoistInvariants() {
	memoryIsStill := !l.anyValue(func(v *Value) bool { return v.hasEffect() && v.Op != Check && v.Op != Declare })
	for _, b := range l.blocks {
		comesFirst := b == l.header
		b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool {
			mayMove := v.CannotFail() || (comesFirst && (v.IsPure() || v.Op == Check || (v.Op == Load && memoryIsStill)))
			if !mayMove || slices.ContainsFunc(v.Args, func(a *Value) bool { return !l.isInvariant(a) }) {
				comesFirst = comesFirst && !v.hasEffect()
				return false
			}
			v.Block = l.preheader
			l.preheader.Values = append(l.preheader.Values, v)
			return true
		})
	}
}

// A counter is a phi of a loop's header that rises by the same step in each turn, for as long as it passes a test.
type counter struct {
	phi, first, step *Value
	test             *Value // a Less or a LessEqual, whose second argument is the limit
	testsNext        bool   // the first argument is the next turn's value
	passed           *Block // runs only when this turn's test has passed; nil if there is no such block
}

func (l *loop) findCounter() (c counter, ok bool) {
	for _, b := range l.blocks {
		test := b.Cond
		if test == nil || (test.Op != Less && test.Op != LessEqual) || !l.has[b.Succs[0]] || l.has[b.Succs[1]] {
			continue
		}
		if !l.isInvariant(test.Args[1]) || slices.ContainsFunc(l.latches, func(latch *Block) bool { return !b.dominates(latch) }) {
			continue
		}
		for _, phi := range l.header.Phis() {
			first, next := l.firstAndNext(phi)
			if next == nil || (test.Args[0] != phi && test.Args[0] != next) {
				continue
			}
			c = counter{phi: phi, first: first, step: next.Args[1], test: test, testsNext: test.Args[0] == next}
			if len(b.Succs[0].Preds) == 1 {
				c.passed = b.Succs[0]
			}
			return c, true
		}
	}
	return c, false
}

// firstAndNext returns a nil next unless each turn adds the same to an integer phi.
func (l *loop) firstAndNext(phi *Value) (first, next *Value) {
	for i, a := range phi.Args {
		switch {
		case l.header.Preds[i] == l.preheader:
			first = a
		case next != nil && a != next:
			return nil, nil
		default:
			next = a
		}
	}
	if !phi.Type.IsInteger() || next.Op != Add || next.Args[0] != phi || !l.isInvariant(next.Args[1]) {
		return nil, nil
	}
	return first, next
}

// IsShort reports whether a kernel has few values, and no loop.
func (f *Func) IsShort() bool {
	const mostValues = 256
	values := 0
	for _, b := range f.Blocks {
		values += len(b.Values)
	}
	return values <= mostValues && !slices.ContainsFunc(f.Blocks, isHeader)
}

func isHeader(b *Block) bool { return slices.ContainsFunc(b.Preds, b.dominates) }
