package ir

import "slices"

// A root is memory that a pointer may point into.
type root struct {
	kind   rootKind
	local  *Local // inLocal
	offset int64  // ofField: where the kernel's struct has the pointer
}

type rootKind uint8

const (
	inLocal rootKind = iota
	inStruct
	inText
	ofField
	anywhere // in shared memory, through a Ptr
)

// Pointers says what each pointer of a kernel may point into, whatever the path.
type Pointers struct {
	f        *Func
	roots    map[*Value][]root
	contents map[root][]root // of the pointers that are kept in memory. Only a Local and the struct have any
	changed  bool
}

// TracePointers takes the offsets of the pointers within the kernel's struct.
func (f *Func) TracePointers(fields []int64) *Pointers {
	p := &Pointers{f: f, roots: map[*Value][]root{}, contents: map[root][]root{}, changed: true}
	for _, offset := range fields {
		include(p, p.contents, root{kind: inStruct}, root{kind: ofField, offset: offset})
	}
	for p.changed {
		p.changed = false
		for v := range f.Values {
			p.trace(v)
		}
	}
	return p
}

func include[K comparable](p *Pointers, sets map[K][]root, key K, roots ...root) {
	for _, r := range roots {
		if !slices.Contains(sets[key], r) {
			sets[key], p.changed = append(sets[key], r), true
		}
	}
}

func (p *Pointers) trace(v *Value) {
	switch {
	case v.Op == Store || v.Op == Copy:
		for _, holder := range p.roots[v.Args[0]] {
			if holder.kind == inLocal && !holder.local.Shared {
				include(p, p.contents, holder, p.stored(v)...)
			}
		}
	case v.Type != Pointer:
	case v.Op == Variable:
		include(p, p.roots, v, root{kind: inLocal, local: v.Local})
	case v.Op == Fields:
		include(p, p.roots, v, root{kind: inStruct})
	case v.Op == Text:
		include(p, p.roots, v, root{kind: inText})
	case v.Op == Convert:
		include(p, p.roots, v, root{kind: anywhere})
	case v.loadsField():
		include(p, p.roots, v, root{kind: ofField, offset: placeOf(v.Args[0]).offset})
	case v.Op == Load:
		include(p, p.roots, v, p.contentsAt(v.Args[0])...)
	default:
		for _, a := range v.Args {
			include(p, p.roots, v, p.roots[a]...)
		}
	}
}

// stored returns what the pointers that a store or a copy writes may point into.
func (p *Pointers) stored(v *Value) []root {
	switch {
	case v.Op == Store:
		return p.roots[v.Args[1]]
	case v.Op == Copy && v.Word == Pointer:
		return p.contentsAt(v.Args[1])
	}
	return nil
}

func (p *Pointers) contentsAt(address *Value) (all []root) {
	for _, holder := range p.roots[address] {
		all = append(all, p.contents[holder]...)
	}
	return all
}

// writes reports whether v writes at its first argument.
func (v *Value) writes() bool {
	return v.Op == Store || v.Op == Copy || v.Op == Clear || v.does(Updates)
}

// comparesAddresses is false for a comparison with nil.
func (v *Value) comparesAddresses() bool {
	return v.Op == Equal && v.Args[0].Type == Pointer && !v.Args[0].Is(0) && !v.Args[1].Is(0)
}

// readAddress returns where v reads, or nil.
func (v *Value) readAddress() *Value {
	switch {
	case v.Op == Load || v.does(Reads) || v.does(Updates):
		return v.Args[0]
	case v.Op == Copy:
		return v.Args[1]
	}
	return nil
}

// FollowsStoredPointers reports whether the kernel turns a Ptr into a pointer, or the reverse.
func (f *Func) FollowsStoredPointers() bool {
	return f.MakesStoredPointers() || f.anyValue(func(v *Value) bool { return v.Op == Convert && v.Type == Pointer })
}

// MakesStoredPointers reports whether the kernel turns a pointer into a Ptr.
func (f *Func) MakesStoredPointers() bool {
	return f.anyValue(func(v *Value) bool { return v.Op == Convert && v.Args[0].Type == Pointer })
}

// WritesThroughStored reports whether the kernel may write to the target of a Ptr.
func (p *Pointers) WritesThroughStored() bool {
	return p.f.anyValue(func(v *Value) bool { return v.writes() && p.mayPointInto(v.Args[0], root{kind: anywhere}) })
}

// ObservesAtomics reports whether the kernel uses the result of an atomic operation that orders memory. If it does not, no
// thread can tell in what order another has written.
func (f *Func) ObservesAtomics() bool {
	isOrdered := func(v *Value) bool { return v != nil && v.Op == Intrinsic && v.Builtin.Ordered }
	return f.anyValue(func(v *Value) bool { return slices.ContainsFunc(v.Args, isOrdered) }) ||
		slices.ContainsFunc(f.Blocks, func(b *Block) bool { return isOrdered(b.Cond) })
}
