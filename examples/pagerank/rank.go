package main

import (
	"cmp"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

// pageRank returns each node's score, in a shared slice. The scores add up to 1.
func pageRank(rt *unimem.Runtime, g *graph) ([]float64, error) {
	links, n := g.sortedLinks(), len(g.names)
	first, err1 := unimem.Make[int](rt, n+1)
	from, err2 := unimem.Make[int32](rt, len(links))
	shares, err3 := unimem.Make[float64](rt, len(links))
	rank, err4 := unimem.Make[float64](rt, n)
	next, err5 := unimem.Make[float64](rt, n)
	lastStepThatMoved, err6 := unimem.Make[int32](rt, 1)
	if err := cmp.Or(err1, err2, err3, err4, err5, err6); err != nil {
		return nil, err
	}

	outWeight := make([]float64, n)
	for _, l := range links {
		outWeight[l.from] += l.weight
	}

	// The host builds the graph with ordinary Go. The kernel only reads it, so it is uploaded once.
	for i, l := range links {
		from[i] = l.from
		shares[i] = l.weight / outWeight[l.from]
		first[l.to+1]++
	}
	for i := range n {
		first[i+1] += first[i]
	}

	// Reading lastStepThatMoved waits for the kernel and fetches one page. The ranks stay on the device.
	for step := int32(1); lastStepThatMoved[0] == step-1; step++ {
		err := gpu.For(rt, n, iterate{
			first: first, from: from, shares: shares, rank: rank, next: next,
			step: step, lastStepThatMoved: &lastStepThatMoved[0],
		})
		if err != nil {
			return nil, err
		}
		rank, next = next, rank
	}

	// The kernel lets the rank of nodes without out-links drain away. Spreading it evenly would add the
	// same amount to every node, as the random jump does, and that only scales the result: so scale it.
	var total float64
	for _, r := range rank {
		total += r
	}
	for i := range rank {
		rank[i] /= total
	}
	return rank, cmp.Or(unimem.Free(first), unimem.Free(from), unimem.Free(shares), unimem.Free(next), unimem.Free(lastStepThatMoved))
}
