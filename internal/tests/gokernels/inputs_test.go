package gokernels

import (
	"math"
	"math/rand/v2"

	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// specialIntegers has the limits of each integer type with their neighbours, and the widths that a shift may pass.
var specialIntegers = func() []uint64 {
	var list []uint64
	for _, bit := range []int{0, 3, 5, 6, 7, 8, 15, 16, 31, 32, 63} {
		power := uint64(1) << bit
		list = append(list, power-1, power, power+1, -power, -power-1)
	}
	return list
}()

var specialFloats = withNegatives(
	0, 0.25, 0.5, 0.49999999999999994, 1, 1.5, 2, 2.5, 3, 10, math.Pi, 1e-300, 1e-40, 1e22, 1<<52+1, 1e300,
	math.SmallestNonzeroFloat64, math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.NaN())

func withNegatives(values ...float64) []float64 {
	for _, v := range values {
		values = append(values, -v)
	}
	return values
}

func randomInteger(r *rand.Rand) uint64 {
	switch r.IntN(4) {
	case 0:
		return specialIntegers[r.IntN(len(specialIntegers))]
	case 1:
		return uint64(int64(r.Uint64()) >> r.IntN(64))
	}
	return r.Uint64()
}

func randomFloat(r *rand.Rand) float64 {
	switch r.IntN(8) {
	case 0:
		return specialFloats[r.IntN(len(specialFloats))]
	case 1:
		return math.Ldexp(r.NormFloat64(), r.IntN(140)-70)
	case 2:
		return float64(r.IntN(41)-20) / 2
	case 3, 4:
		return 2*r.Float64() - 1
	}
	return 10 * r.NormFloat64()
}

// randomCases returns cases of which half have no risks.
func randomCases(r *rand.Rand, n int) []lib.Case {
	risks := []int{1, 1, 2, 3, 4, 5, 7, 12, 64, 256, -1, -1, -2, math.MinInt, math.MaxInt}
	cases := make([]lib.Case, n)
	for i := range cases {
		c := &cases[i]
		fill(c.Ints[:], func() uint64 { return randomInteger(r) })
		fill(c.Floats[:], func() float64 { return randomFloat(r) })
		fill(c.Sizes[:], func() int { return r.IntN(16) })
		fill(c.Risks[:], func() int { return i % 2 * r.IntN(2) * risks[r.IntN(len(risks))] })
		fill(c.Bytes[:], func() uint8 { return uint8(randomInteger(r)) })
		fill(c.Shorts[:], func() int16 { return int16(randomInteger(r)) })
		fill(c.Words[:], func() int32 { return int32(randomInteger(r)) })
		fill(c.Longs[:], func() uint64 { return randomInteger(r) })
		fill(c.Singles[:], func() float32 { return float32(randomFloat(r)) })
		fill(c.Doubles[:], func() float64 { return randomFloat(r) })
		fill(c.Waves[:], func() complex64 { return complex64(complex(randomFloat(r), randomFloat(r))) })
		fill(c.Flags[:], func() bool { return r.IntN(2) == 0 })
		fill(c.Particles[:], func() lib.Particle { return randomParticle(r) })
	}
	return cases
}

func randomParticle(r *rand.Rand) lib.Particle {
	p := lib.Particle{Tag: uint8(r.Uint32()), Point: lib.Point{X: int32(randomInteger(r)), Y: r.Int32()}, Mass: r.NormFloat64()}
	fill(p.Path[:], func() lib.Level { return lib.Level(randomInteger(r)) })
	return p
}

func fill[T any](s []T, value func() T) []T {
	for i := range s {
		s[i] = value()
	}
	return s
}
