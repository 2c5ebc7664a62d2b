//go:build race

package gpu_test

import (
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

// The other tests of this package show that the detector reports no race where there is none.

//go:noinline
func racyWrite(p *int32) { *p = 1 }

//go:noinline
func racyRead(p *int32) int32 { return *p }

// pair has one thread write x and another read it. All threads call between after the write and before the read.
func pair(x *int32, me, writer, reader int, between func()) {
	if me == writer {
		racyWrite(x)
	}
	between()
	if me == reader {
		racyRead(x)
	}
}

func TestTheRaceDetectorReportsAKernelsRace(t *testing.T) {
	var (
		x       int32
		counter int64 // has a word of its own, since the detector remembers only four accesses to a word
	)
	nothing := func() {}
	indexes := func(n int, body indexFunc) func() error { return func() error { return gpu.RunIndexes(n, body) } }
	threads := func(blocks, threads int, cooperates bool, body func(*gpu.Thread)) func() error {
		return func() error { return gpu.RunGrid(lineOf(blocks, threads), cooperates, body) }
	}
	for name, launch := range map[string]func() error{
		"two indexes":               indexes(2, func(i int) { pair(&x, i, 0, 1, nothing) }),
		"distant indexes":           indexes(200, func(i int) { pair(&x, i, 0, 199, nothing) }),
		"indexes with an Add":       indexes(8, func(i int) { pair(&x, i, 0, 1, func() { gpu.Add(&counter, 1) }) }),
		"threads with no barrier":   threads(1, 2, false, func(th *gpu.Thread) { pair(&x, th.Index(), 0, 1, nothing) }),
		"distant threads":           threads(1, 200, false, func(th *gpu.Thread) { pair(&x, th.Index(), 0, 199, nothing) }),
		"blocks that have barriers": threads(2, 100, true, func(th *gpu.Thread) { pair(&x, th.Index(), 0, 100, th.Sync) }),
		"threads with a Shuffle": threads(1, 32, true, func(th *gpu.Thread) {
			pair(&x, th.Index(), 0, 1, func() { gpu.Shuffle(th, 1, 0) })
		}),
		"threads between two barriers": threads(1, 64, true, func(th *gpu.Thread) {
			shared := gpu.Shared[int32](th)
			th.Sync()
			pair(shared, th.Index(), 0, 40, nothing)
			th.Sync()
		}),
		"the first threads of large blocks": threads(8, 256, true, func(th *gpu.Thread) {
			th.Sync()
			if th.ThreadIdx.X == 0 {
				racyRead(&x)
				racyWrite(&x)
			}
		}),
		"neighbours in a large block": threads(1, 1024, true, func(th *gpu.Thread) {
			th.Sync()
			pair(&x, th.Index(), 500, 501, nothing)
		}),
		"a read and an Add": threads(1, 2, false, func(th *gpu.Thread) {
			if th.Index() == 0 {
				gpu.Add(&x, 1)
			} else {
				racyRead(&x)
			}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			// A race fails the test in which it happens, so it has to happen in a child.
			if os.Getenv("UNIMEM_TEST_CHILD") == t.Name() {
				must.Succeed(t, launch())
				return
			}
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
			child.Env = append(os.Environ(), "UNIMEM_TEST_CHILD="+t.Name(), "GORACE=halt_on_error=1")
			output, _ := child.CombinedOutput()
			writer := "gpu_test.racyWrite"
			if name == "a read and an Add" {
				writer = "gpu.Add"
			}
			for _, part := range []string{"WARNING: DATA RACE", "gpu_test.racyRead", writer} {
				if !strings.Contains(string(output), part) {
					t.Fatalf("the child's output lacks %q:\n%s", part, output)
				}
			}
		})
	}
}

func TestSyncAtomicOrdersAKernelsAccesses(t *testing.T) {
	const blocks = 20
	var (
		parts           [blocks]int
		finished, total int32
	)
	must.Succeed(t, gpu.RunGrid(lineOf(blocks, 1), false, func(th *gpu.Thread) {
		parts[th.Index()] = th.Index()
		if atomic.AddInt32(&finished, 1) == blocks {
			for _, part := range parts {
				total += int32(part)
			}
		}
	}))
	must.Equal(t, "the total", total, blocks*(blocks-1)/2)
}
