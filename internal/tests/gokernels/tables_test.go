package gokernels

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// tableCases returns a case for each pair of special values, and as many with random values. Those are always the same,
// since some of Go's functions pass any bound with rare arguments.
func tableCases[T any](special []T, inputs func(*lib.Case) []T) []lib.Case {
	r := rand.New(rand.NewPCG(1, 0))
	cases := randomCases(r, 2*len(special)*len(special))
	for i := range len(cases) / 2 {
		copy(inputs(&cases[i]), []T{special[i/len(special)], special[i%len(special)], special[r.IntN(len(special))]})
	}
	return cases
}

func TestFloats(t *testing.T) {
	kernel := lib.KernelOf(func(r lib.Run) mathKernel { return mathKernel(r) })
	cases := tableCases(specialFloats, func(c *lib.Case) []float64 { return c.Floats[:] })
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		check := func(name string, number int, cases []lib.Case) {
			t.Run(name, func(t *testing.T) { program{kernel, number, sources, "math_kernel_test.go"}.check(t, rt, cases) })
		}
		check("exact functions", exactMath, cases)
		check("inexact functions", inexactMath, cases)
		check("functions in float32", singleMath, cases)
		check("operators", floatOperators, cases)
		check("atomic functions", floatAtomics, cases)
		check("conversions", floatConversions, append(aroundTheLimitsOfIntegers(), cases[len(cases)/2:]...))
	})
}

// aroundTheLimitsOfIntegers returns cases whose first float is just within the range of some integer type, or outside it.
func aroundTheLimitsOfIntegers() (cases []lib.Case) {
	values := []float64{0.9, 1e300, math.Inf(1), math.NaN()}
	for _, bit := range []int{0, 7, 8, 15, 16, 31, 32, 33, 53, 63, 64, 65} {
		limit := math.Ldexp(1, bit)
		values = append(values, limit, limit-1, limit+1, limit-0.5, limit+0.5, 1.5*limit, math.Nextafter(limit, 0),
			math.Nextafter(limit, 2*limit), float64(math.Nextafter32(float32(limit), 0)))
	}
	for _, v := range withNegatives(values...) {
		cases = append(cases, lib.Case{Floats: [8]float64{v}})
	}
	return cases
}

func TestIntegers(t *testing.T) {
	kernel := lib.KernelOf(func(r lib.Run) integerKernel { return integerKernel(r) })
	cases := tableCases(specialIntegers, func(c *lib.Case) []uint64 { return c.Ints[:] })
	cases = testmode.Pick(cases[len(cases)/2-500:][:1000], cases)
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		for number, name := range []string{"bits", "bits.Div", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"} {
			t.Run(name, func(t *testing.T) { program{kernel, number, sources, "integer_kernel_test.go"}.check(t, rt, cases) })
		}
	})
}
