// Package mpitest finds each MPI for tests.
package mpitest

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/mpi/mpirun"
	"github.com/unimem/unimem/internal/testneed"
)

// MPI is an installed one.
type MPI struct{ mpirun.Launcher }

// Each runs a subtest for Open MPI and for MPICH, which need "openmpi" and "mpich".
func Each(t *testing.T, test func(*testing.T, MPI)) {
	for _, name := range []string{"openmpi", "mpich"} {
		t.Run(name, func(t *testing.T) {
			launcher, err := mpirun.Find(name)
			if err != nil {
				testneed.Missing(t, name, err)
			}
			test(t, MPI{launcher})
		})
	}
}

// Compiler returns its mpicc.
func (m MPI) Compiler(t *testing.T) string {
	path, err := exec.LookPath(strings.Replace(m.Program, "mpirun", "mpicc", 1))
	if err == nil {
		probe := exec.Command(path, "-fsyntax-only", "-xc", "/dev/stdin")
		if probe.Stdin = strings.NewReader("#include <mpi.h>\n"); probe.Run() != nil {
			err = errors.New("mpicc finds no mpi.h")
		}
	}
	if err != nil {
		testneed.Missing(t, m.Name, err)
	}
	return path
}
