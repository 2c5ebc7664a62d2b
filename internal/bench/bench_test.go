package bench

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/gokernels"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/openshmem"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bench/workloads"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpirun"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

func TestMain(m *testing.M) {
	openshmem.ServeRank()
	gokernels.ServeFirstLaunch()
	os.Exit(m.Run())
}

func needOpenMPI(t *testing.T) {
	_, noCompiler := exec.LookPath("oshcc")
	_, noLauncher := mpirun.Find("openmpi")
	if err := errors.Join(noLauncher, noCompiler); err != nil {
		testneed.Missing(t, "openmpi", err)
	}
}

// The sizes that the cases are expected to have.
const (
	blockBytes   = 2 << 20
	chunkBytes   = 32 << 20
	weightBytes  = 4 << 20
	clients      = 3
	maxHotPasses = 10
)

// A bound holds for every sample of a figure.
type bound struct {
	figure string
	lo, hi float64
}

func (b bound) check(t *testing.T, r report.Result) {
	t.Helper()
	for _, f := range r.Figures {
		if f.Name == b.figure {
			if len(f.Samples) != 2 || f.Min < b.lo || f.Max > b.hi {
				t.Errorf("%s is %v, want two samples from %v to %v", f.Name, f.Samples, b.lo, b.hi)
			}
			return
		}
	}
	t.Errorf("no figure is named %q in\n%s", b.figure, r.Table(true))
}

func byteBounds(device string) map[string][]bound {
	const slice, limit = benchtest.SliceMiB * harness.MiB, 2 * chunkBytes
	host := bound{"host, by Stats, with 60 MiB of slices", 3 * slice, 5 * slice}
	flatHost := bound{"growth: host, by Stats", 0, 0}
	answers := bound{"right answers", 100, 100}
	served := []bound{
		{"3 streams, unimem: requests beside it", clients, math.Inf(1)},
		{"100 streams, unimem: requests beside it", clients, math.Inf(1)},
	}
	if device == "cpu" {
		return map[string][]bound{
			"round-trip":  {{"1 goroutine: unimem Rolling: to device", 0, 0}, {"1 goroutine: unimem Rolling: to host", 0, 0}},
			"memory":      {host},
			"churn":       {flatHost},
			"requests":    {answers, {"weights moved, over all bursts so far", 0, 0}},
			"long-kernel": served,
		}
	}
	return map[string][]bound{
		"round-trip": {
			{"1 goroutine: unimem Lazy: to device", 2 * slice, 2 * slice},
			{"8 goroutines: unimem Lazy: to device", 2 * slice, 2 * slice},
			{"8 goroutines: unimem Lazy: to host", slice, slice},
			{"1 goroutine: unimem Rolling: to device", 2 * slice, 2 * slice},
			{"1 goroutine: unimem Rolling: to host", slice, slice},
			// Readers whose shares are this short can pass for lone ones, and get 64 KiB of a block before all of it.
			{"8 goroutines: unimem Rolling: to host", slice, slice + slice/blockBytes*64<<10},
		},
		"go-kernels": {
			{"saxpy: moved by Go, above C++", 0, 0}, {"stencil: moved by Go, above C++", 0, 0},
			{"sparse product: moved by Go, above C++", 0, 0}, {"reduction: moved by Go, above C++", 0, 0},
			{"tiled product: moved by Go, above C++", 0, 0}, {"n-body: moved by Go, above C++", 0, 0},
		},
		"one-element":      {{"moved to read one element", 4096, blockBytes}},
		"host-limit-read":  {{"on the host afterwards", 0, 10 * harness.MiB}},
		"host-limit-touch": {{"on the host, of " + map[string]string{"sim": "40 MiB", "cuda": "160 MiB"}[device], blockBytes, slice}},
		"host-limit-add":   {{"moved by the adds", 0, 0}},
		"rules":            {{"without first-touch: bytes", 32, 32}, {"without rewrites: faults", 1.5, 2}, {"without lone-reads: bytes", 1.5, 32}},
		"relaunch":         {{"moved by a second launch", 0, 0}},
		"memory":           {host, {"device, by Stats, with 60 MiB of slices", 3 * slice, 5 * slice}},
		"prefetch":         {{"to device: moved by Prefetch", slice, slice}, {"to host: moved by Prefetch", slice, slice}},
		"scan": {
			{"1.25x the limit: migrated in a pass", 0, 0},
			{"1.5x the limit: migrated in a pass", 0, 0},
			{"2x the limit: migrated in a pass", 0, 0},
			{"3x the limit: migrated in a pass", 0, 0},
			{"3x the limit: device memory", limit, limit},
		},
		"hot-set": {
			// A quarter ends inside a chunk at this size, and half a chunk takes longer to look hot.
			{"passes until the hot quarter is resident", 1, maxHotPasses - 1},
			{"migrated in those passes", chunkBytes / 2, limit},
			{"migrated in the next pass", 0, 0},
			{"device memory", limit, limit},
		},
		"thrash": {
			{"tiny kernel, handling off: moved in a turn", 2 * blockBytes, 2 * blockBytes},
			{"rereading kernel, handling off: moved in a turn", 2 * blockBytes, 2 * blockBytes},
		},
		"churn":       {flatHost, {"growth: device, by Stats", 0, 0}},
		"requests":    {answers, {"weights moved, over all bursts so far", weightBytes, weightBytes}},
		"long-kernel": served,
		"replicas": {
			{"uploaded to device 0, in 5 passes", slice, slice},
			{"uploaded to device 1, in 5 passes", slice, slice},
			{"fetched from device 0, in 5 passes", 0, 0},
			{"fetched from device 1, in 5 passes", 0, 0},
		},
	}
}

var slowCases = []string{"shmem", "shmem-cpu", "shmem-tcp", "scan", "many-allocations", "many-streams", "tracing", "rules", "parallel", "parallel-host"}

func TestEveryCase(t *testing.T) {
	notRun := map[string]map[string]bool{
		"sim": {"kernel": true, "launch": true, "first-run": true, "sgemm": true, "mat-mul": true},
		"cpu": {
			"kernel": true, "launch": true, "first-run": true, "one-element": true, "relaunch": true,
			"prefetch": true, "scan": true, "hot-set": true, "thrash": true, "tracing": true,
			"sgemm": true, "mat-mul": true, "replicas": true, "faults": true, "rules": true,
			"host-limit-read": true, "host-limit-touch": true, "host-limit-add": true,
		},
	}
	for _, device := range []string{"sim", "cpu", "cuda"} {
		t.Run(device, func(t *testing.T) {
			if device == "cpu" {
				testmode.OnlyLong(t, "sim runs the same cases, and more")
			}
			setup := benchtest.Setup(t, device)
			for _, c := range Cases() {
				t.Run(c.Name, func(t *testing.T) {
					if slices.Contains(slowCases, c.Name) {
						testmode.OnlyLong(t, "the case takes seconds at its smallest size")
					}
					if device == "cuda" && (c.Name == "sgemm" || c.Name == "mat-mul") {
						cublastest.Load(t)
					}
					if strings.HasPrefix(c.Name, "shmem-") {
						needOpenMPI(t)
					}
					setup := *setup
					if device != "cuda" && (workloads.Includes(c) || c.Name == "scaling" || c.Name == "bookkeeping") {
						setup.SliceBytes = 3 * harness.MiB // their kernels and checks take long on two cores
					}
					r := c.Run(&setup, nil)
					if skips := notRun[device][c.Name]; r.Error != "" || (r.NotRun != "") != skips || (len(r.Figures) == 0) != skips {
						t.Fatalf("got\n%s", r.Table(true))
					}
					for _, b := range byteBounds(device)[c.Name] {
						b.check(t, r)
					}
				})
			}
		})
	}
}

func TestHotQuarterOfWholeChunks(t *testing.T) {
	testmode.OnlyLong(t, "it scans hundreds of MiB")
	setup := benchtest.Setup(t, "sim")
	setup.LimitBytes = 4 * chunkBytes
	hotSet, err := Select([]string{"hot-set"})
	must.Succeed(t, err)
	r := hotSet[0].Run(setup, nil)
	bound{"passes until the hot quarter is resident", 1, 3}.check(t, r)
	bound{"migrated in those passes", 3 * chunkBytes, 3 * chunkBytes}.check(t, r)
}
