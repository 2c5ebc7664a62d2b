package main

import (
	"embed"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:embed kernel.go
var sources embed.FS

func init() { gpu.Register(sources) }

const absent = -1

type node struct {
	left, right unimem.Ptr[node]
	key         uint32
	value       int32
}

// find is a kernel that sets values[i] to the value of keys[i] in the tree under root, or to absent.
type find struct {
	root   unimem.Ptr[node]
	keys   []uint32
	values []int32
}

func (k find) At(i int) { k.values[i] = valueOf(k.root.Get(), k.keys[i]) }

func valueOf(n *node, key uint32) int32 {
	for n != nil {
		switch {
		case key < n.key:
			n = n.left.Get()
		case key > n.key:
			n = n.right.Get()
		default:
			return n.value
		}
	}
	return absent
}
