//go:build linux && amd64 && cgo

package shmem_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/shmem"
)

func TestPEsOnStandInGPUs(t *testing.T) {
	const inChild = "UNIMEM_TEST_ON_STAND_IN"
	if os.Getenv(inChild) == "" {
		driver := cudatest.Build(t, kernel.Source{Text: symmetric.ServiceSource, Library: symmetric.Library})
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=3m", "-test.run=^"+t.Name()+"$")
		child.Env = slices.Concat(os.Environ(), driver.Environment(), []string{inChild + "=1"})
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Fatalf("the child failed: %v\n%s", err, output)
		}
		return
	}
	idle := cudatest.Idle
	cudatest.SetMachine(cudatest.Machine{GPUs: []cudatest.GPU{idle, cudatest.Busy, idle, idle}})
	for _, c := range []struct {
		pes      int
		contexts []int
	}{{1, []int{0}}, {2, []int{0, 2}}, {4, []int{0, 2, 3}}} {
		if err := shmem.Run(shmem.Options{PEs: c.pes}, passRanksOn); err != nil {
			t.Fatal(err)
		}
		used := cudatest.Used()
		if !slices.Equal(used.Contexts, c.contexts) || used.DeviceBytes+used.PinnedBytes+used.ReservedBytes != 0 {
			t.Errorf("%d PEs leave %+v, and should leave only the contexts %v", c.pes, used, c.contexts)
		}
	}
}

// passRanksOn has each PE put a number to the next.
func passRanksOn(pe *shmem.PE) error {
	x, err := shmem.Make[int](pe, 2)
	if err != nil {
		return err
	}
	x[1] = pe.Rank() + 100
	if err := shmem.Put(pe, x[:1], []int{pe.Rank() + 1}, (pe.Rank()+1)%pe.Size()); err != nil {
		return err
	}
	if err := pe.Barrier(); err != nil {
		return err
	}
	if want := []int{(pe.Rank()+pe.Size()-1)%pe.Size() + 1, pe.Rank() + 100}; !slices.Equal(x, want) {
		return fmt.Errorf("PE %d has %v, and should have %v", pe.Rank(), x, want)
	}
	return nil
}
