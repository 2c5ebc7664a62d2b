package main

import (
	"embed"

	"github.com/unimem/unimem/gpu"
)

//go:embed kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }

// A row is one of the file's. The host numbers the groups, since kernels have no strings.
type row struct{ group, cents int64 }

// A group is one row of the result.
type group struct{ number, rows, cents int64 }

// atLeast is the filter.
type atLeast struct{ cents int64 }

func (f atLeast) Keep(r row) bool { return r.cents >= f.cents }

// split turns rows into columns.
type split struct {
	rows          []row
	groups, cents []int64
}

func (k split) At(i int) { k.groups[i], k.cents[i] = k.rows[i].group, k.rows[i].cents }

// total finds a group's total as the difference of two running sums, over rows that are sorted by group.
type total struct {
	counts, starts []uint32 // of each group's rows
	running        []int64  // of the cents, up to and with each row
	groups         []group
	order          []int64 // ascends as the totals descend
}

func (k total) At(i int) {
	start, count := int(k.starts[i]), int(k.counts[i])
	cents := k.before(start+count) - k.before(start)
	k.groups[i], k.order[i] = group{int64(i), int64(count), cents}, -cents
}

func (k total) before(row int) int64 {
	if row == 0 {
		return 0
	}
	return k.running[row-1]
}
