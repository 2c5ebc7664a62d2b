package main

import (
	"errors"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/parallel"
)

// summarize returns all groups, the largest total first. Equal totals keep the order of the file.
// The rows go to the device once, and only the groups come back. The slices last until rt is closed.
func summarize(rt *unimem.Runtime, t table, minCents int64) ([]group, error) {
	st := rt.Devices()[0].Stream()
	var err error
	all, kept := makeSlice[row](rt, len(t.rows), &err), makeSlice[row](rt, len(t.rows), &err)
	if err != nil {
		return nil, err
	}
	copy(all, t.rows)
	n, err := parallel.Filter(st, kept, all, atLeast{minCents})
	if err != nil {
		return nil, err
	}

	keys, cents, running := makeSlice[int64](rt, n, &err), makeSlice[int64](rt, n, &err), makeSlice[int64](rt, n, &err)
	counts, starts := makeSlice[uint32](rt, len(t.names), &err), makeSlice[uint32](rt, len(t.names), &err)
	groups, order := makeSlice[group](rt, len(t.names), &err), makeSlice[int64](rt, len(t.names), &err)
	if err != nil {
		return nil, err
	}
	// Each step is only queued. If one fails, the caller drops the result of the others.
	return groups, errors.Join(
		gpu.For(st, n, split{kept, keys, cents}),
		parallel.SortByKey(st, keys, cents),
		parallel.Scan(st, running, cents),
		parallel.Histogram(st, counts, keys),
		parallel.ExclusiveScan(st, starts, counts),
		gpu.For(st, len(groups), total{counts, starts, running, groups, order}),
		parallel.SortByKey(st, order, groups),
		st.Sync(),
	)
}

// makeSlice does nothing once there is an error.
func makeSlice[T any](rt *unimem.Runtime, n int, err *error) (s []T) {
	if *err == nil {
		s, *err = unimem.Make[T](rt, n)
	}
	return s
}
