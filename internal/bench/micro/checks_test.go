package micro

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/testkit/must"
)

// The cases that need a GPU for their baselines still have a side that runs anywhere.
func TestSharedSidesOfGPUCases(t *testing.T) {
	trial := benchtest.Trial(t, "sim")
	const n = 100_003
	side, err := openUnimem(trial, unimem.Rolling)
	must.Succeed(t, err)
	add, err := side.newResidentAdd(n)
	must.Succeed(t, err)
	_, err = add.time(trial.NewInputs(), n)
	must.Succeed(t, err)
	add.add = func() error { return nil }
	if _, err := add.time(trial.NewInputs(), n); err == nil || !strings.Contains(err.Error(), "0 of 100003 sums") {
		t.Errorf("with the last run's sums left in place, got %v", err)
	}

	side, err = openUnimem(trial, unimem.Rolling)
	must.Succeed(t, err)
	launcher, err := newUnimemLauncher(side, smallSliceBytes)
	must.Succeed(t, err)
	_, err = launcher.time(trial)
	must.Succeed(t, err)
	chained, err := newChainLauncher(side)
	must.Succeed(t, err)
	_, err = chained.time(trial)
	must.Succeed(t, err)
	launcher.want++
	if _, err := launcher.time(trial); err == nil {
		t.Error("a wrong count passed")
	}
}

func TestScanCatchesWrongElements(t *testing.T) {
	trial := benchtest.Trial(t, "sim")
	const n, piece = 10_004, 6000 // both end inside a block of threads
	s, err := openScanner(trial, unimem.Rolling, n*harness.FloatBytes)
	must.Succeed(t, err)
	for _, i := range []int{0, 1025, 4094, piece - 1, piece, n - 1} {
		s.data[i]++
		if _, err := s.pass(harness.Span{Lo: 0, Hi: n}, piece); !errors.Is(err, errWrongElements) || s.pattern.CheckAll(s.data) == nil {
			t.Errorf("element %d is wrong, and the scan returned %v", i, err)
		}
		s.data[i]--
		_, err = s.pass(harness.Span{Lo: 0, Hi: n}, piece)
		must.Succeed(t, err)
	}
	if s.tally.check(n) == nil {
		t.Error("a scan that never ran passed")
	}
}

func TestChecksCatchStaleAndMisplacedElements(t *testing.T) {
	const n = 1003
	var trial harness.Trial
	old, in := trial.NewInputs(), trial.NewInputs()
	v := vectors{make([]float32, n), make([]float32, n), make([]float32, n)}
	must.Succeed(t, v.fill(3, in))
	addInGo(v.c, v.a, v.b)
	must.Succeed(t, errors.Join(harness.NewTotals(n).Check(harness.Sum(v.c), in), v.checkElements(in)))

	v.c[5], v.c[6] = v.c[6], v.c[5]
	if v.checkElements(in) == nil {
		t.Error("swapped elements passed")
	}
	v.c[n-1] = old.A.At(n-1) + in.B.At(n-1)
	if harness.NewTotals(n).Check(harness.Sum(v.c), in) == nil {
		t.Error("a stale element passed")
	}
}

func TestPointerLaunchesAreChecked(t *testing.T) {
	trial := benchtest.Trial(t, "sim")
	l, err := openOverRows(trial, 30)
	must.Succeed(t, err)
	_, err = l.time(trial)
	must.Succeed(t, err)
	module, err := l.side.Compile(`extern "C" __global__ void idle(unsigned long long *, size_t) {}`)
	must.Succeed(t, err)
	l.side.increase, err = module.Kernel("idle")
	must.Succeed(t, err)
	if _, err := l.time(trial); err == nil || !strings.Contains(err.Error(), "wrong result") {
		t.Errorf("with kernels that add nothing, got %v", err)
	}
}

func TestThreadsOfDescendantsAreCounted(t *testing.T) {
	// Once the pipeline has echoed a byte, the shell and both its children are running.
	shell := exec.Command("sh", "-c", "cat | cat; true")
	in, err := shell.StdinPipe()
	must.Succeed(t, err)
	out, err := shell.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, shell.Start())
	defer func() { must.Succeed(t, errors.Join(in.Close(), shell.Wait())) }()
	_, err = in.Write([]byte{1})
	must.Succeed(t, err)
	_, err = out.Read(make([]byte, 1))
	must.Succeed(t, err)
	if got, err := threadsBelow(shell.Process.Pid); got != 3 || err != nil {
		t.Errorf("got %d threads, %v, want 3", got, err)
	}
}
