//go:build race

package portable

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:noinline
func hostWrite(x []int32) { x[0] = 1 }

// The device's own lock must not hide a race, although each goroutine makes calls both before and after its access.
func TestTheRaceDetectorSeesTheHostRaceWithAKernel(t *testing.T) {
	// A race fails the test in which it happens, so it has to happen in a child.
	if os.Getenv("UNIMEM_TEST_CHILD") != t.Name() {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), "UNIMEM_TEST_CHILD="+t.Name(), "GORACE=halt_on_error=1")
		output, _ := child.CombinedOutput()
		for _, part := range []string{"WARNING: DATA RACE", "portable.hostWrite", "portable.increase.At"} {
			if !strings.Contains(string(output), part) {
				t.Fatalf("the child's output lacks %q:\n%s", part, output)
			}
		}
		return
	}
	r := open(t, "go")
	// The detector may take two goroutines for ordered by chance, as when they share an object of a sync.Pool.
	for range 20 {
		x, other := r.shared(0), r.shared(0)
		var both sync.WaitGroup
		for _, access := range []func(){func() { hostWrite(x) }, func() { _ = gpu.For(r.Runtime, 1, increase{x}) }} {
			both.Go(func() {
				_, _ = unimem.StatsOf(other)
				access()
				_ = r.Sync()
			})
		}
		both.Wait()
	}
}
