//go:build linux && amd64 && cgo

package shmem

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/internal/symmetric/cluster"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpirun"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpitest"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

// The test binary is also the program that mpirun starts, with one of these as its argument.
var roles = map[string]func(Options) error{
	"everything": func(options Options) error {
		if err := runScenarios(options); err != nil {
			return err
		}
		for _, f := range []failure{failures[0], failures[1], failures[3]} {
			if err := f.check(options); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
		if err := errors.Join(checkMismatch(options, "has returned", false), checkMismatch(options, "makes 1 elements", true), unequalHeaps(options), oneCannotStart(options), deadlocksAcrossProcesses(options)); err != nil {
			return err
		}
		options.KeepMPI = false
		if err := crash.check(options); err != nil {
			return err
		}
		return checkError(Run(Options{Runtime: options.Runtime}, func(*PE) error { return nil }), nil, "set KeepMPI")
	},
	"uneven": func(options Options) error {
		options.PEs, options.KeepMPI = 1+launchedRank()%2, false
		if os.Getenv("UNIMEM_SHMEM_APART") != "" { // the first and the last process share a machine
			cluster.Machine = fmt.Sprint(launchedRank() % 2)
		}
		return runScenarios(options)
	},
	"killed": func(options Options) error {
		options.KeepMPI = false
		return failure{act: func(*rig, []int32) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) }}.survive(options)
	},
	"spread": func(options Options) error {
		options.PEs, options.KeepMPI = 1, false
		return run(options, func(r *rig) error {
			all := r.Runtime().Devices()
			want("the device", r.Stream().Device(), all[r.Rank()%len(all)])
			linked := os.Getenv("UNIMEM_SHMEM_APART") == ""
			want("mapping the second PE", r.job.localRanks[1] != symmetric.Remote, linked || r.Rank() == 1)
			r.compile()
			kernelRing(r)
			kernelAtomics(r)
			return nil
		})
	},
	"linked GPUs":    onStandInGPUs(true),
	"unlinked GPUs":  onStandInGPUs(false),
	"exclusive GPUs": onExclusiveGPUs,
	"lingering": func(options Options) error {
		options.KeepMPI = false
		err := run(options, func(*rig) error { return nil })
		time.Sleep(time.Duration(launchedRank()) * 300 * time.Millisecond)
		return err
	},
	"untagged": func(options Options) error {
		cluster.UsesMPI = false
		return checkError(Run(options, func(*PE) error { return nil }), nil, "one of 2 processes", "-tags mpi")
	},
}

func launchedRank() (rank int) {
	_, _ = fmt.Sscan(os.Getenv("OMPI_COMM_WORLD_RANK")+os.Getenv("PMI_RANK"), &rank)
	return rank
}

func unequalHeaps(options Options) error {
	options.HeapBytes = int64(1+launchedRank()) << 20
	return checkError(Run(options, func(*PE) error { return nil }), nil, "1048576 bytes in process 0 and 2097152 in process 1")
}

// Process 1 fails before it has met the other, and then while they map their heaps.
func oneCannotStart(options Options) error {
	nothing, bad := func(*PE) error { return nil }, options
	bad.PEs = 1 - 2*launchedRank()
	if err := checkError(Run(bad, nothing), nil, "is to host -1 PEs"); err != nil || options.Runtime.Devices()[0].Info().Kind == "cuda" {
		return err
	}
	if launchedRank() == 1 {
		all := mem.Symmetric
		taken := must1(unix.MmapPtr(-1, 0, unsafe.Add(nil, all.Addr), uintptr(all.Bytes), unix.PROT_NONE,
			unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE|unix.MAP_FIXED_NOREPLACE))
		defer func() { must(unix.MunmapPtr(taken, uintptr(all.Bytes))) }()
	}
	return checkError(Run(options, nothing), nil, "addresses, which are not free")
}

// survive is check for the processes that outlive the last.
func (f failure) survive(options Options) error {
	f.text = "process"
	if os.Getenv("UNIMEM_SHMEM_APART") == "" {
		f.text = "process 1, with PEs 2 to 3, has been killed"
	}
	return f.check(options)
}

const rolePrefix = "role="

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || !strings.HasPrefix(os.Args[1], rolePrefix) {
		cluster.UsesMPI = false // also if the tests are built with the tag
		os.Exit(m.Run())
	}
	cluster.UsesMPI = true
	rt := must1(unimem.Open(unimem.Options{Devices: strings.Split(os.Args[2], ",")}))
	must(roles[strings.TrimPrefix(os.Args[1], rolePrefix)](Options{PEs: 2, Runtime: rt, KeepMPI: true}))
	fmt.Println("this process has passed")
}

func launchRanks(t *testing.T, m mpitest.MPI, o mpirun.Options, role, device string, passing int) {
	open(t, device)
	ctx, cancel := context.WithTimeout(t.Context(), 2*runDeadline)
	defer cancel()
	cmd := m.Command(ctx, o, must1(os.Executable()), rolePrefix+role, device)
	if role == "killed" {
		cmd.Env = append(cmd.Env, "UNIMEM_SHMEM_TIMEOUT=2s")
	}
	start := time.Now()
	output, err := cmd.CombinedOutput()
	passed := strings.Count(string(output), "this process has passed")
	if passed < passing || (err != nil && passing == o.Ranks) || (err == nil && passed == 0) || ctx.Err() != nil {
		t.Fatalf("after %s: %v\n%s", time.Since(start), err, output)
	}
}

func eachTransport(t *testing.T, test func(*testing.T, mpitest.MPI, mpirun.Options)) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Run("shared memory", func(t *testing.T) { test(t, m, mpirun.Options{Ranks: 2}) })
		t.Run("TCP", func(t *testing.T) { test(t, m, mpirun.Options{Ranks: 2, TCP: true}) })
	})
}

func TestTwoRanksOfTwoPEs(t *testing.T) {
	eachTransport(t, func(t *testing.T, m mpitest.MPI, o mpirun.Options) {
		for _, device := range devices {
			t.Run(device, func(t *testing.T) {
				if device == "cpu" {
					testmode.OnlyLong(t, "it repeats every scenario on another device")
				}
				launchRanks(t, m, o, "everything", device, 2)
			})
		}
	})
}

func TestThreeRanksOfUnevenSize(t *testing.T) {
	testmode.OnlyLong(t, "it repeats every scenario with a third rank")
	eachTransport(t, func(t *testing.T, m mpitest.MPI, o mpirun.Options) {
		o.Ranks = 3
		launchRanks(t, m, o, "uneven", map[string]string{"openmpi": "sim", "mpich": "cpu"}[m.Name], 3)
	})
}

// Where MPI leaves the other process alone, that must find out by itself.
func TestAProcessIsKilled(t *testing.T) {
	eachTransport(t, func(t *testing.T, m mpitest.MPI, o mpirun.Options) {
		o.Survive = true
		survivors := 0
		if m.LetsSurvive(o) {
			survivors = 1
		}
		for _, device := range []string{"cpu", "cuda"} {
			t.Run(device, func(t *testing.T) { launchRanks(t, m, o, "killed", device, survivors) })
		}
	})
}

func TestRanksSpreadOverTheDevices(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for names, o := range map[string]mpirun.Options{"sim,sim,sim": {Ranks: 3}, "sim,sim": {Ranks: 2, TCP: true}, "cuda:0,cuda:0": {Ranks: 2}} {
			t.Run(names, func(t *testing.T) { launchRanks(t, m, o, "spread", names, o.Ranks) })
		}
	})
}

func TestARankOutlivesAnother(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) { launchRanks(t, m, mpirun.Options{Ranks: 2}, "lingering", "cpu", 2) })
}

func TestSeveralRanksNeedTheTag(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) { launchRanks(t, m, mpirun.Options{Ranks: 2}, "untagged", "cpu", 2) })
}
