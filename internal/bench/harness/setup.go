package harness

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bytesize"
	"github.com/unimem/unimem/internal/mem"
)

const (
	MiB        = 1 << 20
	GiB        = 1 << 30
	ChunkBytes = int(mem.ChunkBytes) // the unit in which unimem takes device memory

	// DefaultRuns is odd, so that the median is a run.
	DefaultRuns = 7
	maxRuns     = 1000
	maxSliceMiB = 64 << 10
)

// Options are the user's choices.
type Options struct {
	Device   string // empty: the first GPU, or else sim
	Runs     int
	SliceMiB int // 0: what suits the device
}

// A Setup is where and at what sizes the cases run.
type Setup struct {
	Device   string `json:"device"`
	Kind     string `json:"kind"`
	Hardware string `json:"hardware"`
	Cores    int    `json:"cores"`
	Go       string `json:"go"`
	NoGPU    string `json:"no_gpu,omitempty"` // why the baselines cannot run
	Runs     int    `json:"runs"`

	SliceBytes    int `json:"slice_bytes"`
	CPUSliceBytes int `json:"cpu_slice_bytes"`  // of the case on the cpu device
	HugeBytes     int `json:"huge_slice_bytes"` // of the slice whose size must not slow a launch
	LimitBytes    int `json:"limit_bytes"`      // on device memory, in the cases that set one

	Turns       int `json:"turns"`        // of the thrashing loop with a tiny kernel
	RereadTurns int `json:"reread_turns"` // of the one whose kernel reads a chunk many times
	ChurnRounds int `json:"churn_rounds"`

	LongKernel time.Duration `json:"long_kernel_ns"`
	MatrixRows int           `json:"matrix_rows"` // and columns

	Iterations  int `json:"iterations"`  // of the workloads that repeat a kernel
	Allocations int `json:"allocations"` // the most that are live at once

	TinyModel bool `json:"tiny_model"` // the decode workload has that in place of the standard one

	HostOperations int `json:"host_operations"` // how often a run of a shmem case repeats one that takes microseconds
}

// NewSetup checks the options and finds the device.
func NewSetup(o Options) (*Setup, error) {
	if o.Runs < 1 || o.Runs > maxRuns {
		return nil, fmt.Errorf("the number of runs is %d; it must be from 1 to %d", o.Runs, maxRuns)
	}
	if o.SliceMiB < 0 || o.SliceMiB > maxSliceMiB {
		return nil, fmt.Errorf("the size of a slice is %d MiB; it must be from 1 to %d", o.SliceMiB, maxSliceMiB)
	}
	s := &Setup{
		Cores: runtime.NumCPU(), Go: runtime.Version(), Runs: o.Runs,
		SliceBytes: GiB, CPUSliceBytes: 256 * MiB, HugeBytes: 16 * GiB,
		Turns: 2000, RereadTurns: 2000, ChurnRounds: 20_000,
		LongKernel: time.Second, MatrixRows: 4096,
		Iterations: 50, Allocations: 50_000, HostOperations: 2000,
	}
	if err := s.findDevice(o.Device); err != nil {
		return nil, err
	}
	if s.NoGPU != "" {
		// Kernels run on the host's cores then, and a GPU's sizes would take hours.
		s.SliceBytes = 128 * MiB
		s.Turns = 500
		s.RereadTurns = 5
		s.LongKernel = 200 * time.Millisecond
		s.Iterations = 2
		s.Allocations = 10_000
		s.TinyModel = true
	}
	if o.SliceMiB != 0 {
		s.SliceBytes, s.CPUSliceBytes = o.SliceMiB*MiB, o.SliceMiB*MiB
	}
	// The limit is two slices, in whole chunks. With an even number of chunks, the hot quarter of the
	// hot-set case fits wherever it starts.
	s.LimitBytes = 2 * ((s.SliceBytes + ChunkBytes - 1) / ChunkBytes * ChunkBytes)
	return s, nil
}

func (s *Setup) findDevice(name string) error {
	if name != "" {
		return s.use(name)
	}
	noGPU := s.use("cuda")
	if !errors.Is(noGPU, unimem.ErrNoDevice) {
		return noGPU
	}
	err := s.use("sim")
	s.NoGPU = noGPU.Error()
	return err
}

func (s *Setup) use(name string) error {
	rt, err := unimem.Open(unimem.Options{Devices: []string{name}})
	if err != nil {
		return err
	}
	info := rt.Devices()[0].Info()
	if info.Kind == "go" {
		return errors.Join(errors.New("the benchmarks need a device that runs CUDA C++, which go does not; choose cuda, cpu or sim"), rt.Close())
	}
	s.Device, s.Kind, s.Hardware = name, info.Kind, info.Name
	if s.Kind != "cuda" {
		s.NoGPU = "the chosen device is " + name
	}
	return rt.Close()
}

// Heading describes the setup, and starts the table that each result continues.
func (s *Setup) Heading() string {
	text := fmt.Sprintf("%s (%s), %d host cores, %s, slices of %s, a limit of %s, %d runs\n",
		s.Device, s.Hardware, s.Cores, s.Go, bytesize.Format(s.SliceBytes), bytesize.Format(s.LimitBytes), s.Runs)
	if s.NoGPU != "" {
		text += "no GPU: " + s.NoGPU + "\n"
	}
	return text + "\n" + report.TableHead()
}
