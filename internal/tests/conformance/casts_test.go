package conformance

import (
	"math"
	"slices"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
)

var castOperands = []float64{
	0, 1.75, -0.5, -1, -200, 300, 70000, 0x1p31, -0x1p31, -3e9, 3e9, 0x1p32, 1e12, -1e12, 0x1p63, -0x1p63, 1e19, 0x1p64, 1e30, -1e30,
	math.Inf(1), math.Inf(-1), math.NaN(),
}

// cvt is PTX's instruction of that name, for integers from least to most. nan is its result for NaN.
func cvt[T int32 | uint32 | int64 | uint64](x float64, least, most, nan T) T {
	switch {
	case math.IsNaN(x):
		return nan
	case x <= float64(least):
		return least
	case x >= float64(most):
		return most
	}
	return T(x)
}

// eachType mirrors each_type of casts.cu.
func eachType(x float64, isDouble bool) []int64 {
	nan := bit[uint32](isDouble) << 31
	signed, unsigned := cvt(x, math.MinInt32, math.MaxInt32, int32(nan)), cvt(x, 0, math.MaxUint32, nan)
	return []int64{
		int64(int8(signed)), int64(uint8(unsigned)), int64(int16(signed)), int64(uint16(unsigned)), int64(signed), int64(unsigned),
		cvt[int64](x, math.MinInt64, math.MaxInt64, math.MinInt64), int64(cvt[uint64](x, 0, math.MaxUint64, 1<<63)),
	}
}

func checkCasts(f *fixture) {
	n := len(castOperands)
	floats := shared(f, tabulate(n, func(i int) float32 { return float32(castOperands[i]) })...)
	const width, spellings, others = 32, 23, 6
	out := zeros[int64](f, width*n)
	f.run("of_floats", grid(1, n), out, floats)
	expectRows(f, out, width, func(i int) []int64 {
		types := eachType(float64(floats[i]), false)
		return slices.Concat(types, slices.Repeat(types[5:6], spellings), []int64{others})
	})

	f.run("of_doubles", grid(1, n), out, shared(f, castOperands...))
	expectRows(f, out[:8*n], 8, func(i int) []int64 { return eachType(castOperands[i], true) })

	many, pixels := shared(f, slices.Repeat(floats, 8)...), zeros[uint8](f, 8*n)
	f.run("pixels", grid(1, 1), pixels, many, len(many))
	expectEach(f, pixels, func(i int) uint8 { return uint8(eachType(float64(many[i]), false)[1]) })
}

func TestCastsSaturate(t *testing.T) {
	withEachHostCompiler(t, func(t *testing.T) { checkCasts(newFixture(t, "cpu", source("casts"))) })
	t.Run("cuda", func(t *testing.T) { checkCasts(newFixture(t, "cuda", source("casts"))) })
	t.Run("nvrtc", func(t *testing.T) {
		needNVRTC(t)
		_, err := unimem.Build(source("casts"), []string{"sm_90"})
		must.Succeed(t, err)
	})
}
