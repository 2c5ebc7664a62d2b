//go:build linux && amd64 && cgo

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/symmetric/cluster"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpirun"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpitest"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

func TestAnyNumberOfPEs(t *testing.T) {
	cluster.UsesMPI = false // also if the tests are built with the tag
	exampletest.On(t, exampletest.Single, func(t *testing.T, _ *unimem.Runtime) {
		for _, pes := range testmode.Pick([]int{1, 7}, []int{1, 2, 4, 7}) {
			// The first has several blocks, and the second fewer rows than PEs.
			for _, p := range []plate{{131, 25}, {5, 4}} {
				var out strings.Builder
				must.Succeed(t, run(pes, p, &out))
				exampletest.WantLines(t, out.String(), fmt.Sprintf("by %d PEs", pes), "equals the serial result$")
			}
		}
	})
}

func TestSerialStep(t *testing.T) {
	if got, want := (plate{3, 1}).relaxSerially()[4], (100+7+7+13)/4.0; got != want {
		t.Errorf("the middle cell is %v, want %v", got, want)
	}
}

func TestBadFlags(t *testing.T) {
	exampletest.WantError(t, run(1, plate{2, 1}, nil), "must be from 3")
	exampletest.WantError(t, run(-1, plate{3, 1}, nil), "may host 1 to")
}

// built returns the example, built with the tag. scripts/gpu-bundle puts it beside the test.
func built(t *testing.T) string {
	if bundled, _ := filepath.Abs("jacobi-mpi"); exec.Command(bundled, "-h").Run() == nil {
		return bundled
	}
	if _, err := exec.LookPath("go"); err != nil {
		testneed.Missing(t, "go", err)
	}
	program := filepath.Join(t.TempDir(), "jacobi")
	build := exec.Command("go", "build", "-tags", "mpi", "-o", program, ".")
	build.Stderr = os.Stderr
	must.Succeed(t, build.Run())
	return program
}

func TestOneProgramUnderEachMPI(t *testing.T) {
	testmode.OnlyLong(t, "it builds the program again")
	program := built(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		exampletest.On(t, []string{"cpu", "cuda"}, func(t *testing.T, _ *unimem.Runtime) {
			for _, tcp := range []bool{false, true} {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				output, err := m.Command(ctx, mpirun.Options{Ranks: 2, TCP: tcp}, program, "-pes", "2", "-size", "131", "-steps", "25").CombinedOutput()
				if cancel(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				exampletest.WantLines(t, string(output), "by 4 PEs", "equals the serial result$")
			}
		})
	})
}
