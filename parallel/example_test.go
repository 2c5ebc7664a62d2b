package parallel_test

import (
	"fmt"
	"log"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/parallel"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open() *unimem.Runtime {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	return rt
}

func shared[T any](rt *unimem.Runtime, elements ...T) []T {
	s, err := unimem.Make[T](rt, len(elements))
	check(err)
	copy(s, elements)
	return s
}

func Example() {
	rt := open()
	defer func() { check(rt.Close()) }()
	st := rt.Devices()[0].Stream()
	x := shared[uint32](rt, 3, 1, 4, 1, 5)

	check(parallel.Sort(st, x))
	sum, err := parallel.Sum(st, x)
	check(err)
	fmt.Println(x, sum)
	// Output: [1 1 3 4 5] 14
}

func ExampleExclusiveScan() {
	rt := open()
	defer func() { check(rt.Close()) }()
	groups, starts := shared[uint32](rt, 2, 0, 2, 1, 0, 2), shared[uint32](rt, 0, 0, 0)

	check(parallel.Histogram(rt, starts, groups))
	check(parallel.ExclusiveScan(rt, starts, starts))
	fmt.Println(starts)
	// Output: [0 2 3]
}

func ExampleSortByKey() {
	rt := open()
	defer func() { check(rt.Close()) }()
	ages, ids := shared[uint32](rt, 40, 25, 40, 31), shared[uint32](rt, 1, 2, 3, 4)

	check(parallel.SortByKey(rt, ages, ids))
	fmt.Println(ages, ids)
	// Output: [25 31 40 40] [2 4 1 3]
}

type above struct{ limit float32 }

func (f above) Keep(v float32) bool { return v > f.limit }

func ExampleFilter() {
	rt := open()
	defer func() { check(rt.Close()) }()
	st := rt.Devices()[0].Stream()
	prices := shared[float32](rt, 12, 3, 40, 7, 25)

	n, err := parallel.Filter(st, prices, prices, above{10})
	check(err)
	fmt.Println(prices[:n])
	// Output: [12 40 25]
}

type bid struct{ bidder, amount int32 }

type firstHighest struct{}

func (firstHighest) Combine(a, b bid) bid {
	if b.amount > a.amount {
		return b
	}
	return a
}

func ExampleReduce() {
	rt := open()
	defer func() { check(rt.Close()) }()
	st := rt.Devices()[0].Stream()
	bids := shared(rt, bid{1, 20}, bid{2, 35}, bid{3, 35})

	best, err := parallel.Reduce(st, bids, bid{amount: -1}, firstHighest{})
	check(err)
	fmt.Println(best)
	// Output: {2 35}
}
