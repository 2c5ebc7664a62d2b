package godevice

// The table holds the blocks of all Heaps, which do not overlap. It is a treap: a binary search tree by address, which
// stays balanced because each block has a random priority that is no higher than its parent's.
//
// All of this file's functions need the lock.
var table *block

// blockFrom returns the first block that ends after addr, or nil.
//
//go:norace
func blockFrom(addr uintptr) (found *block) {
	for b := table; b != nil; {
		if b.span.End() > addr {
			found, b = b, b.left
		} else {
			b = b.right
		}
	}
	return found
}

// insert adds a new block. Any block that overlaps it has been collected, and makes way.
//
//go:norace
func insert(b *block) {
	for old := blockFrom(b.span.Addr); old != nil && old.span.Overlaps(b.span); old = blockFrom(b.span.Addr) {
		remove(old)
	}
	below, above := split(table, b.span.Addr)
	table = join(join(below, b), above)
}

// remove does nothing for a block that is not in the table.
//
//go:norace
func remove(b *block) {
	link := &table
	for *link != nil && *link != b {
		if b.span.Addr < (*link).span.Addr {
			link = &(*link).left
		} else {
			link = &(*link).right
		}
	}
	if *link == b {
		*link = join(b.left, b.right)
		b.left, b.right = nil, nil
	}
}

// split cuts a tree into the blocks that start before addr, and the others.
//
//go:norace
func split(tree *block, addr uintptr) (below, above *block) {
	if tree == nil {
		return nil, nil
	}
	if tree.span.Addr < addr {
		tree.right, above = split(tree.right, addr)
		return tree, above
	}
	below, tree.left = split(tree.left, addr)
	return below, tree
}

// join undoes split.
//
//go:norace
func join(below, above *block) *block {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below.right = join(below.right, above)
		return below
	}
	above.left = join(below, above.left)
	return above
}
