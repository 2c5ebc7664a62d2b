package testkit

import (
	_ "embed"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// KernelSource has the kernels of every [Rig].
//
//go:embed testdata/kernels.cu
var KernelSource string

// Block and Chunk are the lengths of the []uint32 that fill one memory block, and one chunk of such blocks.
const (
	MiB        = 1 << 20
	BlockBytes = 2 * MiB
	Block      = BlockBytes / 4
	Chunk      = 16 * Block
	ChunkBytes = 4 * Chunk
)

var (
	EveryDevice = []string{"sim", "cpu", "cuda"}
	Discrete    = []string{"sim", "cuda"} // the devices with memory of their own
	Protocols   = map[string]unimem.Protocol{"rolling": unimem.Rolling, "lazy": unimem.Lazy}
	OneThread   = unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}
)

// A Rig is a Runtime with the test kernels. Its methods end the test at an error.
type Rig struct {
	*unimem.Runtime
	T         must.T
	Module    *unimem.Module            // compiled from KernelSource
	Kernels   map[string]*unimem.Kernel // by name
	Limit     int64                     // the MemoryLimit of the Runtime's options
	HostLimit int64                     // and its HostMemoryLimit
	gates     uint32                    // how many Stall has used
}

// NewRig opens a Runtime, which closes when the test ends. The options may name variants of devices.
func NewRig(t *testing.T, options unimem.Options) *Rig {
	t.Helper()
	rt, err := openWithVariants(options)
	if errors.Is(err, unimem.ErrNoDevice) && strings.Contains(strings.Join(options.Devices, ","), "cuda") {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	r := RigOn(t, rt)
	r.Limit, r.HostLimit = options.MemoryLimit, options.HostMemoryLimit
	return r
}

// RigOn compiles the test kernels for a Runtime that the caller closes.
func RigOn(t must.T, rt *unimem.Runtime) *Rig {
	t.Helper()
	module, err := rt.Compile(KernelSource)
	must.Succeed(t, err)
	r := &Rig{Runtime: rt, T: t, Module: module, Kernels: map[string]*unimem.Kernel{}}
	for _, match := range regexp.MustCompile(`__global__ void (\w+)`).FindAllStringSubmatch(KernelSource, -1) {
		r.Kernels[match[1]], err = module.Kernel(match[1])
		must.Succeed(t, err)
	}
	return r
}

// On runs f for each list of devices, such as "sim" or "sim,cpu".
func On(t *testing.T, lists []string, options unimem.Options, f func(*testing.T, *Rig)) {
	for _, list := range lists {
		t.Run(list, func(t *testing.T) {
			options.Devices = strings.Split(list, ",")
			f(t, NewRig(t, options))
		})
	}
}

// Everywhere runs f on every device with both protocols.
func Everywhere(t *testing.T, f func(*testing.T, *Rig)) {
	for name, protocol := range Protocols {
		t.Run(name, func(t *testing.T) { On(t, EveryDevice, unimem.Options{Protocol: protocol}, f) })
	}
}

// Make returns a shared slice of n zeros.
func (r *Rig) Make(n int) []uint32 {
	r.T.Helper()
	s, err := unimem.Make[uint32](r.Runtime, n)
	must.Succeed(r.T, err)
	return s
}

// MakeWith is Make with options.
func (r *Rig) MakeWith(n int, options ...unimem.AllocOption) []uint32 {
	r.T.Helper()
	s, err := unimem.Make[uint32](r.Runtime, n, options...)
	must.Succeed(r.T, err)
	return s
}

// Filled returns a slice in which the host has written seed, seed+1, and so on.
func (r *Rig) Filled(n int, seed uint32) []uint32 {
	r.T.Helper()
	s := r.Make(n)
	HostFill(s, seed)
	return s
}

// Computed returns a slice in which a kernel writes seed, seed+1, and so on.
func (r *Rig) Computed(n int, seed uint32) []uint32 {
	r.T.Helper()
	s := r.Make(n)
	r.Run("fill", n, unimem.Out(s), n, seed)
	return s
}

// ReadMostly is Filled with the advice ReadMostly.
func (r *Rig) ReadMostly(n int, seed uint32) []uint32 {
	r.T.Helper()
	s := r.Filled(n, seed)
	must.Succeed(r.T, unimem.Advise(s, unimem.ReadMostly(true)))
	return s
}

// Resident returns a slice that is clean on both sides.
func (r *Rig) Resident(n int) []uint32 {
	s := r.Filled(n, 0)
	r.Peek(s, 0)
	must.Succeed(r.T, r.Sync())
	return s
}

// NewStream returns a new stream of the first device.
func (r *Rig) NewStream() *unimem.Stream {
	r.T.Helper()
	s, err := r.Devices()[0].NewStream()
	must.Succeed(r.T, err)
	return s
}

// Both returns the default streams of a rig with two devices.
func (r *Rig) Both() (a, b *unimem.Stream) { return r.Devices()[0].Stream(), r.Devices()[1].Stream() }

// Run launches one of the test kernels on the first device's default stream.
func (r *Rig) Run(name string, threads int, args ...any) {
	r.T.Helper()
	r.RunOn(r.Devices()[0].Stream(), name, threads, args...)
}

// RunOn launches one of the test kernels on s.
func (r *Rig) RunOn(s unimem.Launcher, name string, threads int, args ...any) {
	r.T.Helper()
	grid := unimem.Over(threads)
	if threads == 1 {
		grid = OneThread
	}
	must.Succeed(r.T, s.Launch(r.Kernels[name], grid, args...))
}

// Peek returns s[i] as a kernel sees it, having given that all of s to read.
func (r *Rig) Peek(s []uint32, i int) uint32 {
	r.T.Helper()
	out := r.Make(1)
	r.Run("peek", 1, unimem.Out(out), unimem.In(s), i)
	seen := out[0]
	must.Succeed(r.T, unimem.Free(out))
	return seen
}

// Hold is unimem.Hold.
func (r *Rig) Hold(s []uint32) (release func()) {
	r.T.Helper()
	release, err := unimem.Hold(s)
	must.Succeed(r.T, err)
	return release
}

// Stall keeps later work on s from running until resume. If the test waits for that work before
// then, the gate gives way after some seconds and resume fails the test.
func (r *Rig) Stall(s *unimem.Stream) (resume func()) {
	r.T.Helper()
	r.gates++
	gate, other := r.gates, r.NewStream()
	r.RunOn(s, "wait_at_gate", 1, gate)
	return func() {
		r.T.Helper()
		r.RunOn(other, "open_gate", 1, gate)
		must.Succeed(r.T, s.Sync())
		timeouts := r.Make(1)
		r.RunOn(other, "count_timeouts", 1, timeouts)
		must.Equal(r.T, "waits for a stalled stream", timeouts[0], 0)
		must.Succeed(r.T, errors.Join(unimem.Free(timeouts), other.Close()))
	}
}

// Delay makes later work on s start some milliseconds late, so that a missing wait shows.
func (r *Rig) Delay(s *unimem.Stream) {
	r.T.Helper()
	r.RunOn(s, "dawdle", 1, 30_000_000)
}

// MustCompile compiles another source.
func (r *Rig) MustCompile(source string, options ...unimem.CompileOption) *unimem.Module {
	r.T.Helper()
	m, err := r.Compile(source, options...)
	must.Succeed(r.T, err)
	return m
}

// KernelOf returns a kernel of m.
func (r *Rig) KernelOf(m *unimem.Module, name string) *unimem.Kernel {
	r.T.Helper()
	k, err := m.Kernel(name)
	must.Succeed(r.T, err)
	return k
}
