package ir

import "slices"

// readFieldsInPlace looks for a Local that only ever holds a copy of a part of the kernel's struct, such as an array that
// is indexed at run time. Each thread would have to make that copy, so the kernel reads the struct instead. It reports
// whether it has found one.
func (f *Func) readFieldsInPlace() bool {
	if f.anyValue(func(v *Value) bool { return v.Op == Call }) { // which may write anything
		return false
	}
	pointers := f.TracePointers(nil)
	distances := map[*Local]int64{} // from a byte of the Local to its original
	others := map[*Local]bool{}
	for v := range f.Values {
		if v.comparesAddresses() {
			// Two copies have different addresses, which the program would see.
			for _, r := range slices.Concat(pointers.roots[v.Args[0]], pointers.roots[v.Args[1]]) {
				others[r.local] = true
			}
		}
		if !v.writes() {
			continue
		}
		distance, isCopy := distanceToOriginal(v)
		for _, r := range pointers.roots[v.Args[0]] {
			earlier, seen := distances[r.local]
			distances[r.local] = distance
			others[r.local] = others[r.local] || !isCopy || (seen && earlier != distance)
		}
	}
	found := false
	isTable := func(v *Value) bool {
		_, written := distances[v.Local]
		return v.Op == Variable && written && !others[v.Local] && !v.Local.Shared
	}
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool { return v.writes() && isTable(placeOf(v.Args[0]).base) })
	}
	entry := f.Blocks[0]
	fields := f.newValue(entry, Fields, Pointer, Detail{})
	for v := range f.Values {
		if isTable(v) {
			v.Op, v.Args, v.Detail, found = Offset, []*Value{fields}, Detail{Int: distances[v.Local]}, true
		}
	}
	if found {
		entry.Values = slices.Insert(entry.Values, 0, fields)
	}
	return found
}

// distanceToOriginal reports whether a write copies from a fixed place in the kernel's struct to one in a Local.
func distanceToOriginal(write *Value) (distance int64, ok bool) {
	var from place
	switch {
	case write.Op == Copy && write.Args[2].Op == Const:
		from = placeOf(write.Args[1])
	case write.Op == Store && write.Args[1].Op == Load:
		from = placeOf(write.Args[1].Args[0])
	default:
		return 0, false
	}
	to := placeOf(write.Args[0])
	return from.offset - to.offset, from.base.Op == Fields && to.base.Op == Variable
}

// KeepsStructInMemory reports whether the kernel uses its struct in any other way than by loading from fixed places.
func (f *Func) KeepsStructInMemory() bool {
	return f.anyValue(func(v *Value) bool {
		return v.Op != Load && v.Op != Offset && v.Op != Within &&
			slices.ContainsFunc(v.Args, func(a *Value) bool { return placeOf(a).base.Op == Fields })
	})
}
