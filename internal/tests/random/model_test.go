package random

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testio"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

// The model test runs random programs on shared slices and on plain ones, and compares the two.
// For a longer search: go test ./internal/tests/random -run Model -rapid.checks=2000
func TestModel(t *testing.T) {
	check := modelCheck(t, (*model).actions)
	Everywhere(t, check)
	several := []string{
		"sim-exposed,sim-exposed", "sim-apart,sim-apart", "sim,cpu,sim", "sim,sim-apart,sim",
		"cuda:0,cuda:0", "cuda-apart,cuda-apart", "cuda,sim", "cuda,sim,cuda",
	}
	t.Run("several", func(t *testing.T) { On(t, several, unimem.Options{}, check) })
	eager := []string{"sim-eager", "sim-eager,cpu,sim-eager", "cuda-eager", "cuda-eager,sim-eager"}
	t.Run("habits", func(t *testing.T) { On(t, eager, unimem.Options{}, check) })
	// One byte, less than a chunk, and a chunk and a bit.
	for _, limit := range []int64{1, 8 * BlockBytes, ChunkBytes + 3*BlockBytes} {
		t.Run(fmt.Sprint("limit=", limit), func(t *testing.T) { On(t, Discrete, unimem.Options{MemoryLimit: limit}, check) })
	}
	t.Run("several with a limit", func(t *testing.T) { On(t, several, unimem.Options{MemoryLimit: 8 * BlockBytes}, check) })
}

// TestModelUnderHostLimits draws the limits for each program, and so opens a Runtime for each.
func TestModelUnderHostLimits(t *testing.T) {
	setModelFlags(t)
	lists := []string{"sim", "sim-eager", "sim-exposed,sim-exposed", "sim-gpu,cpu", "sim-apart,sim-apart", "cuda", "cuda-eager", "cuda:0,cuda:0", "cuda,sim"}
	for _, list := range lists {
		t.Run(list, func(t *testing.T) {
			devices := strings.Split(list, ",")
			must.Succeed(t, NewRig(t, unimem.Options{Devices: devices}).Close()) // skips if there is no GPU
			rapid.Check(t, func(drawn *rapid.T) {
				r := NewRig(t, unimem.Options{
					Devices:         devices,
					Protocol:        rapid.SampledFrom([]unimem.Protocol{unimem.Rolling, unimem.Lazy}).Draw(drawn, "protocol"),
					HostMemoryLimit: BlockBytes * rapid.SampledFrom([]int64{4, 12, 2, 24, 8, 48}).Draw(drawn, "host blocks"),
					MemoryLimit:     BlockBytes * rapid.SampledFrom([]int64{0, 24, 0, 40, 10}).Draw(drawn, "device blocks"),
				})
				defer func() { must.Succeed(drawn, r.Close()) }()
				runModel(drawn, r, (*model).actions)
			})
		})
	}
}

func setModelFlags(t *testing.T) {
	defaults := map[string]string{
		"rapid.seed": fmt.Sprint(testmode.Seed(t)), "rapid.checks": testmode.Pick("2", "15"), "rapid.steps": "60",
		"rapid.nofailfile": "true", "rapid.shrinktime": "5s",
	}
	for name, value := range defaults {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must.Succeed(t, f.Value.Set(value))
		}
	}
}

// modelCheck returns the test that runs random sequences of some actions.
func modelCheck(t *testing.T, actions func(*model) map[string]func(*rapid.T)) func(*testing.T, *Rig) {
	setModelFlags(t)
	return func(t *testing.T, r *Rig) { rapid.Check(t, func(t *rapid.T) { runModel(t, r, actions) }) }
}

func runModel(t *rapid.T, r *Rig, actions func(*model) map[string]func(*rapid.T)) {
	m := newModel(t, r)
	defer m.release()
	all := actions(m)
	for name, action := range all {
		all[name] = m.tolerant(name, action)
	}
	t.Repeat(all)
	for _, p := range m.pairs {
		p.compare(t)
	}
}

// outOfRoom ends an action of which a call has found the host full. That call must have changed nothing.
type outOfRoom struct{}

func unlessOutOfRoom(action func()) {
	defer func() {
		if p := recover(); p != nil && p != (outOfRoom{}) {
			panic(p)
		}
	}()
	action()
}

// A roomTolerant is the must.T of an action that may need the host to have all of some memory.
type roomTolerant struct{ *rapid.T }

func (t roomTolerant) Fatalf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); strings.Contains(text, unimem.ErrOutOfMemory.Error()) {
		panic(outOfRoom{})
	}
	t.T.Fatalf(format, args...)
}

// tolerant lets an action fail for lack of room, where a host limit can explain that. A kernel can need room only
// if it uses memory in place, or makes some.
func (m *model) tolerant(name string, action func(*rapid.T)) func(*rapid.T) {
	mayFail := slices.Contains([]string{"make", "grow", "hold", "concurrent", "cycles", "turns", "follow", "share"}, name)
	if m.HostLimit == 0 || (!mayFail && m.arePeers()) {
		return action
	}
	return func(t *rapid.T) {
		m.T = roomTolerant{t}
		defer func() { m.T = t }()
		unlessOutOfRoom(func() { action(t) })
	}
}

func (m *model) arePeers() bool {
	devices := m.Devices()
	return len(devices) == 1 || BackendOf(devices[0]).Reaches(BackendOf(devices[1]))
}

// A pair is the same elements in shared memory and in the model.
type pair struct {
	shared, plain []uint32
	onDevice      bool
}

func (p pair) free(t must.T) {
	must.Succeed(t, errors.Join(unimem.Free(p.shared), unix.Munmap(mem.BytesOf(p.plain))))
}

func (p pair) slice(lo, hi int) pair { return pair{p.shared[lo:hi], p.plain[lo:hi], p.onDevice} }

func (p pair) compare(t *rapid.T) {
	if !bytes.Equal(mem.BytesOf(p.shared), mem.BytesOf(p.plain)) {
		WantEach(t, p.shared, func(i uint32) uint32 { return p.plain[i] })
		t.Fatalf("the slices differed, and then did not")
	}
}

func (p pair) overlaps(q pair) bool { return mem.SpanOf(p.shared).Overlaps(mem.SpanOf(q.shared)) }

type modelHold struct {
	pair
	release func()
}

type model struct {
	*Rig
	pairs   []pair
	holds   []modelHold
	streams []*unimem.Stream
}

func newModel(t *rapid.T, r *Rig) *model {
	m := &model{Rig: &Rig{Runtime: r.Runtime, T: t, Kernels: r.Kernels, Limit: r.Limit, HostLimit: r.HostLimit}}
	for _, d := range r.Devices() {
		for range 2 {
			s, err := d.NewStream()
			must.Succeed(t, err)
			m.streams = append(m.streams, s)
		}
	}
	m.allocSome(t)
	return m
}

func (m *model) release() {
	for _, h := range m.holds {
		h.release()
	}
	for _, p := range m.pairs {
		p.free(m.T)
	}
	for _, s := range m.streams {
		must.Succeed(m.T, s.Close())
	}
	must.Succeed(m.T, m.Sync())
}

func (m *model) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"make": m.alloc, "free": m.free, "hold": m.takeHold, "release": m.releaseHold,
		"read": func(t *rapid.T) { m.part(t).compare(t) }, "write": m.write, "touch": m.touch, "cycles": m.cycles, "turns": m.turns,
		"fill": m.fill, "scramble": m.scramble, "add": m.add, "copy": m.copy, "io": m.io, "system calls": m.systemCalls,
		"prefetch": m.prefetch, "advise": m.advise, "discard": m.discard, "where": m.where, "": m.checkLimit,
		"do": m.do, "follow": m.follow, "concurrent": m.concurrent, "share": m.share, "batch": m.batch, "grow": m.grow,
		"delay": func(t *rapid.T) { m.RunOn(m.anyStream(t), "dawdle", 1, 3_000_000) },
		"sync":  func(t *rapid.T) { must.Succeed(t, m.anyStream(t).Sync()) },
	}
}

func (m *model) anyStream(t *rapid.T) *unimem.Stream {
	return m.streams[rapid.IntRange(0, len(m.streams)-1).Draw(t, "stream")]
}

// position favours the edges of blocks, where the mistakes are.
func position(t *rapid.T, most int) int {
	if rapid.Bool().Draw(t, "anywhere") {
		return most * rapid.IntRange(0, 97).Draw(t, "ninety-sevenths") / 97
	}
	edge := Block * rapid.IntRange(0, most/Block+1).Draw(t, "block")
	return min(max(edge+rapid.IntRange(-1, 1).Draw(t, "off by"), 0), most)
}

func (m *model) anyPair(t *rapid.T) int { return rapid.IntRange(0, len(m.pairs)-1).Draw(t, "slice") }

func (m *model) part(t *rapid.T) pair {
	p := m.pairs[m.anyPair(t)]
	lo, hi := position(t, len(p.plain)), len(p.plain)-position(t, len(p.plain))
	return p.slice(min(lo, hi), max(lo, hi))
}

// parts returns count parts of one length.
func (m *model) parts(t *rapid.T, count int) []pair {
	parts := []pair{m.part(t)}
	for n := len(parts[0].plain); len(parts) < count; {
		parts = append(parts, m.part(t))
		n = min(n, len(parts[len(parts)-1].plain))
		for i := range parts {
			parts[i] = parts[i].slice(0, n)
		}
	}
	return parts
}

func (m *model) alloc(t *rapid.T) {
	if len(m.pairs) == 5 {
		t.Skip("enough slices")
	}
	n := rapid.SampledFrom([]int{6*Block + 17, 3 * Block, Chunk + 2*Block + 1, Block + 1, Block / 2, 900, 3}).Draw(t, "length")
	var kind unimem.AllocOption
	// One GPU cannot use another's OnDevice memory without peer access.
	choice, d := rapid.IntRange(0, 5).Draw(t, "kind"), m.anyStream(t).Device()
	onDevice := choice == 5 && d.String() != "cuda-apart"
	if onDevice {
		kind = unimem.OnDevice(d)
	} else if choice == 4 {
		kind = unimem.OnHost()
	}
	s, err := unimem.Make[uint32](m.Runtime, n, kind)
	if onDevice && m.Limit > 0 && errors.Is(err, unimem.ErrOutOfMemory) {
		s, err = unimem.Make[uint32](m.Runtime, n)
	}
	must.Succeed(m.T, err)
	m.pairs = append(m.pairs, pair{s, OffHeap(t, n), onDevice})
}

// allocSome makes the first slice, which is a small one if there is no room for the one that is drawn.
func (m *model) allocSome(t *rapid.T) {
	if m.tolerant("make", m.alloc)(t); len(m.pairs) == 0 {
		m.pairs = append(m.pairs, pair{m.Make(900), OffHeap(t, 900), false})
	}
}

func (m *model) grow(t *rapid.T) {
	i := m.anyPair(t)
	old := m.pairs[i]
	if len(old.plain) > 4*Block || slices.ContainsFunc(m.holds, func(h modelHold) bool { return len(h.plain) > 0 && h.overlaps(old) }) {
		t.Skip("large enough, or held")
	}
	s, err := unimem.Grow(old.shared, rapid.SampledFrom([]int{1, 2000, 2 * Block}).Draw(t, "more"))
	if old.onDevice && m.Limit > 0 && errors.Is(err, unimem.ErrOutOfMemory) {
		return
	}
	must.Succeed(m.T, err)
	m.pairs[i] = pair{s[:cap(s)], OffHeap(t, cap(s)), old.onDevice}
	copy(m.pairs[i].plain, old.plain)
	must.Succeed(t, unix.Munmap(mem.BytesOf(old.plain)))
}

func (m *model) free(t *rapid.T) {
	i := m.anyPair(t)
	if slices.ContainsFunc(m.holds, func(h modelHold) bool { return len(h.plain) > 0 && h.overlaps(m.pairs[i]) }) {
		must.Equal(t, "Free of a held slice fails", unimem.Free(m.pairs[i].shared) != nil, true)
		return
	}
	m.pairs[i].free(t)
	if m.pairs = slices.Delete(m.pairs, i, i+1); len(m.pairs) == 0 {
		m.allocSome(t)
	}
}

func (m *model) takeHold(t *rapid.T) {
	if len(m.holds) == 2 {
		t.Skip("enough holds")
	}
	p := m.part(t)
	m.holds = append(m.holds, modelHold{p, m.Hold(p.shared)})
}

func (m *model) releaseHold(t *rapid.T) {
	if len(m.holds) == 0 {
		t.Skip("no hold")
	}
	h := m.holds[0]
	faults := m.During(func() {
		h.compare(t)
		copy(h.shared, h.plain)
	})
	must.Equal(t, "faults under a hold", faults.ReadFaults+faults.WriteFaults, 0)
	h.release()
	m.holds = m.holds[1:]
}

func seed(t *rapid.T) uint32 { return rapid.Uint32().Draw(t, "seed") }

func (m *model) write(t *rapid.T) {
	p, seed := m.part(t), seed(t)
	HostFill(p.plain, seed)
	if rapid.Bool().Draw(t, "with copy") {
		copy(p.shared, p.plain)
	} else {
		HostFill(p.shared, seed)
	}
}

func (m *model) touch(t *rapid.T) {
	p := m.pairs[m.anyPair(t)]
	i := position(t, len(p.plain)-1)
	must.Equal(t, "element", p.shared[i], p.plain[i])
	if rapid.Bool().Draw(t, "and write") {
		p.shared[i]++
		p.plain[i]++
	}
}

// cycles forms habits: a kernel, and then touches that come back to a few places.
func (m *model) cycles(t *rapid.T) {
	p, st := m.pairs[m.anyPair(t)], m.anyStream(t)
	places := []int{position(t, len(p.plain)-1), position(t, len(p.plain)-1)}
	near := func() int {
		i := places[rapid.IntRange(0, 1).Draw(t, "place")] + 1024*rapid.SampledFrom([]int{0, 0, 1, 2, 3, 4, 12, -5}).Draw(t, "pages on")
		return min(max(i, 0), len(p.plain)-1)
	}
	kernelWrites, hostWrites := rapid.Bool().Draw(t, "the kernel writes"), rapid.Bool().Draw(t, "the host writes")
	for range 4 {
		if i := near(); kernelWrites {
			m.RunOn(st, "scramble", 1, p.shared[i:], 1, 7)
			p.slice(i, i+1).scramblePlain(7)
		} else {
			must.Equal(t, "element on the device", m.Peek(p.shared, i), p.plain[i])
		}
		for range rapid.IntRange(1, 6).Draw(t, "touches") {
			i := near()
			if must.Equal(t, "element", p.shared[i], p.plain[i]); hostWrites {
				p.shared[i]++
				p.plain[i]++
			}
		}
	}
}

// turns forms the habit of an input. The host often goes back to a value that the input had before.
func (m *model) turns(t *rapid.T) {
	p, st, out := m.pairs[m.anyPair(t)], m.anyStream(t), m.Make(1)
	for range rapid.IntRange(1, 6).Draw(t, "turns") {
		p.plain[0] = uint32(rapid.IntRange(0, 1).Draw(t, "value"))
		p.shared[0] = p.plain[0]
		m.RunOn(st, "peek", 1, unimem.Out(out), unimem.In(p.shared[:1]), 0)
		if rapid.Bool().Draw(t, "and sync") {
			must.Succeed(t, st.Sync())
		}
		must.Equal(t, "the input", out[0], p.plain[0])
	}
	must.Succeed(t, unimem.Free(out))
}

func maybeOut(t *rapid.T, s []uint32) any {
	if rapid.Bool().Draw(t, "out") {
		return unimem.Out(s)
	}
	return s
}

func (m *model) fill(t *rapid.T) {
	p, seed := m.part(t), seed(t)
	m.RunOn(m.anyStream(t), "fill", len(p.plain), maybeOut(t, p.shared), len(p.plain), seed)
	HostFill(p.plain, seed)
}

func (m *model) scramble(t *rapid.T) {
	p, seed := m.part(t), seed(t)
	m.RunOn(m.anyStream(t), "scramble", len(p.plain), p.shared, len(p.plain), seed)
	p.scramblePlain(seed)
}

//go:norace
//go:noinline
func (p pair) scramblePlain(seed uint32) {
	for i := range p.plain {
		p.plain[i] = 3*p.plain[i] + seed
	}
}

// do has the host use what lies around the part meanwhile.
func (m *model) do(t *rapid.T) {
	whole, seed, st := m.pairs[m.anyPair(t)], seed(t), m.anyStream(t)
	lo := position(t, len(whole.plain))
	hi := lo + position(t, len(whole.plain)-lo)
	around := []pair{whole.slice(lo-position(t, lo), lo), whole.slice(hi, hi+position(t, len(whole.plain)-hi))}
	must.Succeed(m.T, st.Do(func(native unimem.Native) error {
		Elsewhere(func() {
			for _, p := range around {
				HostFill(p.shared, seed)
				HostFill(p.plain, seed)
			}
		})
		return m.ScrambleAt(st, native, hi-lo, seed)
	}, whole.shared[lo:hi]))
	whole.slice(lo, hi).scramblePlain(seed)
}

func (m *model) follow(t *rapid.T) {
	p, seed := m.part(t), seed(t)
	if len(p.plain) == 0 {
		t.Skip("nothing to point at")
	}
	where, err := unimem.Make[unimem.Ptr[uint32]](m.Runtime, 1)
	must.Succeed(m.T, err)
	where[0] = unimem.PtrTo(&p.shared[0])
	args := []any{where, len(p.plain), seed, unimem.Reaches(p.shared)}
	if rapid.Bool().Draw(t, "with no Reaches") {
		args = args[:3]
	}
	m.RunOn(m.anyStream(t), "scramble_through", len(p.plain), args...)
	p.scramblePlain(seed)
	must.Succeed(t, unimem.Free(where))
}

func (m *model) concurrent(t *rapid.T) {
	p, seed, st := m.part(t), seed(t), m.anyStream(t)
	if p.onDevice {
		t.Skip("not on the host")
	}
	m.RunOn(st, "scramble", len(p.plain), unimem.Concurrent(p.shared), len(p.plain), seed)
	p.scramblePlain(seed)
	must.Succeed(t, st.Sync())
}

// share has several devices read a part, from replicas if they can.
func (m *model) share(t *rapid.T) {
	p := m.part(t)
	if len(p.plain) == 0 {
		t.Skip("nothing to read")
	}
	must.Succeed(t, unimem.Advise(p.shared, unimem.ReadMostly(true)))
	out := m.Make(1)
	for range 3 {
		i := position(t, len(p.plain)-1)
		m.RunOn(m.anyStream(t), "peek", 1, unimem.Out(out), unimem.In(p.shared), i)
		must.Equal(t, "element", out[0], p.plain[i])
	}
	must.Succeed(t, unimem.Free(out))
}

// addends returns a sum and its two terms.
func (m *model) addends(t *rapid.T) []pair {
	parts := m.parts(t, 3)
	c := parts[0]
	for i, input := range parts {
		if input.overlaps(c) {
			parts[i] = c // at any other offset the kernel would race with itself
		}
	}
	return parts
}

func (m *model) add(t *rapid.T) {
	parts := m.addends(t)
	c, a, b := parts[0], parts[1], parts[2]
	m.RunOn(m.anyStream(t), "add", len(c.plain), maybeOut(t, c.shared), a.shared, unimem.In(b.shared), len(c.plain))
	c.addPlain(a, b)
}

//go:norace
//go:noinline
func (p pair) addPlain(a, b pair) {
	for i := range p.plain {
		p.plain[i] = a.plain[i] + b.plain[i]
	}
}

func (m *model) copy(t *rapid.T) {
	parts := m.parts(t, 2)
	dst, src := parts[0], parts[1]
	stream := m.streamOrNil(t)
	if rapid.Bool().Draw(t, "through Go memory") {
		between := make([]uint32, len(src.plain))
		must.Succeed(t, errors.Join(unimem.Copy(between, src.shared, stream), unimem.Copy(dst.shared, between, stream)))
		clear(between)
	} else {
		must.Succeed(t, unimem.Copy(dst.shared, src.shared, stream))
	}
	copy(dst.plain, src.plain)
}

func (m *model) io(t *rapid.T) {
	parts := m.parts(t, 2)
	room := mem.BytesOf(OffHeap(t, len(parts[1].plain)+1)) // no mapping is empty
	defer func() { must.Succeed(t, unix.Munmap(room)) }()
	buffer := bytes.NewBuffer(room[:0])
	_, err := unimem.Write(buffer, parts[1].shared)
	must.Succeed(t, err)
	_, err = unimem.ReadFull(buffer, parts[0].shared)
	must.Succeed(t, err)
	copy(parts[0].plain, parts[1].plain)
}

func (m *model) systemCalls(t *rapid.T) {
	parts := m.parts(t, 2)
	route := testio.Routes[rapid.IntRange(0, len(testio.Routes)-1).Draw(t, "route")]
	if m.HostLimit > 0 && strings.HasPrefix(route.Name, "vectored") {
		t.Skip("the route takes a short call for a failure")
	}
	n := min(len(parts[0].plain), route.MostBytes/4)
	dst, src := parts[0].slice(0, n), parts[1].slice(0, n)
	if n == 0 || dst.overlaps(src) {
		t.Skip("nothing to carry")
	}
	must.Succeed(t, route.Carry(mem.BytesOf(dst.shared), mem.BytesOf(src.shared)))
	copy(dst.plain, src.plain)
}

func (m *model) streamOrNil(t *rapid.T) *unimem.Stream {
	if rapid.Bool().Draw(t, "on a stream") {
		return m.anyStream(t)
	}
	return nil
}

func (m *model) anyLocation(t *rapid.T) unimem.Location {
	if rapid.Bool().Draw(t, "a device") {
		return m.anyStream(t).Device()
	}
	return unimem.Host
}

func (m *model) prefetch(t *rapid.T) {
	must.Succeed(t, unimem.Prefetch(m.part(t).shared, m.anyLocation(t), m.streamOrNil(t)))
}

func (m *model) advise(t *rapid.T) {
	choices := []unimem.Advice{unimem.Prefer(m.anyLocation(t)), unimem.NoPreference(), unimem.ReadMostly(true), unimem.ReadMostly(false)}
	must.Succeed(t, unimem.Advise(m.part(t).shared, choices[rapid.IntRange(0, len(choices)-1).Draw(t, "advice")]))
}

func (m *model) discard(t *rapid.T) {
	p := m.part(t)
	must.Succeed(t, unimem.Discard(p.shared, m.streamOrNil(t)))
	clear(p.plain)
	if rapid.Bool().Draw(t, "and sync") {
		must.Succeed(t, m.Sync())
	}
}

func (m *model) where(t *rapid.T) {
	p := m.part(t)
	extents, err := unimem.Where(p.shared)
	must.Succeed(t, err)
	next := 0
	for _, e := range extents {
		must.Equal(t, "start", e.Start, next)
		must.Equal(t, "someone has the data", e.OnHost || len(e.OnDevices) > 0, true)
		next = e.End
	}
	must.Equal(t, "end", next, len(p.plain))
}

func (m *model) checkLimit(t *rapid.T) {
	if used := m.Stats().HostBytes; m.HostLimit > 0 && used > m.HostLimit+pager.CacheAllowance {
		t.Fatalf("%d host bytes are in use, with a limit of %d", used, m.HostLimit)
	}
	for _, d := range m.Devices() {
		if used := d.Stats().DeviceBytes; m.Limit > 0 && used > m.Limit {
			t.Fatalf("%d device bytes are in use, with a limit of %d", used, m.Limit)
		}
	}
}
