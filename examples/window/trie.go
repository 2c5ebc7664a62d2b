package main

import (
	"math/rand/v2"

	"github.com/unimem/unimem"
)

// A node takes 12 bytes. With Ptr it would take 24.
type node struct {
	left, right unimem.Ptr32[node]
	value       uint32
}

// A trie is a binary tree in a window. Each bit of a route, from the lowest, says which link to take.
type trie struct {
	window *unimem.Window
	nodes  []node
	root   unimem.Ptr32[node]
}

// newTrie hangs each node where a random route leaves the tree.
func newTrie(rt *unimem.Runtime, window *unimem.Window, size int, random *rand.Rand) (*trie, error) {
	nodes, err := unimem.Make[node](rt, size, unimem.InWindow(window), unimem.Name("nodes"))
	if err != nil {
		return nil, err
	}
	t := &trie{window: window, nodes: nodes}
	for i := range nodes {
		nodes[i].value = random.Uint32N(1000)
		end, _ := t.walk(random.Uint32())
		if *end, err = unimem.Ptr32To(window, &nodes[i]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// walk returns the nil link at which a route ends, and the sum of the values on the way.
func (t *trie) walk(route uint32) (end *unimem.Ptr32[node], sum uint32) {
	end = &t.root
	for at := end.Get(t.window); at != nil; at, route = end.Get(t.window), route>>1 {
		sum, end = sum+at.value, &at.left
		if route&1 != 0 {
			end = &at.right
		}
	}
	return end, sum
}
