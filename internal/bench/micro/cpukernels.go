package micro

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

//go:embed cpukernels.cu
var cpuKernelSource string

// A cpuProblem is a kernel, and the plain Go loop that computes the same.
type cpuProblem struct {
	name, kernel    string
	target          *report.Target
	n               int
	inputs, outputs int
	grid            unimem.Grid
	rows            int // which the cores share
	loop            func(out, in []float32, n int, rows harness.Span)
}

func cpuProblems(floats int) []cpuProblem {
	side := int(math.Sqrt(float64(floats))) &^ 127
	factor, terms := side/8, floats/8
	side -= 48 // with rows that are a multiple of 4 KiB apart, the Go loop's loads would wait for its stores
	tiles := func(n int) unimem.Grid { return unimem.Grid{Blocks: [3]int{n / 16, n / 16}, Threads: [3]int{16, 16}} }
	return []cpuProblem{
		{"stencil", "stencil", report.AtMost(1), side, side * side, side * side, tiles(side), side, stencilInGo},
		{"tiled product", "tiled_product", report.AtMost(3), factor, 2 * factor * factor, factor * factor, tiles(factor), factor, productInGo},
		{"tree of sums", "tree_sums", report.AtMost(133), 256, terms, terms / 256, unimem.Over(terms), terms / 256, sumsInGo},
		{"sums by shuffles", "shuffle_sums", nil, 32, terms, terms / 32, unimem.Over(terms), terms / 32, sumsInGo},
	}
}

func cpuKernels(t *harness.Trial) error {
	t.Device, t.Kind = "cpu", "cpu"
	if err := t.NeedRoom(4*t.CPUSliceBytes, 0); err != nil {
		return err
	}
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if errors.Is(err, unimem.ErrNoCompiler) {
		return harness.CannotRun(err.Error())
	}
	if err != nil {
		return err
	}
	t.AtEnd(rt.Close)
	module, err := rt.Compile(cpuKernelSource)
	if err != nil {
		return err
	}
	for _, p := range cpuProblems(t.CPUSliceBytes / harness.FloatBytes) {
		if err := t.Scope(func(t *harness.Trial) error { return p.compare(t, rt, module) }); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (p cpuProblem) compare(t *harness.Trial, rt *unimem.Runtime, module *unimem.Module) error {
	k, err := module.Kernel(p.kernel)
	if err != nil {
		return err
	}
	shared, err := unimem.Make[float32](rt, p.inputs+p.outputs)
	if err != nil {
		return err
	}
	t.AtEnd(func() error { return unimem.Free(shared) })
	plain, err := t.HugeFloats(len(shared))
	if err != nil {
		return err
	}
	// The numbers are small and whole, so no sum depends on its order.
	for i := range p.inputs {
		plain[i] = float32(i * 7919 % 13)
	}
	copy(shared, plain[:p.inputs])
	in, want, got := plain[:p.inputs], plain[p.inputs:], shared[p.inputs:]
	inGo := func() (float64, error) {
		clear(want)
		start := time.Now()
		err := harness.InParallel(p.rows, t.Cores, func(_ int, rows harness.Span) error {
			p.loop(want, in, p.n, rows)
			return nil
		})
		return time.Since(start).Seconds(), err
	}
	asKernel := func() (float64, error) {
		clear(got)
		start := time.Now()
		err := errors.Join(rt.Launch(k, p.grid, got, shared[:p.inputs], p.n), rt.Sync())
		seconds := time.Since(start).Seconds()
		if err == nil && !slices.Equal(got, want) {
			err = errors.New("the kernel's result differs from Go's")
		}
		return seconds, err
	}
	return t.Compare(p.name+": kernel / Go loop", p.target, [2]harness.Variant[float64]{
		{Name: p.name + ": Go loop", Run: inGo}, {Name: p.name + ": kernel", Run: asKernel},
	})
}

func stencilInGo(out, in []float32, n int, rows harness.Span) {
	for y := max(rows.Lo, 1); y < min(rows.Hi, n-1); y++ {
		row, above, here, below := out[y*n:][:n], in[(y-1)*n:][:n], in[y*n:][:n], in[(y+1)*n:][:n]
		for x := 1; x < n-1; x++ {
			row[x] = 0.25 * (here[x-1] + here[x+1] + above[x] + below[x])
		}
	}
}

func productInGo(out, in []float32, n int, rows harness.Span) {
	for y := rows.Lo; y < rows.Hi; y++ {
		row := out[y*n:][:n]
		for k, a := range in[y*n:][:n] {
			for x, b := range in[n*n+k*n:][:n] {
				row[x] += a * b
			}
		}
	}
}

func sumsInGo(out, in []float32, n int, rows harness.Span) {
	for y := rows.Lo; y < rows.Hi; y++ {
		var sum float32
		for _, v := range in[y*n:][:n] {
			sum += v
		}
		out[y] = sum
	}
}
