package algorithms

import (
	"cmp"
	_ "embed" // for the baseline
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

func againstCUB(t *harness.Trial) error {
	bytes, rounds := min(t.SliceBytes, harness.GiB), 3 // the first rounds wake the GPU up
	if !t.HasGPU() {
		bytes, rounds = bytes/16, 1
	}
	// Each side has keys, values, and as much scratch memory.
	if err := t.NeedRoom(4*bytes, 9*bytes); err != nil {
		return err
	}
	b, err := newBench(t, t.Device, bytes/4)
	if err != nil {
		return err
	}
	baseline, whyNot := startCUB(t, b.st.Device().Info().Arch, len(b.x))
	if _, cannotRun := errors.AsType[harness.CannotRun](whyNot); whyNot != nil && !cannotRun {
		return whyNot
	}
	for _, p := range []problem{sum, scan, filter, histogram, sort, sortByKey} {
		variants := []harness.Variant[float64]{{Name: p.name, Run: func() (float64, error) { return b.measure(p, rounds, p.run) }}}
		if whyNot == nil {
			variants = append(variants, harness.Variant[float64]{
				Name: p.name + " of CUB", Run: func() (float64, error) { return baseline.measure(p, b.in.seed) },
			})
		}
		times, err := t.Times(variants...)
		if err != nil {
			return err
		}
		if name, target := p.name+" / CUB", report.AtMost(p.overCUB); whyNot == nil {
			t.Report(name, report.Ratio, times[p.name].Over(times[variants[1].Name]), target)
		} else {
			t.ReportNotRun(name, report.Ratio, target, whyNot)
		}
	}
	return nil
}

//go:embed baselines/cub.cu
var cubSource []byte

// A cubProcess runs the baseline's program.
type cubProcess struct {
	requests io.Writer
	answers  io.Reader
}

func startCUB(t *harness.Trial, arch string, n int) (*cubProcess, error) {
	if err := t.NeedGPU(); err != nil {
		return nil, err
	}
	program, err := compileCUB(t, arch)
	if err != nil {
		return nil, err
	}
	_, number, _ := strings.Cut(t.Device, ":")
	child := exec.Command(program, cmp.Or(number, "0"), strconv.Itoa(n))
	child.Stderr = os.Stderr
	requests, err := child.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := child.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := child.Start(); err != nil {
		return nil, err
	}
	t.AtEnd(func() error { return errors.Join(requests.Close(), child.Wait()) })
	return &cubProcess{requests, answers}, nil
}

func compileCUB(t *harness.Trial, arch string) (program string, err error) {
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		nvcc, err = exec.LookPath(filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "bin", "nvcc"))
	}
	if err != nil {
		return "", harness.CannotRun("needs nvcc")
	}
	dir, err := os.MkdirTemp("", "unimem-bench-")
	if err != nil {
		return "", err
	}
	t.AtEnd(func() error { return os.RemoveAll(dir) })
	program = filepath.Join(dir, "cub")
	if err := os.WriteFile(program+".cu", cubSource, 0o600); err != nil {
		return "", err
	}
	if log, err := exec.Command(nvcc, "-O2", "-std=c++17", "-arch="+arch, "-o", program, program+".cu").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", nvcc, err, log)
	}
	return program, nil
}

func (c *cubProcess) measure(p problem, seed uint32) (seconds float64, err error) {
	if _, err = fmt.Fprintln(c.requests, p.name, seed); err == nil {
		_, err = fmt.Fscanln(c.answers, &seconds)
	}
	return seconds, err
}
