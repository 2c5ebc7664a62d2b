package random

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/faulty"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

var injectStride = flag.Int("inject.stride", 0, "TestEachDeviceCallFails makes one in so many of its trials; by default 100, or in the long form 16, and 60 with a sanitizer")

// A trial tells a story with one call of a device failing, as a passing error or as the device's end.
// For all of them: go test ./internal/tests/random -run EachDeviceCall -inject.stride=1
func TestEachDeviceCallFails(t *testing.T) {
	for _, list := range []string{"sim,sim", "sim-gpu,cpu", "cuda:0,cuda:0", "cuda,sim"} {
		t.Run(list, func(t *testing.T) {
			Isolated(t, func() { failEachCall(t, strings.Split(list, ",")) })
		})
	}
}

func failEachCall(t *testing.T, devices []string) {
	var all []trial
	for _, s := range stories {
		sound := trial{test: t, names: devices, story: s}
		counts := sound.run()
		for _, call := range faulty.Calls {
			for n := 1; n <= counts[call]; n++ {
				all = append(all, trial{test: t, names: devices, story: s, call: call, n: n})
				if call != "open_queue" && call != "Room" && call != "Reserve" {
					all = append(all, trial{test: t, names: devices, story: s, call: call, n: n, fatal: true})
				}
			}
		}
	}
	checkLeaks := WatchForLeaks(t)
	longStride := 16
	if Sanitized() {
		longStride = 60
	}
	stride := cmp.Or(*injectStride, testmode.Pick(100, longStride))
	offset := int(testmode.Seed(t))
	made, tried := 0, map[string]bool{}
	for i, tr := range all {
		// The rare calls all get a turn, and a stride that is even does not pick one kind of failure alone.
		if (i+i/stride+offset)%stride == 0 || !tried[tr.call] {
			made, tried[tr.call] = made+1, true
			tr.run()
			checkLeaks()
		}
	}
	t.Logf("made %d of %d trials, for %d kinds of call", made, len(all), len(tried))
}

// A trial follows its slices in plain ones. Its steps go on after an error, since whatever can still be read must be right.
type trial struct {
	test  *testing.T
	names []string
	story story
	call  string
	n     int
	fatal bool

	*unimem.Runtime
	plan    *faulty.Plan
	kernels map[string]*unimem.Kernel
	pairs   []pair
	doing   string
}

func (tr *trial) Helper() {}

func (tr *trial) Fatalf(format string, args ...any) {
	tr.test.Fatalf("story %q, with %s %d failing (fatal: %v), at %s: %s", tr.story.name, tr.call, tr.n, tr.fatal, tr.doing, fmt.Sprintf(format, args...))
}

// run returns how many calls of each kind there were.
func (tr *trial) run() map[string]int {
	tr.plan = faulty.NewPlan(tr.call, tr.n, tr.fatal)
	if tr.step("open", tr.open) {
		tr.story.tell(tr)
		for _, p := range tr.pairs {
			tr.check(p)
		}
		tr.step("close", tr.Close)
	}
	defer func() { must.Succeed(tr, tr.plan.Close()) }()
	return tr.plan.Counts()
}

func (tr *trial) open() (err error) {
	devices := OpenWrapped(tr.test, tr.plan, tr.names)
	paging := policy.Rolling
	if tr.story.eager {
		paging = Eager(paging)
	}
	tr.Runtime, err = RuntimeOfVariants(tr.names, devices, heap.Options{Paging: paging, MemoryLimit: tr.story.limit, HostMemoryLimit: tr.story.hostLimit})
	return err
}

// step reports whether f succeeded. It may fail only for the injected reason, and unless that has lost a device, only once.
func (tr *trial) step(name string, f func() error) bool {
	tr.doing = name
	err := f()
	if err == nil {
		return true
	}
	says := map[string]string{"open_queue": "stream", "pin": "pin host memory"}[tr.call]
	switch text := err.Error(); {
	case !tr.plan.Struck():
		tr.Fatalf("%v, with nothing injected yet", err)
	case tr.call == "Room" && errors.Is(err, unimem.ErrOutOfMemory) && name == "make":
		return false
	case !strings.Contains(text, faulty.Injected) && (says == "" || !strings.Contains(text, says)):
		tr.Fatalf("the error does not give the cause: %v", err)
	case errors.Is(err, unimem.ErrDeviceLost):
		return false
	case tr.fatal:
		tr.Fatalf("the error is not ErrDeviceLost: %v", err)
	}
	must.Succeed(tr, f())
	return true
}

// read returns false for a block that is lost.
func (tr *trial) read(shared []uint32) ([]uint32, bool) {
	got := make([]uint32, len(shared))
	if FaultIn(func() { copy(got, shared) }) == nil {
		return got, true
	}
	if err := unimem.Copy(got, shared, nil); !errors.Is(err, unimem.ErrDeviceLost) || !strings.Contains(err.Error(), faulty.Injected) {
		tr.Fatalf("a touch is a fault, yet Copy returns %v", err)
	}
	return nil, false
}

func (p pair) blocks() (blocks []pair) {
	for lo := 0; lo < len(p.plain); {
		hi := min(lo+Block-int(mem.SpanOf(p.shared[lo:]).Addr%BlockBytes)/4, len(p.plain))
		blocks, lo = append(blocks, p.slice(lo, hi)), hi
	}
	return blocks
}

// check reports whether none of p is lost.
func (tr *trial) check(p pair) (whole bool) {
	whole = true
	for _, b := range p.blocks() {
		got, ok := tr.read(b.shared)
		if whole = whole && ok; ok && string(mem.BytesOf(got)) != string(mem.BytesOf(b.plain)) {
			WantEach(tr, got, func(i uint32) uint32 { return b.plain[i] })
		}
	}
	return whole
}

// replace is a step that gives p new contents. If it fails, each block has either.
func (tr *trial) replace(name string, p pair, contents []uint32, f func() error) {
	if tr.step(name, f) {
		copy(p.plain, contents)
		return
	}
	for _, b := range p.blocks() {
		if got, ok := tr.read(b.shared); ok && slices.Equal(got, contents[:len(got)]) {
			copy(b.plain, got)
		}
		contents = contents[len(b.plain):]
	}
}

func (tr *trial) write(p pair, seed uint32) {
	tr.doing = "write"
	for _, b := range p.blocks() {
		if FaultIn(func() { HostFill(b.shared, seed) }) == nil {
			HostFill(b.plain, seed)
		} else if !tr.plan.Struck() {
			tr.Fatalf("a fault, with nothing injected yet")
		}
	}
}

// make returns an empty pair if it fails.
func (tr *trial) make(n int, options ...unimem.AllocOption) (p pair) {
	if tr.step("make", func() (err error) { p.shared, err = unimem.Make[uint32](tr.Runtime, n, options...); return err }) {
		p.plain = make([]uint32, n)
		tr.pairs = append(tr.pairs, p)
	}
	return p
}

func (tr *trial) free(p pair) {
	tr.step("free", func() error { return unimem.Free(p.shared) })
	tr.pairs = slices.DeleteFunc(tr.pairs, p.overlaps)
}

// stream returns the default one if it can get no other.
func (tr *trial) stream(device int) *unimem.Stream {
	var s *unimem.Stream
	if !tr.step("new stream", func() (err error) { s, err = tr.Devices()[device].NewStream(); return err }) {
		return tr.Devices()[device].Stream()
	}
	return s
}

func (tr *trial) kernelsOf(m *unimem.Module, names ...string) bool {
	tr.kernels = map[string]*unimem.Kernel{}
	for _, name := range names {
		if !tr.step("kernel", func() (err error) { tr.kernels[name], err = m.Kernel(name); return err }) {
			return false
		}
	}
	return true
}

func (tr *trial) compile() bool {
	var m *unimem.Module
	return tr.step("compile", func() (err error) { m, err = tr.Compile(KernelSource); return err }) && tr.kernelsOf(m, "fill", "scramble", "add")
}

func (tr *trial) launch(s *unimem.Stream, name string, n int, args ...any) bool {
	return tr.step(fmt.Sprint(name, " on ", s.Device()), func() error { return s.Launch(tr.kernels[name], unimem.Over(n), args...) })
}

func (tr *trial) fill(s *unimem.Stream, p pair, seed uint32) {
	if n := len(p.plain); tr.launch(s, "fill", n, unimem.Out(p.shared), n, seed) {
		HostFill(p.plain, seed)
	}
}

func (tr *trial) scramble(s *unimem.Stream, p pair) {
	if n := len(p.plain); tr.launch(s, "scramble", n, p.shared, n, 7) {
		p.scramblePlain(7)
	}
}

func (tr *trial) do(s *unimem.Stream, p pair) {
	tr.step(fmt.Sprint("do on ", s.Device()), func() error {
		return s.Do(func(native unimem.Native) error {
			if err := ScrambleNatively(tr.kernels["scramble"], s, native, len(p.plain), 7); err != nil {
				return err
			}
			p.scramblePlain(7)
			return nil
		}, p.shared)
	})
}

func (tr *trial) add(s *unimem.Stream, p, other pair) {
	if n := min(len(p.plain), len(other.plain)); tr.launch(s, "add", n, p.shared[:n], p.shared[:n], other.shared[:n], n) {
		p.slice(0, n).addPlain(p, other)
	}
}

func (tr *trial) copy(to, from pair, s *unimem.Stream) {
	tr.replace("copy", to, from.plain, func() error { return unimem.Copy(to.shared, from.shared, s) })
}

func (tr *trial) discard(p pair, s *unimem.Stream) {
	tr.replace("discard", p, make([]uint32, len(p.plain)), func() error { return unimem.Discard(p.shared, s) })
}

func (tr *trial) prefetch(p pair, to unimem.Location, s *unimem.Stream) {
	tr.step("prefetch", func() error { return unimem.Prefetch(p.shared, to, s) })
}

func (tr *trial) advise(p pair, advice unimem.Advice) {
	must.Succeed(tr, unimem.Advise(p.shared, advice))
}

// input returns a slice that kernels may only read. The host has it, so no failure may lose it.
func (tr *trial) input(n int) (p pair, wantKept func()) {
	p = tr.make(n)
	tr.write(p, 1000)
	return p, func() { must.Equal(tr, "the input is kept", tr.check(p), true) }
}
