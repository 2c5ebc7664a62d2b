package parallel_test

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/parallel"
)

// These types are in no registered file.
type (
	celsius float32
	large   [45]uint64
)

func TestFill(t *testing.T) {
	everywhere(t, func(r *rig) {
		testFill[uint32](r)
		if r.allTypes {
			testFill[int8](r)
			testFill[triple](r)
			testFill[large](r)
			testFill[struct{}](r)
		}
	})
}

func testFill[T any](r *rig) {
	for _, n := range []int{0, 1, 1000, min(r.largest(), 1<<18/max(len(bytesOf(make([]T, 1))), 1)+3)} {
		s, v := share(r, randomBits[T](r, n)), randomBits[T](r, 1)
		must.Succeed(r, parallel.Fill(r.rt, s, v[0]))
		want(r, "Fill", s, slices.Repeat(v, n))
	}
}

func TestSumAndScan(t *testing.T) {
	everywhere(t, func(r *rig) {
		testSumAndScan[uint32](r)
		if r.allTypes {
			testSumAndScan[celsius](r)
			testSumAndScan[int8](r)
			testSumAndScan[int16](r)
			testSumAndScan[time.Duration](r)
			testSumAndScan[float64](r)
		}
	})
}

func testSumAndScan[T parallel.Number](r *rig) {
	for _, n := range r.sizes {
		terms, sums := exactTerms[T](r, n), make([]T, n+1)
		for i, v := range terms {
			sums[i+1] = sums[i] + v
		}
		src, dst := share(r, terms), share(r, make([]T, n))
		sum, err := parallel.Sum(r.st, src)
		must.Succeed(r, err)
		want(r, "Sum", []T{sum}, sums[n:])
		must.Succeed(r, parallel.Scan(r.rt, dst, src))
		want(r, "Scan", dst, sums[1:])
		must.Succeed(r, parallel.ExclusiveScan(r.st, src, src))
		want(r, "ExclusiveScan in place", src, sums[:n])
	}
}

func TestFloatsAreTheSameInEveryRun(t *testing.T) {
	everywhere(t, func(r *rig) {
		terms := make([]float32, r.largest())
		for i := range terms {
			terms[i] = float32(r.random.NormFloat64())
		}
		// An infinity must reach no earlier sum.
		terms[len(terms)-1] = float32(math.Inf(1))
		src, dst := share(r, terms), share(r, terms)
		var first []float32
		for range 3 {
			sum, err := parallel.Sum(r.st, src[:len(src)-1])
			must.Succeed(r, err)
			must.Succeed(r, parallel.ExclusiveScan(r.st, dst, src))
			if last := dst[len(dst)-1]; !(math.Abs(float64(last-sum)) < 0.1) {
				r.Fatalf("the scan ends with %v, and the sum is %v", last, sum)
			}
			results := append(slices.Clone(dst), sum)
			if first == nil {
				first = results
			}
			want(r, "a later run", results, first)
		}
	})
}

func TestMinAndMax(t *testing.T) {
	everywhere(t, func(r *rig) {
		testMinAndMax[celsius](r)
		zeros := share(r, []celsius{0, celsius(math.Copysign(0, -1)), 0})
		wantMinAndMax(r, zeros)
		zeros[2] = celsius(math.NaN())
		wantMinAndMax(r, zeros)
		if r.allTypes {
			testMinAndMax[int8](r)
			testMinAndMax[uint8](r)
			testMinAndMax[int16](r)
			testMinAndMax[uint16](r)
			testMinAndMax[int32](r)
			testMinAndMax[uint32](r)
			testMinAndMax[int](r)
			testMinAndMax[uintptr](r)
			testMinAndMax[float64](r)
		}
	})
}

func testMinAndMax[T parallel.Number](r *rig) {
	for _, n := range []int{1, 33, r.largest()} {
		s := randomBits[T](r, n)
		for i, v := range s {
			if math.IsNaN(float64(v)) {
				s[i] = 1
			}
		}
		wantMinAndMax(r, share(r, s))
	}
}

func wantMinAndMax[T parallel.Number](r *rig, s []T) {
	least, err := parallel.Min(r.st, s)
	must.Succeed(r, err)
	greatest, err := parallel.Max(r.st, s)
	must.Succeed(r, err)
	if !math.IsNaN(float64(slices.Min(s))) || !math.IsNaN(float64(least)) || !math.IsNaN(float64(greatest)) {
		want(r, "Min and Max", []T{least, greatest}, []T{slices.Min(s), slices.Max(s)})
	}
}

func TestReduceKeepsTheOrder(t *testing.T) {
	everywhere(t, func(r *rig) {
		for _, n := range r.sizes {
			s, expected := randomBits[affine](r, n), affine{1, 0}
			for i := range s {
				s[i].a |= 1 // an even factor would soon wipe out the earlier elements
				expected = compose{}.Combine(expected, s[i])
			}
			got, err := parallel.Reduce(r.st, share(r, s), affine{1, 0}, compose{})
			must.Succeed(r, err)
			must.Equal(r, "the composition", got, expected)
		}
	})
}

func TestFilter(t *testing.T) {
	everywhere(t, func(r *rig) {
		for _, limit := range []uint32{0, 1 << 31, math.MaxUint32} {
			testFilter(r, below{limit})
		}
		if r.allTypes {
			testFilter(r, startsOdd{})
			testFilter(r, all[struct{}]{})
		}
	})
}

func testFilter[T any, F interface{ Keep(T) bool }](r *rig, f F) {
	for _, n := range r.sizes {
		elements := randomBits[T](r, n)
		kept := slices.DeleteFunc(slices.Clone(elements), func(v T) bool { return !f.Keep(v) })
		s := share(r, elements)
		for _, dst := range [][]T{share(r, make([]T, len(kept))), s} {
			count, err := parallel.Filter(r.st, dst, s, f)
			must.Succeed(r, err)
			want(r, "Filter", dst[:count], kept)
		}
		want(r, "the rest", s[len(kept):], elements[len(kept):])
	}
}

func TestFilterOfDurations(t *testing.T) {
	everywhere(t, func(r *rig) {
		s := share(r, []time.Duration{time.Hour, time.Microsecond, -time.Minute, time.Second})
		n, err := parallel.Filter(r.st, s, s, slower{time.Millisecond})
		must.Succeed(r, err)
		want(r, "the kept", s[:n], []time.Duration{time.Hour, time.Second})
	})
}

func TestHistogram(t *testing.T) {
	everywhere(t, func(r *rig) {
		testHistogram[int32](r, 100)
		if r.allTypes {
			testHistogram[int8](r, 300)
			testHistogram[uint8](r, 256)
			testHistogram[uint16](r, 8192)
			testHistogram[int](r, 8193)
			testHistogram[int](r, 0)
		}
	})
}

func testHistogram[T parallel.Integer](r *rig, bins int) {
	for _, n := range r.sizes {
		s, expected := awkwardKeys[T](r, n), make([]uint32, bins)
		for i := range s {
			if i%2 == 0 {
				s[i] = T(r.random.IntN(bins+4) - 2)
			}
			if s[i] >= 0 && uint64(s[i]) < uint64(bins) {
				expected[s[i]]++
			}
		}
		counts := share(r, randomBits[uint32](r, bins))
		must.Succeed(r, parallel.Histogram(r.rt, counts, share(r, s)))
		want(r, "Histogram", counts, expected)
	}
}

func TestSort(t *testing.T) {
	everywhere(t, func(r *rig) {
		testSort[celsius, uint32](r)
		if r.allTypes {
			testSort[int32, struct{}](r)
			testSort[time.Duration, uint32](r)
		}
	})
}

func TestSortOfWideValues(t *testing.T) {
	everywhere(t, func(r *rig) {
		if r.allTypes {
			testSort[float64, uint64](r)
		}
		r.sizes = []int{33, 1<<16 + 5000} // one pass is quick enough for more than one run
		testSort[int8, uint64](r)
	})
}

func TestSortOfOddValues(t *testing.T) {
	everywhere(t, func(r *rig) {
		testSort[uint16, triple](r)
		if r.allTypes {
			testSort[uint16, [3]uint8](r)
			testSort[int8, triple](r)
			testSort[celsius, [3]uint32](r)
			testSort[int64, uint8](r)
			testSort[int64, [2]uint64](r)
		}
	})
}

func testSort[K parallel.Number, V any](r *rig) {
	for _, n := range r.sizes {
		keys, values, order := awkwardKeys[K](r, n), randomBits[V](r, n), make([]int, n)
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(keys[i], keys[j]), i-j) })
		sortedKeys, sortedValues := make([]K, n), make([]V, n)
		for i, from := range order {
			sortedKeys[i], sortedValues[i] = keys[from], values[from]
		}
		k, v := share(r, keys), share(r, values)
		must.Succeed(r, parallel.SortByKey(r.st, k, v))
		want(r, "the keys", k, sortedKeys)
		want(r, "the values", v, sortedValues)
		if r.allTypes {
			copy(k, keys)
			must.Succeed(r, parallel.Sort(r.rt, k))
			want(r, "Sort", k, sortedKeys)
		}
	}
}

func TestSortWhereOnlyOneByteDiffers(t *testing.T) {
	r := newRig(t, "go", unimem.Options{})
	keys, values := share(r, []int{0x307, 0x107, 0x207}), share(r, []uint32{3, 1, 2})
	must.Succeed(t, parallel.SortByKey(r.rt, keys, values))
	want(r, "the keys", keys, []int{0x107, 0x207, 0x307})
	want(r, "the values", values, []uint32{1, 2, 3})
}

type unregistered struct{}

func (unregistered) Keep(uint32) bool { return true }

//unimem:ignore
func TestErrors(t *testing.T) {
	r := newRig(t, "go", unimem.Options{})
	s, other := share(r, []uint32{3, 2, 1}), share(r, []uint32{7, 7})
	errorOf := func(_ any, err error) error { return err }
	must.Fail(t, parallel.Sort(r.rt, []uint32{2, 1}), unimem.ErrNotShared, "parallel.Sort: s is Go memory")
	must.Fail(t, parallel.SortByKey(r.rt, s, make([]uint32, 3)), unimem.ErrNotShared, ": values is Go memory")
	must.Fail(t, parallel.SortByKey(r.rt, s, make([]string, 3)), unimem.ErrNotShared, "any slice of string", "indexes")
	must.Fail(t, parallel.Histogram(r.rt, other, make([]int32, 3)), unimem.ErrNotShared, ": s is Go memory")
	must.Fail(t, parallel.Scan(r.rt, make([]uint32, 3), s), unimem.ErrNotShared, ": dst is Go memory")
	must.Fail(t, errorOf(parallel.Filter(r.st, s, s, &below{9})), unimem.ErrNotShared, "pass the value")
	must.Fail(t, errorOf(parallel.Filter[uint32, interface{ Keep(uint32) bool }](r.st, s, s, below{9})), nil, "pass a struct that has the method Keep")
	must.Fail(t, parallel.SortByKey(r.rt, s, other), nil, "3 keys and 2 values")
	must.Fail(t, parallel.SortByKey(r.rt, s, s), nil, "overlap")
	must.Fail(t, parallel.Scan(r.rt, other, s), nil, "dst has 2 elements and src has 3")
	must.Fail(t, parallel.Scan(r.rt, s[1:], s[:2]), nil, "overlap in part")
	must.Fail(t, parallel.Histogram(r.rt, s, s), nil, "overlap")
	must.Fail(t, parallel.Fill(nil, s, 0), nil, "nil")
	must.Fail(t, parallel.Sort(new(unimem.Batch), s), nil, "zero")
	must.Fail(t, errorOf(parallel.Sum(nil, s)), nil, "nil")
	must.Fail(t, errorOf(parallel.Min(r.st, s[:0])), nil, "empty")
	must.Fail(t, errorOf(parallel.Filter(r.st, other, s, below{9})), nil, "3 elements", "room for 2")
	must.Fail(t, errorOf(parallel.Filter(r.st, s[:2], s, below{9})), nil, "3 elements", "room for 2")
	must.Fail(t, errorOf(parallel.Filter(r.st, s, s, unregistered{})), nil, "unregistered", "gpu.Register")
	want(r, "s", s, []uint32{3, 2, 1})
	want(r, "dst", other, []uint32{7, 7})
	must.Fail(t, errorOf(parallel.Filter(r.st, s, s, inTable{share(r, []bool{true})})), gpu.ErrPanicked, "kernels_test.go")
}
