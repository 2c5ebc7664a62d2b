package main

import (
	"embed"
	"math"
	"sync/atomic"

	"github.com/unimem/unimem/gpu"
)

//go:embed kernel.go
var sources embed.FS

func init() { gpu.Register(sources) }

const (
	damping = 0.85
	// tolerance is the relative change below which a rank has settled. It leaves nine decimals exact.
	tolerance = 1e-12
)

// iterate is a kernel that takes one step of PageRank, from rank to next.
type iterate struct {
	first  []int     // the links into node i are those from first[i] up to first[i+1]
	from   []int32   // the node that each link leaves
	shares []float64 // the part of that node's rank that each link passes on

	rank, next []float64

	step              int32
	lastStepThatMoved *int32 // set to step if some rank has not settled
}

// At adds up a node's in-links in a fixed order, so every run gives the same bits.
func (k iterate) At(node int) {
	var inflow float64
	for link := k.first[node]; link < k.first[node+1]; link++ {
		inflow += k.rank[k.from[link]] * k.shares[link]
	}
	next := 1 + damping*inflow
	k.next[node] = next
	if math.Abs(next-k.rank[node]) > tolerance*next {
		atomic.StoreInt32(k.lastStepThatMoved, k.step)
	}
}
