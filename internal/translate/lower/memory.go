package lower

import (
	"go/types"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

// needNotNil comes before each use of a pointer.
func (l *lowerer) needNotNil(p *ir.Value) *ir.Value {
	isNil := l.Compare(ir.Equal, p, l.Const(p.Type, 0))
	l.Check(l.Op(ir.Not, isNil), "invalid memory address or nil pointer dereference")
	return p
}

// part returns the address of a field, or of any other part at a fixed offset.
func (l *lowerer) part(p *ir.Value, offset int64, t types.Type) *ir.Value {
	return l.Within(l.Offset(p, offset), sizeOf(t))
}

func (l *lowerer) element(p, index *ir.Value, t types.Type) *ir.Value {
	return l.Within(l.Element(p, index, sizeOf(t)), sizeOf(t))
}

// loadUnchanging loads from memory that stays the same while the value is in use, so large arrays need no copy.
func (l *lowerer) loadUnchanging(p *ir.Value, t types.Type) value {
	leaves := l.leavesOf(t)
	v := make(value, len(leaves))
	for i, leaf := range leaves {
		if leaf.large != nil {
			v[i] = l.part(p, leaf.offset, leaf.large)
		} else {
			v[i] = l.Load(l.Offset(p, leaf.offset), leaf.typ)
		}
	}
	return v
}

func (l *lowerer) load(p *ir.Value, t types.Type) value {
	v := l.loadUnchanging(p, t)
	for i, leaf := range l.leavesOf(t) {
		if leaf.large != nil {
			original := v[i]
			v[i] = l.newLocal("an array", leaf.large)
			l.copyElements(v[i], original, leaf.large, l.Int(1))
		}
	}
	return v
}

func (l *lowerer) store(p *ir.Value, t types.Type, v value) {
	for i, leaf := range l.leavesOf(t) {
		if leaf.large != nil {
			l.copyElements(l.part(p, leaf.offset, leaf.large), v[i], leaf.large, l.Int(1))
		} else {
			l.Store(l.Offset(p, leaf.offset), v[i])
		}
	}
}

func (l *lowerer) storeZero(p *ir.Value, t types.Type) {
	for _, leaf := range l.leavesOf(t) {
		if leaf.large != nil {
			l.clearElements(l.part(p, leaf.offset, leaf.large), leaf.large, l.Int(1))
		} else {
			l.Store(l.Offset(p, leaf.offset), l.Const(leaf.typ, 0))
		}
	}
}

func (l *lowerer) copyElements(to, from *ir.Value, t types.Type, n *ir.Value) {
	word, words := l.wordsOf(t, n)
	l.New(ir.Copy, ir.Void, ir.Detail{Word: word}, to, from, words)
}

func (l *lowerer) clearElements(p *ir.Value, t types.Type, n *ir.Value) {
	word, words := l.wordsOf(t, n)
	l.New(ir.Clear, ir.Void, ir.Detail{Word: word}, p, words)
}

// wordsOf divides n values into words as large as their alignment allows.
func (l *lowerer) wordsOf(t types.Type, n *ir.Value) (word ir.Type, words *ir.Value) {
	word = [...]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}[source.Sizes.Alignof(t)]
	if HasPointers(t) {
		word = ir.Pointer
	}
	return word, l.Op(ir.Mul, n, l.Int(sizeOf(t)/word.Bytes()))
}
