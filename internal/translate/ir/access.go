package ir

// A Use is what a kernel may do to the elements of a slice in its struct, or to the target of a pointer there.
type Use struct {
	Reads, Writes bool
	// OnlyAtIndex is set if each call of At touches just the element at its index, and only within the length.
	OnlyAtIndex bool
	// Fills is set if, besides, each call that does not panic writes all of that element.
	Fills bool
	// PastLength is set if the kernel can tell how far the slice's capacity goes.
	PastLength bool
}

// The capacity is the third word of a slice.
const capacityOffset = 16

// UseOf describes the field whose pointer is at an offset. data has a bit for each byte of an element that is no padding,
// or is 0 for an element of more than 64 bytes.
func (p *Pointers) UseOf(offset, elemBytes int64, data uint64) Use {
	field := root{kind: ofField, offset: offset}
	use := Use{OnlyAtIndex: true}
	written := map[*Block]uint64{}
	for v := range p.f.Values {
		use.PastLength = use.PastLength || p.mayLoadFromStruct(v, offset+capacityOffset)
		if address := v.readAddress(); address != nil && p.mayPointInto(address, field) {
			use.Reads = true
			use.OnlyAtIndex = use.OnlyAtIndex && staysInOwnElement(v, address, elemBytes)
		}
		// The address of a field that is read may move to a replica, and those that it is compared with must move along.
		if v.comparesAddresses() && (p.mayPointInto(v.Args[0], field) || p.mayPointInto(v.Args[1], field)) {
			use.Reads, use.OnlyAtIndex = true, false
		}
		if v.writes() && p.mayPointInto(v.Args[0], field) {
			use.Writes = true
			use.OnlyAtIndex = use.OnlyAtIndex && staysInOwnElement(v, v.Args[0], elemBytes)
			if at := placeOf(v.Args[0]); v.Op == Store && isOwnElement(at.base, elemBytes) {
				written[v.Block] |= (1<<v.Args[1].Type.Bytes() - 1) << uint64(at.offset)
			}
		}
	}
	use.OnlyAtIndex = use.OnlyAtIndex && !use.PastLength
	use.Fills = use.OnlyAtIndex && data != 0 && p.f.onEveryPath(written)&data == data
	return use
}

func (p *Pointers) mayPointInto(address *Value, memory root) bool {
	for _, r := range p.roots[address] {
		if r == memory {
			return true
		}
	}
	return false
}

// mayLoadFromStruct reports whether v may read the word at an offset of the kernel's struct.
func (p *Pointers) mayLoadFromStruct(v *Value, offset int64) bool {
	address := v.readAddress()
	if address == nil || !p.mayPointInto(address, root{kind: inStruct}) {
		return false
	}
	base, bytes, isKnown := bytesOf(v, address, func(*Value) bool { return false })
	return !isKnown || base.Op != Fields || bytes.overlaps(span{offset, offset + 1})
}

func isOwnElement(p *Value, elemBytes int64) bool {
	return p.Op == Element && p.Int == elemBytes && p.Args[0].loadsField() && p.Args[1].Op == Index
}

func staysInOwnElement(v, address *Value, elemBytes int64) bool {
	isOwn := func(p *Value) bool { return isOwnElement(p, elemBytes) }
	base, bytes, isKnown := bytesOf(v, address, isOwn)
	return isKnown && isOwn(base) && bytes.lo >= 0 && bytes.hi <= elemBytes
}

// bytesOf follows the address of an access back to a base, and bounds the access relative to that.
func bytesOf(v, address *Value, isBase func(*Value) bool) (base *Value, bytes span, isKnown bool) {
	switch v.Op {
	case Load:
		bytes, isKnown = span{0, v.Type.Bytes()}, true
	case Store:
		bytes, isKnown = span{0, v.Args[1].Type.Bytes()}, true
	}
	for base = address; !isBase(base); base = base.Args[0] {
		switch {
		case base.Op == Offset:
			bytes = span{bytes.lo + base.Int, bytes.hi + base.Int}
		case base.Op == Element:
			isKnown = false
		case base.Op != Within:
			return base, bytes, isKnown
		case !isKnown:
			bytes, isKnown = span{0, base.Int}, true
		}
	}
	return base, bytes, isKnown
}

// onEveryPath returns the bits that some block has on each path from the entry to an end that is no panic.
func (f *Func) onEveryPath(bits map[*Block]uint64) uint64 {
	lacking := map[*Block]uint64{} // on some path to the block's end
	var atEnds uint64
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks {
			var lacks uint64
			if len(b.Preds) == 0 {
				lacks = ^lacks
			}
			for _, pred := range b.Preds {
				lacks |= lacking[pred]
			}
			lacks &^= bits[b]
			changed = changed || lacks != lacking[b]
			lacking[b] = lacks
			if len(b.Succs) == 0 && !b.Panics() {
				atEnds |= lacks
			}
		}
	}
	return ^atEnds
}
