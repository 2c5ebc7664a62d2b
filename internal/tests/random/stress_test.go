package random

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

var stressSteps = flag.Int("stress.steps", 0, "how many steps each goroutine of TestStress takes; by default 40, or 120 in the long form")

// Goroutines own parts of the same slices, and of the same blocks, and each compares its own with
// plain copies. The seed fixes what each does, but not how they interleave.
// For a longer search: go test ./internal/tests/random -run Stress -stress.steps=5000
func TestStress(t *testing.T) {
	lists := []string{
		"sim-exposed,sim-exposed", "sim-apart,sim-apart", "sim-exposed,cpu,sim-exposed", "sim,sim-apart,sim",
		"cuda:0,cuda:0", "cuda,sim,cuda",
	}
	for _, options := range []unimem.Options{{}, {Protocol: unimem.Lazy, MemoryLimit: 6 * BlockBytes}} {
		t.Run(fmt.Sprint("limit=", options.MemoryLimit), func(t *testing.T) { On(t, lists, options, stress) })
	}
	t.Run("host limit", func(t *testing.T) {
		On(t, []string{"sim-exposed,sim-exposed", "cuda:0,cuda:0"}, unimem.Options{HostMemoryLimit: 32 * BlockBytes}, func(t *testing.T, r *Rig) {
			r.MakeWith(12*Block, unimem.OnHost()) // so that most of the others are cached
			stress(t, r)
		})
	})
}

func stress(t *testing.T, r *Rig) {
	owners, _ := newTeam(t, r, testmode.Seed(t))
	var all sync.WaitGroup
	for _, o := range owners {
		all.Go(func() { o.work(cmp.Or(*stressSteps, testmode.Pick(40, 120))) })
	}
	all.Wait()
}

// newTeam returns owners, and the slices that they share.
func newTeam(t *testing.T, r *Rig, seed uint64) (owners []*owner, shared [][]uint32) {
	const share = 3000
	weights := r.ReadMostly(Block+share, 1)
	for i := range uint64(4) {
		owners = append(owners, newOwner(t, r, rand.NewPCG(seed, i), weights))
	}
	// The middle shares meet at the edge of a block, and the outer ones hold whole blocks if there are any.
	cuts := func(n int) []int {
		return []int{0, n/2 - n/2%Block - share, n/2 - n/2%Block + 1, n/2 - n/2%Block + share, n}
	}
	kinds := []unimem.AllocOption{{}, {}, unimem.OnHost(), unimem.OnDevice(r.Devices()[0])}
	for k, kind := range kinds {
		onDevice := k == len(kinds)-1
		n := 4*Block + 1
		if onDevice {
			n = 2 * Block
		}
		large, small := r.MakeWith(n, kind), r.MakeWith(1000, kind)
		shared = append(shared, large, small)
		for i, o := range owners {
			o.own(large[cuts(n)[i]:cuts(n)[i+1]], onDevice)
			o.own(small[250*i:250*(i+1)], onDevice)
		}
	}
	return owners, append(shared, weights)
}

// An owner is one goroutine of the stress test.
type owner struct {
	*Rig
	*rand.Rand
	test    *testing.T
	streams []*unimem.Stream
	pairs   []pair // the last is an allocation of its own
	weights []uint32
	history []string

	mayLackRoom bool // in this step
}

func newOwner(t *testing.T, r *Rig, source rand.Source, weights []uint32) *owner {
	o := &owner{Rand: rand.New(source), test: t, weights: weights}
	o.Rig = &Rig{Runtime: r.Runtime, T: o, Kernels: r.Kernels, Limit: r.Limit, HostLimit: r.HostLimit}
	for _, d := range r.Devices() {
		st, err := d.NewStream()
		must.Succeed(t, err)
		o.streams = append(o.streams, st, d.Stream())
	}
	return o
}

func (o *owner) Helper() {}

func (o *owner) Fatalf(format string, args ...any) {
	if o.mayLackRoom && strings.Contains(fmt.Sprintf(format, args...), unimem.ErrOutOfMemory.Error()) {
		panic(outOfRoom{})
	}
	o.test.Errorf("%s, after %s", fmt.Sprintf(format, args...), strings.Join(o.history[max(len(o.history)-12, 0):], ", "))
	runtime.Goexit()
}

func (o *owner) own(s []uint32, onDevice bool) {
	o.pairs = append(o.pairs, pair{s, make([]uint32, len(s)), onDevice})
}

func (o *owner) work(count int) {
	steps := []struct {
		name string
		take func(pair)
	}{
		{"check", o.check}, {"write", o.write}, {"hold", o.writeHeld}, {"fill", o.fill}, {"scramble", o.scramble},
		{"add", o.add}, {"share", o.share}, {"do", o.do}, {"follow", o.follow}, {"concurrent", o.concurrent},
		{"copy", o.copy}, {"discard", o.discard}, {"prefetch", o.prefetch}, {"advise", o.advise},
		{"renew", o.renew}, {"pace", o.pace},
	}
	o.own(o.Make(1), false)
	for i := 0; i < count && !o.test.Failed(); i++ {
		step, p := steps[o.IntN(len(steps))], o.part()
		o.history = append(o.history, fmt.Sprintf("%s %#x+%d", step.name, mem.SpanOf(p.shared).Addr-o.Heap().Addresses().Addr, len(p.shared)))
		o.mayLackRoom = o.HostLimit > 0 && (step.name == "hold" || step.name == "concurrent")
		unlessOutOfRoom(func() { step.take(p) })
		for _, d := range o.Devices() {
			if used := d.Stats().DeviceBytes; o.Limit > 0 && used > o.Limit {
				o.Fatalf("%d device bytes are in use, with a limit of %d", used, o.Limit)
			}
		}
	}
	for _, p := range o.pairs {
		o.check(p)
	}
}

// leave gives up what the owner has to itself.
func (o *owner) leave() {
	must.Succeed(o, unimem.Free(o.pairs[len(o.pairs)-1].shared))
	for _, st := range o.streams {
		if st != st.Device().Stream() {
			must.Succeed(o, st.Close())
		}
	}
}

// part is mostly a short piece at either end of a share, where it meets another owner's.
func (o *owner) part() pair {
	p := o.pairs[o.IntN(len(o.pairs))]
	n := 1 + o.IntN(min(len(p.plain), 2000))
	switch o.IntN(9) {
	case 0:
		return p
	case 1, 2, 3, 4:
		return p.slice(0, n)
	}
	return p.slice(len(p.plain)-n, len(p.plain))
}

// source returns p and another part, cut to one length, or p twice if they overlap.
func (o *owner) source(p pair) (to, from pair) {
	from = o.part()
	n := min(len(p.plain), len(from.plain))
	if from.overlaps(p) {
		return p, p
	}
	return p.slice(0, n), from.slice(0, n)
}

func (o *owner) anyStream() *unimem.Stream { return o.streams[o.IntN(len(o.streams))] }

func (o *owner) streamOrNil() *unimem.Stream { return []*unimem.Stream{nil, o.anyStream()}[o.IntN(2)] }

func (o *owner) anyLocation() unimem.Location {
	return []unimem.Location{unimem.Host, o.anyStream().Device()}[min(o.IntN(3), 1)]
}

func (o *owner) check(p pair) {
	if !slices.Equal(p.shared, p.plain) {
		WantEach(o, p.shared, func(i uint32) uint32 { return p.plain[i] })
		o.Fatalf("the slices differed, and then did not")
	}
}

func (o *owner) write(p pair) {
	HostFill(p.plain, o.Uint32())
	copy(p.shared, p.plain)
}

func (o *owner) writeHeld(p pair) {
	defer o.Hold(p.shared)()
	o.check(p)
	o.scramble(p)
	o.check(p)
	o.write(p)
}

func (o *owner) fill(p pair) {
	seed := o.Uint32()
	o.RunOn(o.anyStream(), "fill", len(p.plain), unimem.Out(p.shared), len(p.plain), seed)
	HostFill(p.plain, seed)
}

func (o *owner) scramble(p pair) {
	seed := o.Uint32()
	o.RunOn(o.anyStream(), "scramble", len(p.plain), p.shared, len(p.plain), seed)
	p.scramblePlain(seed)
}

func (o *owner) add(p pair) {
	to, from := o.source(p.slice(0, min(len(p.plain), len(o.weights))))
	n := len(to.plain)
	first := len(o.weights) - n
	o.RunOn(o.anyStream(), "add", n, unimem.Out(to.shared), from.shared, o.weights[first:], n)
	for i := range n {
		to.plain[i] = from.plain[i] + uint32(1+first+i)
	}
}

// share has devices read a part, from replicas if they can, before and after a write.
func (o *owner) share(p pair) {
	must.Succeed(o, unimem.Advise(p.shared, unimem.ReadMostly(true)))
	out := o.Make(1)
	for round := range 4 {
		if round == 2 {
			[]func(pair){o.write, o.scramble, o.discard, o.do}[o.IntN(4)](p)
		}
		i := o.IntN(len(p.plain))
		o.RunOn(o.anyStream(), "peek", 1, unimem.Out(out), unimem.In(p.shared), i)
		must.Equal(o, "the element that a kernel reads", out[0], p.plain[i])
	}
	must.Succeed(o, unimem.Free(out))
}

func (o *owner) do(p pair) {
	st, seed := o.anyStream(), o.Uint32()
	must.Succeed(o, st.Do(func(native unimem.Native) error {
		runtime.Gosched()
		defer runtime.Gosched()
		return o.ScrambleAt(st, native, len(p.plain), seed)
	}, p.shared, unimem.In(o.weights)))
	p.scramblePlain(seed)
}

func (o *owner) follow(p pair) {
	where, err := unimem.Make[unimem.Ptr[uint32]](o.Runtime, 1)
	must.Succeed(o, err)
	where[0] = unimem.PtrTo(&p.shared[0])
	seed := o.Uint32()
	o.RunOn(o.anyStream(), "scramble_through", len(p.plain), where, len(p.plain), seed, unimem.Reaches(p.shared))
	p.scramblePlain(seed)
	must.Succeed(o, unimem.Free(where))
}

func (o *owner) concurrent(p pair) {
	if p.onDevice {
		return
	}
	st, seed := o.anyStream(), o.Uint32()
	o.RunOn(st, "scramble", len(p.plain), unimem.Concurrent(p.shared), len(p.plain), seed)
	p.scramblePlain(seed)
	must.Succeed(o, st.Sync())
}

func (o *owner) copy(p pair) {
	to, from := o.source(p)
	must.Succeed(o, unimem.Copy(to.shared, [][]uint32{from.shared, from.shared, from.plain}[o.IntN(3)], o.streamOrNil()))
	copy(to.plain, from.plain)
}

func (o *owner) discard(p pair) {
	must.Succeed(o, unimem.Discard(p.shared, o.streamOrNil()))
	clear(p.plain)
}

func (o *owner) prefetch(p pair) {
	must.Succeed(o, unimem.Prefetch([][]uint32{p.shared, o.weights}[o.IntN(4)/3], o.anyLocation(), o.streamOrNil()))
}

func (o *owner) advise(p pair) {
	choices := []unimem.Advice{unimem.Prefer(o.anyLocation()), unimem.NoPreference(), unimem.ReadMostly(true), unimem.ReadMostly(false)}
	must.Succeed(o, unimem.Advise(p.shared, choices[o.IntN(len(choices))]))
}

// renew replaces the owner's own allocation.
func (o *owner) renew(pair) {
	last := len(o.pairs) - 1
	must.Succeed(o, unimem.Free(o.pairs[last].shared))
	o.pairs = o.pairs[:last]
	n, choice := []int{3, 900, Block / 2, Block + 1}[o.IntN(4)], o.IntN(4)
	s, err := unimem.Make[uint32](o.Runtime, n, []unimem.AllocOption{{}, {}, unimem.OnHost(), unimem.OnDevice(o.anyStream().Device())}[choice])
	if (o.Limit > 0 || o.HostLimit > 0) && errors.Is(err, unimem.ErrOutOfMemory) {
		s, err = unimem.Make[uint32](o.Runtime, n)
	}
	must.Succeed(o, err)
	o.own(s, choice == 3)
}

func (o *owner) pace(p pair) {
	switch o.IntN(4) {
	case 0:
		must.Succeed(o, o.Sync())
	case 1:
		must.Succeed(o, ErrorOf(unimem.Where(p.shared)))
	default:
		o.RunOn(o.anyStream(), "dawdle", 1, 2_000_000)
	}
}
