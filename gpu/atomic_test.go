package gpu_test

import (
	"math"
	"slices"
	"testing"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestAtomicsLoseNoUpdate(t *testing.T) {
	type celsius float32
	t.Run("int", testAtomics[int])
	t.Run("int32", testAtomics[int32])
	t.Run("int64", testAtomics[int64])
	t.Run("uint", testAtomics[uint])
	t.Run("uint32", testAtomics[uint32])
	t.Run("uint64", testAtomics[uint64])
	t.Run("a named float32", testAtomics[celsius])
	t.Run("float64", testAtomics[float64])
}

func testAtomics[T gpu.Number](t *testing.T) {
	const n = 3000
	var count, high, last, owner, winners T
	low := T(n)
	tickets, swapped := make([]T, n), make([]T, n)
	must.Succeed(t, gpu.RunIndexes(n, indexFunc(func(i int) {
		v := T(i + 1)
		tickets[i] = gpu.Add(&count, 1)
		swapped[i] = gpu.Swap(&last, v)
		gpu.Min(&low, v)
		gpu.Max(&high, v)
		if gpu.CompareAndSwap(&owner, 0, v) {
			gpu.Add(&winners, 1)
		}
	})))
	must.Equal(t, "the count, the least, the greatest and the winners", [4]T{count, low, high, winners}, [4]T{n, 1, n, 1})
	for name, values := range map[string][]T{"tickets": tickets, "swapped values": append(swapped, last)} {
		slices.Sort(values)
		wantAll(t, name, values, func(i int) T { return T(i) })
	}
}

func TestAtomicsWrapAndRespectSigns(t *testing.T) {
	signed, unsigned := int32(math.MaxInt32), uint64(1)
	must.Equal(t, "the old value", gpu.Add(&signed, 1), math.MaxInt32)
	must.Equal(t, "the wrapped sum", gpu.Max(&signed, -3), math.MinInt32)
	must.Equal(t, "the maximum", gpu.Min(&signed, 2), -3)
	must.Equal(t, "the minimum", gpu.Add(&signed, -4), -3)
	must.Equal(t, "the difference", signed, -7)
	gpu.Max(&unsigned, math.MaxUint64)
	must.Equal(t, "the unsigned maximum", unsigned, math.MaxUint64)
}

func TestAtomicsTreatNaNAndZerosAsDocumented(t *testing.T) {
	negativeZero, x := math.Copysign(0, -1), 0.0
	must.Equal(t, "whether -0 matches 0", gpu.CompareAndSwap(&x, negativeZero, 1), false)
	gpu.Min(&x, negativeZero)
	must.Equal(t, "the sign of min(0, -0)", math.Signbit(x), true)
	gpu.Max(&x, 0)
	must.Equal(t, "the sign of max(-0, 0)", math.Signbit(x), false)
	gpu.Max(&x, math.NaN())
	gpu.Min(&x, -1)
	must.Equal(t, "whether the NaN stays", math.IsNaN(x), true)
	must.Equal(t, "whether a NaN matches its own bits", gpu.CompareAndSwap(&x, x, 2), true)
	must.Equal(t, "the new value", x, 2)
}
