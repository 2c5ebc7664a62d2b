package main

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

const slabNodes = 1 << 17

// A tree is a binary search tree in shared memory. It does not balance itself.
type tree struct {
	rt    *unimem.Runtime
	root  unimem.Ptr[node]
	slabs [][]node // nodes never move, so the tree grows by whole allocations
	size  int
}

func (t *tree) set(key uint32, value int32) error {
	link := &t.root
	for n := link.Get(); n != nil; n = link.Get() {
		switch {
		case key < n.key:
			link = &n.left
		case key > n.key:
			link = &n.right
		default:
			n.value = value
			return nil
		}
	}
	n, err := t.newNode()
	if err != nil {
		return err
	}
	n.key, n.value = key, value
	*link = unimem.PtrTo(n)
	return nil
}

func (t *tree) newNode() (*node, error) {
	slab, i := t.size/slabNodes, t.size%slabNodes
	if i == 0 {
		nodes, err := unimem.Make[node](t.rt, slabNodes)
		if err != nil {
			return nil, err
		}
		t.slabs = append(t.slabs, nodes)
	}
	t.size++
	return &t.slabs[slab][i], nil
}

// lookUp sets values[i] to the value of keys[i], or to absent. Both are shared slices of one length.
func (t *tree) lookUp(values []int32, keys []uint32) error {
	// unimem cannot see where the pointers lead, so this launch counts as reading all shared memory.
	return gpu.For(t.rt, len(keys), find{t.root, keys, values})
}
