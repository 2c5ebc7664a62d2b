//go:build linux && amd64 && cgo

package wasm

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

// occupyCores returns once guests that never end run on every core.
func (r *rig) occupyCores(written []uint32) {
	g := r.gate()
	r.run("wait_for_flag", blocks(runtime.NumCPU(), 0), g.arg(), unimem.Reaches(written))
	g.awaitThreads(runtime.NumCPU())
}

func TestTheWorkerIsKilledInMidKernel(t *testing.T) {
	r := newRig(t)
	kept, written := r.words(10), r.words(10)
	r.run("fill", unimem.Over(10), kept, 10, 1)
	r.occupyCores(written)
	waited := make(chan error)
	go func() { waited <- r.Sync() }()
	go func() { waited <- unimem.Copy(make([]uint32, 10), written, nil) }()
	workers := testproc.Descendants(os.Getpid())
	must.Equal(t, "workers", len(workers), 1)
	workers[0].Kill()
	for range 2 {
		must.Fail(t, <-waited, unimem.ErrDeviceLost, "the worker process was killed during kernel wait_for_flag")
	}
	wantSteps(t, kept, 1, 1)
	must.Succeed(t, r.Close())
	must.Equal(t, "processes left", len(testproc.Descendants(os.Getpid())), 0)
}

func TestAKilledProgramLeavesNothing(t *testing.T) {
	const child = "UNIMEM_TEST_CHILD"
	if os.Getenv(child) != "" {
		r := newRig(t)
		r.occupyCores(r.words(1))
		testproc.AwaitKill()
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), child+"=1")
	testproc.KillWhenReady(t, command)
}
