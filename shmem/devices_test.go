//go:build linux && amd64 && cgo

package shmem

import (
	"os"
	"slices"
	"testing"

	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpirun"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpitest"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// onStandInGPUs is a role for three ranks, on a machine with four GPUs.
func onStandInGPUs(atomics bool) func(Options) error {
	return func(Options) error {
		cudatest.SetMachine(cudatest.Machine{GPUs: slices.Repeat([]cudatest.GPU{cudatest.Idle}, 4), NoPeerAtomics: !atomics})
		return run(Options{}, func(r *rig) error {
			want("the GPU", r.Stream().Device(), r.Runtime().Devices()[r.Rank()])
			wantSlice("the GPUs with a context", cudatest.Used().Contexts, r.Rank())
			_, err := Peer(r.PE, newSlice[int](r, 1), r.next())
			want("mapping the next PE", err == nil, atomics && os.Getenv("UNIMEM_SHMEM_APART") == "")
			putRightAfterMake(r)
			hostSignals(r)
			return nil
		})
	}
}

// In the exclusive compute mode, each rank's Open takes the first GPU that no other rank has yet.
func onExclusiveGPUs(Options) error {
	exclusive := cudatest.Idle
	exclusive.Mode = cudatest.Exclusive
	gpus := slices.Repeat([]cudatest.GPU{exclusive}, 4)
	for taken := range launchedRank() {
		gpus[taken] = cudatest.Busy
	}
	cudatest.SetMachine(cudatest.Machine{GPUs: gpus})
	return run(Options{}, func(r *rig) error {
		wantSlice("the GPUs with a context", cudatest.Used().Contexts, r.Rank())
		return nil
	})
}

// The choice is the same under every MPI.
func TestRanksSpreadOverStandInGPUs(t *testing.T) {
	testmode.OnlyLong(t, "it starts three ranks four times")
	launcher, err := mpirun.Find("openmpi")
	if err != nil {
		testneed.Missing(t, "openmpi", err)
	}
	launcher.Env = cudatest.Build(t, kernel.Source{Text: symmetric.ServiceSource, Library: symmetric.Library}).Environment()
	m := mpitest.MPI{Launcher: launcher}
	launchRanks(t, m, mpirun.Options{Ranks: 3}, "linked GPUs", "cpu", 3)
	launchRanks(t, m, mpirun.Options{Ranks: 3, TCP: true}, "linked GPUs", "cpu", 3)
	launchRanks(t, m, mpirun.Options{Ranks: 3}, "unlinked GPUs", "cpu", 3)
	launchRanks(t, m, mpirun.Options{Ranks: 3}, "exclusive GPUs", "cpu", 3)
}
