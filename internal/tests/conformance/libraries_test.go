package conformance

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/unimem/unimem"
)

var selfCheck = regexp.MustCompile(`(?m)^CHECKS\((\w+)\)`)

// selfCheckingModule runs each kernel that is declared with CHECKS of expect.cuh, in two thread blocks.
func selfCheckingModule(name string, threads func(kernel string) [3]int, more ...check) module {
	m := module{name, source(name), more}
	for _, match := range selfCheck.FindAllStringSubmatch(m.source, -1) {
		kernel := match[1]
		m.checks = append(m.checks, check{kernel, func(f *fixture) {
			failedLine, passed := zeros[uint32](f, 1), zeros[uint32](f, 1)
			f.run(kernel, unimem.Grid{Blocks: [3]int{2}, Threads: threads(kernel)}, failedLine, passed)
			if failedLine[0] != 0 {
				f.Fatalf("this failed:\n%s", strings.Split(f.source, "\n")[failedLine[0]-1])
			}
			if passed[0] == 0 {
				f.Fatal("the kernel checked nothing")
			}
		}})
	}
	return m
}

// The lanes of a warp hand each other the factors, in which the checker must find no fault.
func TestWMMAWithTheChecker(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	m := selfCheckingModule("wmma", builtinThreads)
	f := newFixture(t, "sim", m.source)
	for _, c := range m.checks {
		c.run(f)
	}
}

func checkGridGroup(f *fixture) {
	const blocks, threads = 4, 64
	values := shared(f, tabulate(blocks*threads, func(i int) uint32 { return uint32(i) })...)
	g := grid(blocks, threads)
	g.Cooperative = true
	f.run("rotate_through_grid", g, values)
	expectEach(f, values, func(i int) uint32 { return uint32((i+3*threads)%len(values) + 3) })
}

func checkPlainGrid(f *fixture) {
	if f.onGPU {
		f.Skip("NVIDIA's driver may call the grid of a plain launch valid, and driver 580 does")
	}
	answer := shared(f, uint32(1))
	f.run("grid_is_valid", grid(1, 1), answer)
	expect(f, answer, 0)
}

func groupThreads(string) [3]int { return [3]int{16, 8, 2} }

func builtinThreads(string) [3]int { return [3]int{64} }

func cubThreads(kernel string) [3]int {
	if kernel == "block_merge_sort" {
		return [3]int{64}
	}
	return [3]int{96}
}

var curandChecks = []check{
	// The expected values are those of the same source with the headers of cuRAND 10.4.
	{"streams", func(f *fixture) {
		exact, rounded := zeros[uint64](f, 4), zeros[float64](f, 4)
		f.run("streams", grid(1, 24), exact, rounded)
		expect(f, exact, 0xf380618b5f6bbdf4, 0x6727eff80432548, 0xf7b74abcd51e3b6e, 0x739fcaad0e7e1e4)
		for i, want := range []float64{3687.892, 5226.831, 3804.269, 0} {
			if !(math.Abs(rounded[i]-want) < 0.01) {
				f.Errorf("the normal numbers of generator %d add up to %v, want %v", i, rounded[i], want)
			}
		}
	}},
	{"the mean and variance of Poisson numbers", func(f *fixture) {
		const threads, each = 64, 500
		for _, want := range []float64{3, 64, 1000, 5000} {
			out := zeros[uint32](f, threads*each)
			f.run("poisson", grid(1, threads), out, each, want)
			var offset, variance float64
			for _, n := range out {
				offset += (float64(n) - want) / (threads * each)
				variance += (float64(n) - want) * (float64(n) - want) / (threads * each)
			}
			// Both bounds are about five standard errors.
			if math.Abs(offset) > 5*math.Sqrt(want/(threads*each)) || math.Abs(variance/want-1) > 0.04 {
				f.Errorf("got the mean %v and the variance %v, want %v", want+offset, variance, want)
			}
		}
	}},
}
