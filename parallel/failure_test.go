//go:build linux && amd64 && cgo

package parallel_test

import (
	"math/rand/v2"
	"testing"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/faulty"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/parallel"
)

func TestFailedSortKeepsEachValueWithItsKey(t *testing.T) {
	testmode.OnlyLong(t, "it compiles the kernels of two sorts")
	failEachLaunch(t, 100, func(key uint16) triple { return triple{key, 1, 2} })
	failEachLaunch(t, 1<<16+1, func(key int8) uint64 { return uint64(key) })
}

// failEachLaunch has the device refuse the first launch of a sort, then the second, and so on.
func failEachLaunch[K parallel.Number, V any](t *testing.T, n int, valueOf func(K) V) {
	valuesOf := func(keys []K) (values []V) {
		for _, key := range keys {
			values = append(values, valueOf(key))
		}
		return values
	}
	for nth, struck := 1, true; struck; nth++ {
		struck = false
		t.Run("", func(t *testing.T) {
			plan, names := faulty.NewPlan("launch", nth, false), []string{"sim"}
			t.Cleanup(func() { must.Succeed(t, plan.Close()) })
			rt, err := testkit.RuntimeOfVariants(names, testkit.OpenWrapped(t, plan, names), heap.Options{Paging: policy.Rolling})
			must.Succeed(t, err)
			t.Cleanup(func() { must.Succeed(t, rt.Close()) })
			r := &rig{T: t, rt: rt, random: rand.New(rand.NewPCG(testmode.Seed(t), 0))}
			keys := share(r, randomBits[K](r, n))
			values := share(r, valuesOf(keys))
			err = parallel.SortByKey(rt, keys, values)
			struck = plan.Struck()
			must.Equal(t, "the sort has failed", err != nil, struck)
			want(r, "the values", values, valuesOf(keys))
		})
	}
}
