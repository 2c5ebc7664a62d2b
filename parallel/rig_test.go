package parallel_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/parallel"
)

// A rig is a device, with the kernels of one shape.
type rig struct {
	*testing.T
	rt     *unimem.Runtime
	st     *unimem.Stream
	random *rand.Rand
	// sizes reach past the runs of the shape. The last is the largest.
	sizes []int
	// allTypes is set where a type costs no compiler's time, or where that does not matter.
	allTypes bool
}

func newRig(t *testing.T, device string, options unimem.Options) *rig {
	options.Devices = []string{device}
	rt, err := unimem.Open(options)
	switch {
	case errors.Is(err, unimem.ErrNoDevice) && device == "cuda":
		testneed.Missing(t, device, err)
	case errors.Is(err, unimem.ErrNoDevice):
		t.Skip("the portable build has only the device go")
	}
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	return &rig{T: t, rt: rt, st: rt.Devices()[0].Stream(), random: rand.New(rand.NewPCG(testmode.Seed(t), 0))}
}

// everywhere runs a test with both shapes of kernels, as Go and under the checker, and on a GPU.
func everywhere(t *testing.T, test func(*rig)) {
	forCores, forWarps := []int{0, 1, 33, 1 << 16, 1<<17 + 77}, []int{0, 1, 33, 8192 + 517}
	for _, c := range []struct {
		name, device      string
		inWarps, allTypes bool
		sizes             []int
	}{
		{"go", "go", false, true, forCores},
		{"go-warps", "go", true, false, forWarps},
		{"sim", "sim", false, false, []int{33, 1<<16 + 77}},
		{"sim-warps", "sim", true, false, forWarps},
		{"cpu", "cpu", false, false, forCores},
		{"cuda", "cuda", false, true, []int{0, 1, 33, 2048, 4097, 300_007}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.device == "cpu" || c.device == "sim" {
				testmode.OnlyLong(t, "go runs the same kernels, and compiling them all takes half a minute")
			}
			if c.device == "sim" {
				t.Setenv("UNIMEM_CHECK", "1")
			}
			if c.inWarps {
				parallel.UseWarps(t)
			}
			r := newRig(t, c.device, unimem.Options{})
			r.sizes, r.allTypes = c.sizes, c.allTypes || (c.device == "go" && testmode.Long())
			test(r)
		})
	}
}

func (r *rig) largest() int { return r.sizes[len(r.sizes)-1] }

// share returns a copy of s that starts one element into its allocation. When the test ends, the elements around it must be zero.
func share[T any](r *rig, s []T) []T {
	all, err := unimem.Make[T](r.rt, len(s)+2)
	must.Succeed(r, err)
	copy(all[1:], s)
	r.Cleanup(func() {
		want(r, "the neighbours", []T{all[0], all[len(s)+1]}, make([]T, 2))
	})
	return all[1 : len(s)+1]
}

func bytesOf[T any](s []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element)))
}

// randomBits returns elements with any bits.
func randomBits[T any](r *rig, n int) []T {
	s := make([]T, n)
	for i := range bytesOf(s) {
		bytesOf(s)[i] = byte(r.random.Uint32())
	}
	return s
}

func isFloat[T parallel.Number]() bool { return T(1)/2 != 0 }

// exactTerms returns numbers whose sums do not depend on their grouping.
func exactTerms[T parallel.Number](r *rig, n int) []T {
	s := randomBits[T](r, n)
	for i := 0; i < n && isFloat[T](); i++ {
		s[i] = T(r.random.IntN(41) - 20)
	}
	return s
}

// awkwardKeys returns numbers of which many are equal, or at the ends of their type's range.
func awkwardKeys[T parallel.Number](r *rig, n int) []T {
	s, common := randomBits[T](r, n), []T{0, 1, T(0) - 1}
	if isFloat[T]() {
		for _, v := range []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)} {
			common = append(common, T(v))
		}
	} else {
		least := T(1)
		for least*2 != 0 {
			least *= 2
		}
		common = append(common, least, least-1)
	}
	for range n / 2 {
		s[r.random.IntN(n)] = common[r.random.IntN(len(common))]
	}
	return s
}

// want compares bits, so it tells the zeros apart.
func want[T any](r *rig, what string, got, expected []T) {
	r.Helper()
	must.Equal(r, "the length of "+what, len(got), len(expected))
	for i := range got {
		if !slices.Equal(bytesOf(got[i:i+1]), bytesOf(expected[i:i+1])) {
			r.Fatalf("%s: element %d of %d is the %T %v, want %v", what, i, len(got), got[i], got[i], expected[i])
		}
	}
}
