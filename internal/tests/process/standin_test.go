package process

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

// TestStandInDriver takes the cuda device through a driver that needs no GPU. Its parts share one test, since
// building the driver takes some seconds.
func TestStandInDriver(t *testing.T) {
	s := standIn{StandInEnvironment(t)}
	t.Run("tests for a GPU", s.testsForAGPU)
	t.Run("choice of GPUs", s.choiceOfGPUs)
	t.Run("no usable GPU", s.noUsableGPU)
	t.Run("first use", s.firstUse)
	t.Run("several GPUs", s.severalGPUs)
	t.Run("refused launch", s.refusedLaunch)
	t.Run("graphs", s.graphs)
	t.Run("failed calls", s.failedCalls)
}

type standIn struct{ environment []string }

// on runs f in a process of its own, which has the machine.
func (s standIn) on(t *testing.T, name string, machine cudatest.Machine, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		Isolated(t, func() {
			cudatest.SetMachine(machine)
			f(t)
		}, s.environment...)
	})
}

func machineOf(gpus ...cudatest.GPU) cudatest.Machine { return cudatest.Machine{GPUs: gpus} }

func wantContexts(t *testing.T, gpus ...int) {
	t.Helper()
	must.Equal(t, "the GPUs with a context", fmt.Sprint(cudatest.Used().Contexts), fmt.Sprint(gpus))
}

// roundTripOn has a kernel of one device rewrite what the host has written.
func roundTripOn(r *Rig, device int) {
	r.T.Helper()
	s := r.Filled(Block+5, 3)
	r.RunOn(r.Devices()[device].Stream(), "scramble", len(s), s, len(s), 0)
	WantEach(r.T, s, Tripled(3, 1))
	must.Succeed(r.T, unimem.Free(s))
}

// These tests are quick. With those that packages api and placement rerun, they make every kind of call that the
// cuda device has for a Runtime.
func (s standIn) testsForAGPU(t *testing.T) {
	RerunOnStandIn(t, s.environment,
		"TestAFailedKernelLosesOnlyWhatItsDeviceHad",
		"TestAKernelOfABatchFails",
		"TestCloseLeavesNothingBehind",
		"TestABurstOfStreamsLeavesNoThreads",
		"TestAGPUStartsAtItsFirstLaunch",
		"TestResultsAreReadBesideACapture",
		"TestAWholeRuntimeLivesBesideACapture",
		"TestADoCapturesItsOwnStream",
		"TestOtherStreamsAreAwaitedBesideACapture",
		"TestKernelsPrintBesideACapture",
	)
}

func (s standIn) choiceOfGPUs(t *testing.T) {
	idle, busy, full := cudatest.Idle, cudatest.Busy, cudatest.Full
	prohibited, unfit, exclusive, shared, crowded := idle, idle, idle, idle, idle
	prohibited.Mode, unfit.Lacks, exclusive.Mode = cudatest.Prohibited, cudatest.HostPointers, cudatest.Exclusive
	shared.Taken, crowded.Taken = 4<<30, idle.Memory-600<<20
	blind := func(gpus ...cudatest.GPU) cudatest.Machine { return cudatest.Machine{GPUs: gpus, NoNVML: true} }
	for name, c := range map[string]struct {
		machine cudatest.Machine
		devices string
		first   int
	}{
		"all usable":             {machineOf(idle, shared, exclusive, idle), "[cuda:0 cuda:1 cuda:2 cuda:3]", 0},
		"first busy":             {machineOf(busy, idle, idle, idle), "[cuda:1 cuda:2 cuda:3]", 1},
		"first nearly full":      {machineOf(crowded, idle), "[cuda:1]", 1},
		"later ones occupied":    {machineOf(idle, full, busy, idle), "[cuda:0 cuda:3]", 0},
		"unfit and prohibited":   {machineOf(unfit, idle, prohibited, idle), "[cuda:1 cuda:3]", 1},
		"none better":            {machineOf(full, crowded), "[cuda:1]", 1},
		"occupied, with no NVML": {blind(busy, full, idle, idle), "[cuda:2 cuda:3]", 2},
	} {
		s.on(t, name, c.machine, func(t *testing.T) {
			r := NewRig(t, unimem.Options{})
			must.Equal(t, "the devices", fmt.Sprint(r.Devices()), c.devices)
			roundTripOn(r, 0)
			must.Succeed(t, r.Close())
			wantContexts(t, c.first)
			// The process's own context does not make its GPU look occupied.
			must.Equal(t, "the devices of a second Runtime", fmt.Sprint(NewRig(t, unimem.Options{}).Devices()), c.devices)
		})
	}
	s.on(t, "only the last is used", machineOf(idle, idle, idle), func(t *testing.T) {
		r := NewRig(t, unimem.Options{})
		HostFill(r.Make(Block), 1)
		wantContexts(t)
		roundTripOn(r, 2)
		must.Succeed(t, r.Close())
		wantContexts(t, 2)
	})
	s.on(t, "named", machineOf(idle, busy, full, idle), func(t *testing.T) {
		must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Devices: []string{"cuda:1"}})), unimem.ErrNoDevice, "cuda:1", "another process has the GPU to itself")
		must.Fail(t, ErrorOf(unimem.Open(unimem.Options{Devices: []string{"cuda:2"}})), unimem.ErrOutOfMemory, "cuda:2")
		roundTripOn(NewRig(t, unimem.Options{Devices: []string{"cuda:3"}}), 0)
		wantContexts(t, 3)
	})
	s.on(t, "too old for any NVRTC", machineOf(cudatest.GPU{Arch: 35, Memory: 8 << 30}), func(t *testing.T) {
		rt, err := unimem.Open(unimem.Options{})
		must.Succeed(t, err)
		must.Fail(t, ErrorOf(rt.Compile(KernelSource)), unimem.ErrNoCompiler, "for sm_35 and a driver of CUDA 13.0")
		must.Succeed(t, rt.Close())
	})
}

func (s standIn) noUsableGPU(t *testing.T) {
	underWSL := cudatest.Idle
	underWSL.Lacks = cudatest.HostPointers
	for name, c := range map[string]struct {
		machine   cudatest.Machine
		initError int
		library   string // in place of the stand-in
		cause     string // empty for silence
	}{
		"WSL2":         {machine: machineOf(underWSL), cause: "cuda:0: Stand-in GPU 0 cannot use host memory"},
		"mismatch":     {machine: machineOf(cudatest.Idle), initError: 803, cause: "does not start.*CUDA error 803"},
		"too old":      {machine: cudatest.Machine{Version: 11080, GPUs: []cudatest.GPU{cudatest.Idle}}, cause: `supports CUDA 11\.8`},
		"all taken":    {machine: machineOf(cudatest.Busy, cudatest.Full), cause: "cuda:0: .*another process.*cuda:1: .*out of memory"},
		"not a driver": {library: "libm.so.6", cause: "cuInit"},
		"no GPU":       {},
		"no driver":    {library: "/missing/libcuda.so.1"},
	} {
		t.Run(name, func(t *testing.T) {
			if IsChild(t) {
				cudatest.SetMachine(c.machine)
				if c.initError != 0 {
					cudatest.Fail(cudatest.Failure{Function: "cuInit", Error: c.initError})
				}
				if c.library != "" {
					t.Setenv("UNIMEM_LIBCUDA", c.library)
				}
				for range 2 {
					must.Equal(t, "the devices", fmt.Sprint(NewRig(t, unimem.Options{}).Devices()), "[cpu]")
				}
				return
			}
			output, err := RunChild(t, s.environment...)
			pattern := "^$"
			if c.cause != "" {
				pattern = "^unimem: running on cpu, since no GPU can be used: .*" + c.cause + ".*\n$"
			}
			told := strings.Join(regexp.MustCompile(`(?m)^(?:[^ =\-P].*)\n`).FindAllString(output, -1), "")
			if err != nil || !regexp.MustCompile(pattern).MatchString(told) {
				t.Fatalf("got %v, and want the lines %q in:\n%s", err, pattern, output)
			}
		})
	}
}

func (s standIn) firstUse(t *testing.T) {
	idle, half := cudatest.Idle, cudatest.Idle
	half.Taken = half.Memory / 2
	for name, use := range map[string]func(*Rig, *unimem.Device) error{
		"launch": func(r *Rig, d *unimem.Device) error { return d.Stream().Launch(r.Kernels["dawdle"], OneThread, 1) },
		"stream": func(_ *Rig, d *unimem.Device) error { return ErrorOf(d.NewStream()) },
		"make": func(r *Rig, d *unimem.Device) error {
			return ErrorOf(unimem.Make[byte](r.Runtime, 1, unimem.OnDevice(d)))
		},
		"prefetch": func(r *Rig, d *unimem.Device) error { return unimem.Prefetch(r.Filled(Block, 1), d, nil) },
		"do":       func(_ *Rig, d *unimem.Device) error { return d.Stream().Do(func(unimem.Native) error { return nil }) },
	} {
		s.on(t, name, machineOf(idle, idle, half, idle), func(t *testing.T) {
			t.Setenv("UNIMEM_TRACE", t.TempDir()+"/trace.json")
			r := NewRig(t, unimem.Options{})
			d, module := r.Devices()[2], r.Module
			closed, err := r.Compile(PrintingKernel)
			must.Succeed(t, err)
			must.Succeed(t, errors.Join(ErrorOf(closed.Kernel("announce")), closed.Close()))
			must.Fail(t, ErrorOf(module.Kernel("missing")), nil, "no kernel is named")
			must.Succeed(t, module.SetGlobal("gate_timeouts", uint32(7)))
			must.Succeed(t, errors.Join(unimem.Advise(r.Make(1), unimem.Prefer(d)), d.Stream().Sync(), r.Sync()))
			must.Equal(t, "the unused GPU", d.Info(), unimem.DeviceInfo{Name: "Stand-in GPU 2", Kind: "cuda", Memory: half.Memory, Free: half.Memory / 2, Multiprocessors: 8, Arch: "sm_90"})
			wantContexts(t)

			// Another process fills the GPU for a while.
			cudatest.SetMachine(machineOf(idle, idle, cudatest.Full, idle))
			must.Fail(t, use(r, d), unimem.ErrOutOfMemory, "cuda:2")
			roundTripOn(r, 0)
			cudatest.SetMachine(machineOf(idle, idle, half, idle))
			must.Succeed(t, use(r, d))
			wantContexts(t, 0, 2)

			seen := r.Make(1)
			r.RunOn(d.Stream(), "count_timeouts", 1, seen)
			must.Equal(t, "the variable that was set before", seen[0], 7)
			roundTripOn(r, 2)
			must.Succeed(t, r.Close())
			// Each context keeps unimem's own module.
			must.Equal(t, "what is left", fmt.Sprint(cudatest.Used()), fmt.Sprint(cudatest.Usage{Contexts: []int{0, 2}, Modules: 2}))
		})
	}
	s.on(t, "of plain code", machineOf(idle, idle), func(t *testing.T) {
		compiler, err := nvrtc.Load()
		must.Succeed(t, err)
		program, err := compiler.Compile(kernel.Source{Text: KernelSource}, idle.Arch)
		must.Succeed(t, err)
		r := NewRig(t, unimem.Options{})
		module, err := r.Load(program.Code)
		must.Succeed(t, err)
		must.Fail(t, ErrorOf(module.Kernel("missing")), nil, "missing")
		r.Kernels["count_timeouts"], err = module.Kernel("count_timeouts")
		must.Succeed(t, errors.Join(err, module.SetGlobal("gate_timeouts", uint32(7))))
		wantContexts(t, 0)
		seen := r.Make(1)
		r.RunOn(r.Devices()[1].Stream(), "count_timeouts", 1, seen)
		must.Equal(t, "the variable that was set before", seen[0], 7)
	})
	s.on(t, "by many goroutines", machineOf(idle, idle, idle), func(t *testing.T) {
		r := NewRig(t, unimem.Options{})
		stopSetting := Meanwhile(t, func() error { return r.Module.SetGlobal("gate_timeouts", uint32(1)) })
		var users sync.WaitGroup
		for i := range 6 {
			users.Go(func() { roundTripOn(r, 1+i%2) })
		}
		users.Wait()
		stopSetting()
	})
}

func (s standIn) severalGPUs(t *testing.T) {
	for _, apart := range []bool{false, true} {
		machine := cudatest.Machine{GPUs: []cudatest.GPU{cudatest.Idle, cudatest.Idle}, NoPeerAccess: apart}
		s.on(t, fmt.Sprint("apart=", apart), machine, func(t *testing.T) {
			r := NewRig(t, unimem.Options{})
			moving, inPlace, weights := r.Filled(2*Block, 1), r.MakeWith(2*Block, unimem.OnHost()), r.Filled(2*Block, 0)
			must.Succeed(t, unimem.Advise(weights, unimem.ReadMostly(true)))
			const turns = 6
			for turn := range turns {
				stream := r.Devices()[turn%2].Stream()
				r.RunOn(stream, "scramble", len(moving), moving, len(moving), 0)
				r.RunOn(stream, "add", len(inPlace), inPlace, inPlace, weights, len(inPlace))
			}
			must.Equal(t, "whether data went through the host", r.Stats().BytesToHost > 0, apart)
			WantEach(t, moving, Tripled(1, turns))
			WantEach(t, inPlace, func(i uint32) uint32 { return turns * i })

			must.Succeed(t, r.Devices()[1].Stream().Launch(r.Kernels["crash"], OneThread, r.Make(1), r.Make(Block), 8))
			must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "cuda:1", "kernel crash")
			must.Succeed(t, unimem.Copy(make([]uint32, len(moving)), moving, nil))
		})
	}
}

// cuda.h says which errors end the context.
func (s standIn) refusedLaunch(t *testing.T) {
	for code, sticky := range map[int]bool{701: false, 711: false, 712: false, 713: false, 226: true, 721: true} {
		s.on(t, fmt.Sprint(code), machineOf(cudatest.Idle), func(t *testing.T) {
			r := NewRig(t, unimem.Options{})
			x := r.Computed(Block, 1)
			cudatest.Fail(cudatest.Failure{Function: "cuLaunchKernel", Error: code, EndsContext: sticky})
			err := r.Launch(r.Kernels["scramble"], unimem.Over(Block), x, Block, 0)
			must.Equal(t, fmt.Sprintf("whether %q is a loss", err), errors.Is(err, unimem.ErrDeviceLost), sticky)
			if sticky {
				must.Fail(t, ErrorOf(unimem.Open(unimem.Options{})), unimem.ErrDeviceLost, fmt.Sprint("CUDA error ", code))
				return
			}
			must.Fail(t, err, nil, fmt.Sprint("CUDA error ", code))
			WantEach(t, x, From(1))
			roundTripOn(r, 0)
		})
	}
}

// Each call of a function fails in its turn, with an error that leaves the context alive. The program gets an error,
// or else the right result.
func (s standIn) failedCalls(t *testing.T) {
	for _, function := range []string{
		"cuMemAddressReserve", "cuMemCreate", "cuMemMap", "cuMemSetAccess", "cuMemUnmap", "cuMemHostRegister",
		"cuMemHostGetDevicePointer", "cuMemHostUnregister", "cuMemcpyAsync", "cuMemcpyHtoDAsync", "cuMemsetD8Async", "cuStreamCreate",
		"cuEventCreate", "cuEventRecord", "cuEventQuery", "cuModuleLoadDataEx", "cuModuleGetFunction", "cuLaunchKernel",
	} {
		s.on(t, function, machineOf(cudatest.Idle), func(t *testing.T) {
			mostTurns := testmode.Pick(2, 6)
			for turn := range mostTurns {
				cudatest.Fail(cudatest.Failure{Function: function, Error: 999, After: turn})
				err := checkedSession(t)
				if cudatest.CancelFailures() == 0 {
					continue
				}
				must.Equal(t, "whether the function is ever called", turn > 0, true)
				if function == "cuMemHostUnregister" { // copies would go on using the pages that stay pinned
					must.Fail(t, err, unimem.ErrDeviceLost, "only a new process")
				} else {
					must.Succeed(t, err)
				}
				break
			}
		})
	}
}

// checkedSession returns the first error of a Runtime's life, and fails the test at a wrong value.
func checkedSession(t *testing.T) (err error) {
	rt, err := unimem.Open(unimem.Options{Devices: []string{"cuda"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	module, err := rt.Compile(KernelSource)
	if err != nil {
		return err
	}
	add, err := module.Kernel("add")
	if err = errors.Join(err, module.SetGlobal("gate_timeouts", uint32(1))); err != nil {
		return err
	}
	input, errInput := unimem.Make[uint32](rt, Block)
	sum, errSum := unimem.Make[uint32](rt, Block)
	inPlace, errInPlace := unimem.Make[uint32](rt, Block, unimem.OnHost())
	if err := errors.Join(errInput, errSum, errInPlace); err != nil {
		return err
	}
	result := make([]uint32, Block)
	for seed := range uint32(2) {
		HostFill(input, seed)
		HostFill(inPlace, 0)
		err := cmp.Or(
			rt.Launch(add, unimem.Over(Block), sum, sum, input, Block),
			rt.Launch(add, unimem.Over(Block), sum, sum, inPlace, Block),
			unimem.Copy(result, sum, nil))
		if err != nil {
			return err
		}
		WantEach(t, result, func(i uint32) uint32 { return seed + 2*i })
		if err := cmp.Or(unimem.Discard(input, nil), unimem.Discard(sum, nil), unimem.Discard(inPlace, nil), rt.Sync()); err != nil {
			return err
		}
	}
	return nil
}
