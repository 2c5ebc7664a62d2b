package ir

import "slices"

// A place is where a pointer points, relative to the value that it is made from by constant steps.
type place struct {
	base   *Value
	offset int64
	reach  span // what can be reached from the pointer, if isBounded
	// isBounded is false if no Within stands between the base and the pointer.
	isBounded bool
}

// A span is the bytes from lo up to hi.
type span struct{ lo, hi int64 }

func (s span) overlaps(other span) bool { return s.lo < other.hi && other.lo < s.hi }

func placeOf(p *Value) place {
	if p.Op != Offset && p.Op != Within {
		return place{base: p}
	}
	at := placeOf(p.Args[0])
	if p.Op == Offset {
		at.offset += p.Int
	} else {
		at.reach, at.isBounded = span{at.offset, at.offset + p.Int}, true
	}
	return at
}

// loadsField reports whether v loads from a fixed place in the kernel's struct.
func (v *Value) loadsField() bool { return v.Op == Load && placeOf(v.Args[0]).base.Op == Fields }

// A cell is one number or pointer within a Local.
type cell struct {
	local  *Local
	offset int64
	typ    Type
}

// cellOf returns what a load or a store accesses, if that is a fixed place in a thread's own Local.
func cellOf(v *Value) (c cell, ok bool) {
	if v.Op != Load && v.Op != Store {
		return c, false
	}
	at, t := placeOf(v.Args[0]), v.Type
	if v.Op == Store {
		t = v.Args[1].Type
	}
	return cell{at.base.Local, at.offset, t}, at.base.Op == Variable && !at.base.Local.Shared
}

// exposedBytes finds the parts of each Local that something other than a load or a store of a cell may reach.
func (f *Func) exposedBytes() map[*Local][]span {
	exposed := map[*Local][]span{}
	for v := range f.Values {
		for i, a := range v.Args {
			isAddress := i == 0 && (v.Op == Load || v.Op == Store || v.Op == Offset || v.Op == Within)
			if a.Type != Pointer || isAddress {
				continue
			}
			at := placeOf(a)
			if at.base.Op != Variable {
				continue
			}
			local := at.base.Local
			if !at.isBounded {
				at.reach = span{0, local.Bytes}
			}
			if !slices.Contains(exposed[local], at.reach) {
				exposed[local] = append(exposed[local], at.reach)
			}
		}
	}
	return exposed
}

// promote replaces the loads and stores of each cell that is not exposed, and reports whether there were any.
func (f *Func) promote() (promoted bool) {
	exposed := f.exposedBytes()
	p := promoter{f: f, atEnd: map[cellInBlock]*Value{}, atStart: map[cellInBlock]*Value{}, added: map[*Block][]*Value{}}
	var firstLoads []*Value // of a cell in a block, with no store before them
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool {
			c, ok := cellOf(v)
			if !ok || slices.ContainsFunc(exposed[c.local], span{c.offset, c.offset + c.typ.Bytes()}.overlaps) {
				return false
			}
			promoted = true
			if v.Op == Store {
				p.atEnd[cellInBlock{c, b}] = v.Args[1]
			} else if v.replacement = p.atEnd[cellInBlock{c, b}]; v.replacement == nil {
				firstLoads = append(firstLoads, v)
			}
			return true
		})
	}
	for _, load := range firstLoads {
		c, _ := cellOf(load)
		load.replacement = p.valueAtStart(c, load.Block)
	}
	for b, added := range p.added {
		b.Values = append(added, b.Values...)
	}
	f.applyReplacements()
	return promoted
}

type cellInBlock struct {
	cell
	block *Block
}

// A promoter finds what a cell holds by looking backwards, and adds a phi wherever paths join.
type promoter struct {
	f              *Func
	atEnd, atStart map[cellInBlock]*Value
	added          map[*Block][]*Value
}

func (p *promoter) valueAtEnd(c cell, b *Block) *Value {
	if v := p.atEnd[cellInBlock{c, b}]; v != nil {
		return v
	}
	return p.valueAtStart(c, b)
}

func (p *promoter) valueAtStart(c cell, b *Block) *Value {
	key := cellInBlock{c, b}
	if v := p.atStart[key]; v != nil {
		return v
	}
	if len(b.Preds) == 1 {
		p.atStart[key] = p.valueAtEnd(c, b.Preds[0])
		return p.atStart[key]
	}
	v := p.f.newValue(b, Phi, c.typ, Detail{})
	if len(b.Preds) == 0 {
		v.Op = Const
	}
	p.atStart[key] = v
	p.added[b] = append(p.added[b], v)
	for _, pred := range b.Preds {
		v.Args = append(v.Args, p.valueAtEnd(c, pred))
	}
	return v
}
