package api

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// These tests give the engine a kernel that stands for the translator's result, so that they choose its every detail.

//go:embed testdata/translated.cu
var stepSource string

// A step sets out[i] to add+in[i]+extra[i], and then may panic with the last digit of add.
type step struct {
	in, out []uint32
	extra   uintptr
	add     uint32
	panics  bool
}

var stepKernel = gokernel.Kernel{
	Name: "step", Symbol: "step_1234", Source: stepSource, Size: unsafe.Offsetof(step{}.panics) + 1,
	Fields: []gokernel.Field{
		{Name: "in", Offset: unsafe.Offsetof(step{}.in), ElemBytes: 4, ElemAlign: 4, Mode: mem.Reads, Extent: gokernel.Length},
		{Name: "out", Offset: unsafe.Offsetof(step{}.out), ElemBytes: 4, ElemAlign: 4, Mode: mem.Writes, Extent: gokernel.FirstN},
	},
}

// stepWith returns a changed copy of stepKernel.
func stepWith(change func(*gokernel.Kernel)) *gokernel.Kernel {
	k := stepKernel
	change(&k)
	return &k
}

var followingStep = stepWith(func(k *gokernel.Kernel) { k.FollowsPointers, k.WritesThroughPointers = true, true })

func (s step) launch(on unimem.Launcher) error { return s.launchAs(&stepKernel, on) }

func (s step) launchAs(k *gokernel.Kernel, on unimem.Launcher) error {
	var target engine.Target
	switch on := on.(type) {
	case *unimem.Runtime:
		target.Runtime = (*engine.Runtime)(on)
	case *unimem.Stream:
		target.Stream = (*engine.Stream)(on)
	case *unimem.Batch:
		target.Batch = (*engine.Batch)(on)
	}
	grid := engine.Grid(unimem.Over(len(s.out)))
	return target.LaunchTranslated(k, &grid, len(s.out), unsafe.Pointer(&s))
}

// wantCount checks that s holds first, first+1, and so on.
func wantCount(t *testing.T, s []uint32, first uint32) {
	t.Helper()
	for i, got := range s {
		if got != first+uint32(i) {
			t.Fatalf("element %d is %d, and should be %d", i, got, first+uint32(i))
		}
	}
}

// onEveryDeviceAndChecked also runs f on sim with the checker.
func onEveryDeviceAndChecked(t *testing.T, f func(*testing.T, *Rig)) {
	On(t, EveryDevice, unimem.Options{}, f)
	t.Run("checked", func(t *testing.T) {
		t.Setenv("UNIMEM_CHECK", "1")
		On(t, []string{"sim"}, unimem.Options{}, f)
	})
}

func TestATranslatedKernelRunsOnEachLauncher(t *testing.T) {
	onEveryDeviceAndChecked(t, func(t *testing.T, r *Rig) {
		const n = 1000
		a, b := r.Filled(n, 0), r.Make(n)
		must.Succeed(t, step{in: a, out: b, add: 1}.launch(r.Runtime))
		must.Succeed(t, step{in: b, out: a, add: 2}.launch(r.NewStream()))
		must.Succeed(t, step{in: make([]uint32, 0, 1)}.launch(r.Runtime))
		wantCount(t, a, 3)

		batch := r.NewStream().NewBatch()
		for range 2 {
			must.Succeed(t, step{in: a, out: b, add: 1}.launch(batch))
			must.Succeed(t, step{in: b, out: a, add: 1}.launch(batch))
		}
		for range 4 {
			must.Succeed(t, batch.Submit())
		}
		wantCount(t, a, 19)
		must.Succeed(t, unimem.Free(b))
		must.Fail(t, batch.Submit(), unimem.ErrNotShared, "launch step: field out has been freed")
	})
}

func TestATranslatedKernelMovesOnlyWhatItMust(t *testing.T) {
	On(t, Discrete, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, r *Rig) {
		in, out := r.Filled(Block, 0), r.Filled(Block, 9)
		before := r.Stats()
		must.Succeed(t, step{in: in, out: out, add: 1}.launch(r.Runtime))
		wantCount(t, in, 0)
		wantCount(t, out, 1)
		after := r.Stats()
		must.Equal(t, "bytes uploaded", after.BytesToDevice-before.BytesToDevice, BlockBytes)
		must.Equal(t, "bytes fetched", after.BytesToHost-before.BytesToHost, BlockBytes)
		must.Equal(t, "the host's bytes", after.HostBytes, before.HostBytes)
	})
}

func TestATranslatedKernelReadsReplicas(t *testing.T) {
	On(t, AnyTwo, unimem.Options{}, func(t *testing.T, r *Rig) {
		in := r.ReadMostly(Block, 5)
		for range 2 {
			for _, d := range r.Devices() {
				out := r.Make(100)
				must.Succeed(t, step{in: in[10:], out: out}.launch(d.Stream()))
				wantCount(t, out, 15)
			}
		}
	})
}

// The kernel reads its output through a pointer, although it only writes the field.
func TestATranslatedKernelFollowsPointers(t *testing.T) {
	onEveryDeviceAndChecked(t, func(t *testing.T, r *Rig) {
		for _, n := range []int{100, Block} {
			other, out := r.Filled(n, 7), r.Filled(n, 20)
			must.Succeed(t, step{out: out, extra: mem.SpanOf(out).Addr, add: 1}.launchAs(followingStep, r.Runtime))
			wantCount(t, out, 21)
			must.Succeed(t, step{out: out, extra: mem.SpanOf(other).Addr}.launchAs(followingStep, r.Runtime))
			wantCount(t, out, 7)
		}
	})
}

func TestErrorsNameTheField(t *testing.T) {
	r, other := NewRig(t, unimem.Options{Devices: []string{"sim"}}), NewRig(t, unimem.Options{Devices: []string{"sim"}})
	good, freed := r.Make(8), r.Make(8)
	must.Succeed(t, unimem.Free(freed))
	for text, bad := range map[string][]uint32{
		"is Go memory; allocate it with unimem.Make": make([]uint32, 8),
		"has been freed":             freed,
		"belongs to another Runtime": other.Make(8),
		"is symmetric memory":        unsafe.Slice((*uint32)(unsafe.Add(nil, mem.Symmetric.Addr)), 8),
	} {
		for _, on := range []unimem.Launcher{r.Runtime, r.NewStream().NewBatch()} {
			must.Fail(t, step{in: bad, out: good}.launch(on), unimem.ErrNotShared, "unimem: launch step: field in "+text)
			must.Fail(t, step{in: good, out: bad}.launch(on), unimem.ErrNotShared, "unimem: launch step: field out "+text)
		}
	}
	strict := stepWith(func(k *gokernel.Kernel) {
		k.Fields = slices.Clone(k.Fields)
		k.Fields[1].ElemAlign = 8
	})
	must.Fail(t, step{out: good[1:]}.launchAs(strict, r.Runtime), nil, "field out is not aligned to 8 bytes")
	huge := stepWith(func(k *gokernel.Kernel) { k.Size = 1 << 16 })
	must.Fail(t, step{out: good}.launchAs(huge, r.Runtime), nil, "the struct has 65536 bytes")

	closed := r.NewStream()
	must.Succeed(t, closed.Close())
	must.Fail(t, step{out: good}.launch(closed), unimem.ErrClosed, "launch step")
	must.Fail(t, step{out: good}.launch(new(unimem.Runtime)), nil, "the Runtime is nil")
}

func TestATranslatedKernelComesFromAnImage(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	good, err := unimem.Build(stepSource, []string{"cpu"})
	must.Succeed(t, err)
	lacking, err := unimem.Build(strings.ReplaceAll(stepSource, "step_1234", "step_99"), []string{"cpu"})
	must.Succeed(t, err)
	damaged := slices.Clone(good)
	damaged[len(damaged)/2]++

	var looks atomic.Int32
	images := [][]byte{nil, damaged, lacking}
	k := stepWith(func(k *gokernel.Kernel) {
		k.Source = "this is no C++"
		k.Images = func() [][]byte {
			looks.Add(1)
			return images
		}
	})
	must.Fail(t, step{out: r.Make(1)}.launchAs(k, r.Runtime), nil, "launch step", "a fault in unimem")

	images = append(images, good)
	var launches sync.WaitGroup
	for range 8 {
		out := r.Make(1)
		launches.Go(func() {
			if err := (step{out: out, add: 3}).launchAs(k, r.Runtime); err != nil || out[0] != 3 {
				t.Errorf("got %d and the error %v", out[0], err)
			}
		})
	}
	launches.Wait()
	must.Equal(t, "looks at the images", looks.Load(), 2)
}

func TestAMissingCompilerMentionsBuild(t *testing.T) {
	environment := append(translatedStandIn(t), "UNIMEM_NVRTC="+filepath.Join(t.TempDir(), "absent"))
	Isolated(t, func() {
		rt, err := unimem.Open(unimem.Options{Devices: []string{"cuda"}})
		must.Succeed(t, err)
		forCPU, err := unimem.Build(stepSource, []string{"cpu"})
		must.Succeed(t, err)
		k := stepWith(func(k *gokernel.Kernel) { k.Images = func() [][]byte { return [][]byte{forCPU} } })
		must.Fail(t, step{}.launchAs(k, rt), unimem.ErrNoCompiler, "unimem build", "the image has no code for sm_")
		must.Succeed(t, rt.Close())
	}, environment...)
}

func TestATraceNamesATranslatedKernel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("UNIMEM_TRACE", path)
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	must.Succeed(t, step{out: r.Make(1)}.launch(r.Runtime))
	must.Succeed(t, r.Close())
	text, err := os.ReadFile(path)
	must.Succeed(t, err)
	must.Equal(t, "whether the trace has the name", strings.Contains(string(text), fmt.Sprintf("%q", stepKernel.Name)), true)
}

func TestALossNamesATranslatedKernel(t *testing.T) {
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	must.Succeed(t, step{out: r.Make(1), extra: 8}.launchAs(followingStep, r.Runtime))
	must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "kernel step ")
}

func TestATranslatedLaunchAllocatesNothing(t *testing.T) {
	if invariant.Enabled || Sanitized() {
		t.Skip("the self-checks allocate, and a sanitizer moves values to the heap")
	}
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}})
	s, batch := step{in: r.Make(1), out: r.Make(1)}, r.NewStream().NewBatch()
	must.Equal(t, "allocations", testing.AllocsPerRun(100, func() {
		batch.Reset()
		for _, on := range []unimem.Launcher{r.Runtime, batch} {
			if err := s.launch(on); err != nil {
				t.Fatal(err)
			}
		}
	}), 0)
}

// translatedStandIn is StandInEnvironment for a driver that can also run step.
func translatedStandIn(t *testing.T) []string {
	if IsChild(t) {
		return nil
	}
	return cudatest.Build(t, kernel.Source{Text: KernelSource}, kernel.Source{Text: stepSource}).Environment()
}

func TestTranslatedKernelsOnStandInDriver(t *testing.T) {
	RerunOnStandIn(t, translatedStandIn(t),
		"TestATranslatedKernelRunsOnEachLauncher",
		"TestATranslatedKernelMovesOnlyWhatItMust",
		"TestATranslatedKernelReadsReplicas",
		"TestATranslatedKernelFollowsPointers",
		"TestAPanicIsReturnedOnce",
		"TestAPanicInABatch",
		"TestAClosedStreamsPanicGoesToTheRuntime",
		"TestTouchingUndefinedResults",
		"TestCallsOnUndefinedResults",
		"TestUndefinedResultsStaySoWhenTheyMove",
	)
}
