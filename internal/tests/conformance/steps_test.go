package conformance

import (
	"os/exec"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

var stepChecks = []check{
	{"a sum that ends within a warp", func(f *fixture) {
		in, out := stepInput(f), zeros[int32](f, 3)
		f.run("sum", grid(3, 128), out, in)
		expectEach(f, out, func(b int) int32 { return sumOf(in[b*128:][:128]) })
	}},
	{"scans whose lanes part and join", func(f *fixture) {
		for _, kernel := range []string{"scan_with_branches", "scan_up_and_down"} {
			in, out := stepInput(f), zeros[int32](f, 3*128)
			f.run(kernel, grid(3, 128), out, in)
			expectEach(f, out, func(i int) int32 { return sumOf(in[i&^31:i+1]) + 1000*sumOf(in[i&^31:][:32]) })
		}
	}},
	{"opposite tests", func(f *fixture) {
		if f.onGPU {
			f.Skip("a GPU need not keep the order of two ifs that no lane takes both of, and an H200 does not")
		}
		out := zeros[int32](f, 32)
		f.run("opposite_tests", grid(1, 32), out)
		expectEach(f, out, func(t int) int32 { return bit[int32](t != 0) + 20*bit[int32](t < 31) })
	}},
	{"loops and calls", func(f *fixture) {
		if f.onGPU {
			f.Skip("a GPU need not join the lanes before a call, and an H200 does not")
		}
		out := zeros[int32](f, 32)
		f.run("loops_and_calls", grid(1, 32), out)
		expectEach(f, out, func(t int) int32 { return int32(62 + 2*(t&^1)) })
	}},
	{"spins on a volatile", func(f *fixture) {
		out := zeros[int32](f, 96)
		f.run("relay", grid(1, 96), out)
		expectEach(f, out, func(t int) int32 { return int32(t + 1) })
		kernels := []string{"spin_on_global", "spin_within_warp"}
		if f.onGPU {
			kernels = kernels[:1]
		}
		for _, kernel := range kernels {
			flags := zeros[int32](f, 3)
			f.run(kernel, grid(1, 64), flags)
			expect(f, flags, 1, 2, 3)
		}
	}},
	{"warps advance side by side", func(f *fixture) {
		out := zeros[int32](f, 64)
		f.run("side_by_side", grid(1, 64), out)
		expectEach(f, out, func(int) int32 { return 7 })
	}},
	{"rows of threads", func(f *fixture) {
		const width, height = 101, 9
		for _, threads := range []int{1, 7, 16, 48} {
			out := zeros[int32](f, width*height)
			f.run("inner_cells", unimem.Grid{Blocks: [3]int{width/threads + 1, 5}, Threads: [3]int{threads, 2}}, out, width, height)
			expectEach(f, out, func(i int) int32 {
				x, y := i%width, i/width
				return bit[int32](x > 0 && x < width-1 && y > 0 && y < height-1) * int32(x+1000*y+1000000*(x%threads))
			})
		}
	}},
}

// Each compiler has its own flags for keeping a kernel's order, and the checker adds more. It must find no race here.
func TestStepsWithEachCompilerAndTheChecker(t *testing.T) {
	for _, c := range []struct{ compiler, check string }{{"g++", "1"}, {"clang++", "0"}, {"clang++", "1"}} {
		t.Run(c.compiler+"/check="+c.check, func(t *testing.T) {
			if _, err := exec.LookPath(c.compiler); err != nil {
				testneed.Missing(t, c.compiler, err)
			}
			t.Setenv("UNIMEM_CXX", c.compiler)
			t.Setenv("UNIMEM_CHECK", c.check)
			f := newFixture(t, "sim", source("steps"))
			for _, step := range stepChecks {
				t.Run(step.name, func(t *testing.T) { step.run(&fixture{t, f.rt, f.module, f.source, false}) })
			}
		})
	}
}

func stepInput(f *fixture) []int32 {
	random := newRandom()
	return shared(f, tabulate(3*128, func(int) int32 { return random.Int32N(20) })...)
}

func sumOf(s []int32) (sum int32) {
	for _, v := range s {
		sum += v
	}
	return sum
}
