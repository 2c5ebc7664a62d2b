package ir

import (
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/gokernel"
)

// The most memory that a thread may have on a GPU.
const mostLocalBytes = 256 << 10

// Verify returns an [Error] for the first thing that an optimised kernel cannot do with the meaning that it has in Go.
func (p *Pointers) Verify() error {
	var shared, local int64
	for v := range p.f.Values {
		var err *Error
		switch {
		case v.Op == Call, v.Op == Closure:
			err = &Error{Problem: "a kernel cannot choose a function at run time",
				Remedy: "call each function by its name, in an if or a switch"}
		case (v.does(Reads) || v.does(Updates)) && p.mayBeThreadsOwn(v.Args[0]):
			err = &Error{Problem: "this atomic operation is on a variable that only one thread has",
				Remedy: "point at an element of a slice or of gpu.Shared, and not at a local variable or a field of the kernel"}
		case v.Op == Convert && v.Args[0].Type == Pointer && !p.isInSharedSlice(v.Args[0]):
			err = &Error{Problem: "PtrTo needs shared memory", Remedy: "point at an element of a slice"}
		case v.Op == Declare && v.Local.Shared:
			shared += 8 * v.Local.Words()
			err = checkShared(v, shared, p.f.Blocks[0])
		case v.Op == Declare:
			local += v.Local.Bytes
			err = p.checkLocal(v, local)
		}
		if err != nil {
			err.Site = v.Site
			return err
		}
	}
	return nil
}

func (p *Pointers) mayBeThreadsOwn(address *Value) bool {
	return slices.ContainsFunc(p.roots[address], func(r root) bool { return r.kind == inStruct || (r.kind == inLocal && !r.local.Shared) })
}

func (p *Pointers) isInSharedSlice(address *Value) bool {
	return !slices.ContainsFunc(p.roots[address], func(r root) bool { return r.kind != ofField && r.kind != anywhere })
}

func checkShared(declare *Value, total int64, entry *Block) *Error {
	switch {
	case declare.Block != entry:
		return &Error{Problem: "every thread must call gpu.Shared, and only once", Remedy: "call it at the top of Run, before any if or loop"}
	case total > gokernel.MostSharedBytes:
		return &Error{Problem: fmt.Sprintf("gpu.Shared would take %d bytes in all, and a thread block has %d", total, gokernel.MostSharedBytes),
			Remedy: "work on smaller tiles"}
	}
	return nil
}

func (p *Pointers) checkLocal(declare *Value, total int64) *Error {
	switch {
	case total > mostLocalBytes:
		return &Error{Problem: fmt.Sprintf("a thread's arrays and their copies would take %d bytes, and may have %d", total, mostLocalBytes),
			Remedy: "pass large arrays by pointer, or keep them in a slice of the kernel"}
	case p.outlivesIteration(declare):
		return &Error{Problem: fmt.Sprintf("a pointer to %s outlives its turn of the loop, which would need an allocation", declare.Local.Name),
			Remedy: "declare the variable before the loop, or keep its value and not a pointer"}
	}
	return nil
}

// outlivesIteration reports whether an earlier instance of a Local may still be used when it is declared again. In Go the
// two are different variables, and here they have the same memory.
func (p *Pointers) outlivesIteration(declare *Value) (outlives bool) {
	memory := root{kind: inLocal, local: declare.Local}
	for v := range p.f.Values {
		if (v.Op == Phi || v.Op == Load || v.Op == Select) && p.mayPointInto(v, memory) {
			outlives = outlives || p.isUsedAfter(declare, v)
		}
		if slices.Contains(p.stored(v), memory) {
			for _, holder := range p.roots[v.Args[0]] {
				after(v, p.f.declarationOf(holder.local), func(next *Value) {
					outlives = outlives || (next == declare && p.isReadAfter(declare, holder))
				})
			}
		}
	}
	return outlives
}

// isReadAfter reports whether a Local can be read after declare without having been declared anew itself.
func (p *Pointers) isReadAfter(declare *Value, holder root) (read bool) {
	after(declare, p.f.declarationOf(holder.local), func(v *Value) {
		address := v.readAddress()
		read = read || (address != nil && p.mayPointInto(address, holder))
	})
	return read
}

// isUsedAfter reports whether a pointer, or one made from it, can be used after declare without having been computed anew.
func (p *Pointers) isUsedAfter(declare, pointer *Value) (used bool) {
	after(declare, pointer, func(v *Value) {
		for _, a := range v.Args {
			for a != pointer && (a.Op == Offset || a.Op == Element || a.Op == Within) {
				a = a.Args[0]
			}
			used = used || a == pointer
		}
	})
	return used
}

func (f *Func) declarationOf(local *Local) *Value {
	for v := range f.Values {
		if v.Op == Declare && v.Local == local {
			return v
		}
	}
	return nil
}
