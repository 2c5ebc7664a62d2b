package random

import (
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image/imagetest"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A story is short, because it is told again for each call that it makes.
type story struct {
	name      string
	tell      func(*trial)
	limit     int64
	hostLimit int64
	eager     bool
}

var stories = []story{
	{name: "modules", tell: tellOfModules},
	{name: "migration", tell: compiled(tellOfMigration)},
	{name: "steering", tell: compiled(tellOfSteering)},
	{name: "kinds", tell: compiled(tellOfKinds)},
	{name: "eviction", tell: compiled(tellOfEviction), limit: 2 * BlockBytes},
	{name: "a full host", tell: compiled(tellOfAFullHost), hostLimit: 4 * BlockBytes},
	{name: "two devices", tell: compiled(tellOfTwoDevices)},
	{name: "other libraries", tell: compiled(tellOfOtherLibraries)},
	{name: "habits", tell: compiled(tellOfHabits), eager: true},
}

// compiled insists on the kernels, since one device always survives.
func compiled(tell func(*trial)) func(*trial) {
	return func(tr *trial) {
		must.Equal(tr, "the kernels are loaded", tr.compile(), true)
		tell(tr)
	}
}

func tellOfModules(tr *trial) {
	var m *unimem.Module
	loaded := tr.step("load", func() (err error) { m, err = tr.Load(imagetest.Version1); return err }) && tr.kernelsOf(m, "mix") &&
		tr.step("set", func() error { return m.SetGlobal("tuning::bias", 1000) })
	must.Equal(tr, "the module is ready on a device that survives", loaded, true)
	for _, d := range tr.Devices() {
		p := tr.make(2)
		x := asFloats(p.shared)
		if tr.step("mix", func() error {
			return d.Stream().Launch(tr.kernels["mix"], OneThread, x[:1], x[1:], struct{ a, b int32 }{}, 1, 1)
		}) {
			asFloats(p.plain)[0] = 1000
		}
	}
	tr.step("close module", m.Close)
}

func tellOfMigration(tr *trial) {
	first, second := tr.stream(0), tr.stream(0)
	in, wantKept := tr.input(100)
	large := tr.make(3*Block + 100)
	edge, tail := large.slice(Block-50, Block+50), large.slice(3*Block, 3*Block+100)
	tr.add(first, edge, in)
	tr.write(large, 1) // uploads behind the writer
	tr.scramble(first, large)
	tr.add(second, tail, edge)
	tr.check(large) // fetches ahead of the reader
	tr.write(edge, 2)
	tr.fill(second, edge.slice(20, 80), 3)
	tr.step("sync", tr.Sync)
	wantKept()
}

func tellOfSteering(tr *trial) {
	s := tr.stream(0)
	a, b := tr.make(Block+100), tr.make(100)
	tail := a.slice(Block, Block+100)
	tr.write(tail, 1)
	tr.prefetch(a, s.Device(), s)
	tr.scramble(s, a.slice(Block-50, Block+50))
	tr.copy(b, tail, s)
	tr.copy(a.slice(0, 100), b, nil)
	tr.discard(b.slice(10, 20), nil)
	tr.prefetch(b, unimem.Host, s)
	tr.step("wait", s.Sync)
	tr.copy(tail, pair{shared: b.plain, plain: b.plain}, nil)
	tr.discard(a.slice(0, Block+10), s)
	tr.scramble(s, tail)
	tr.prefetch(a, unimem.Host, nil)
	tr.check(a)
	tr.discard(a, nil)
	tr.step("sync", tr.Sync)
}

func tellOfKinds(tr *trial) {
	s := tr.stream(0)
	onHost, onDevice, plain := tr.make(100, unimem.OnHost()), tr.make(100, unimem.OnDevice(s.Device())), tr.make(100)
	tr.write(onHost, 1)
	tr.add(s, onDevice, onHost)
	tr.add(s, onHost, onDevice)
	tr.fill(s, plain, 2)
	var release func()
	if tr.step("hold", func() (err error) { release, err = unimem.Hold(plain.shared[50:]); return err }) {
		tr.scramble(s, plain.slice(0, 50))
		release()
	}
	tr.advise(plain, unimem.Prefer(unimem.Host))
	tr.scramble(s, plain)
	tr.advise(plain, unimem.NoPreference())
	tr.scramble(s, plain)
	tr.check(onDevice)
	tr.free(onDevice)
	tr.check(tr.make(100, unimem.OnDevice(s.Device())))
}

func tellOfEviction(tr *trial) {
	s := tr.stream(0)
	in, wantKept := tr.input(100)
	a, b, c := tr.make(2000), tr.make(3000), tr.make(5000) // a chunk each
	tr.fill(s, a, 1)
	tr.add(s, b, in)
	tr.prefetch(c, s.Device(), nil)
	tr.add(s, c, a)
	tr.prefetch(b, s.Device(), s)
	tr.add(s, b, c)
	tr.check(a)
	tr.free(a)
	tr.add(s, tr.make(2000), b)
	wantKept()
}

func tellOfAFullHost(tr *trial) {
	s := tr.stream(0)
	a := tr.make(5*Block + 100)
	if len(a.plain) == 0 {
		return // the other device has no memory of its own
	}
	row := func(b int) pair { return a.slice(b*Block, b*Block+100) }
	for b := range 6 {
		tr.write(row(b), uint32(b))
	}
	tr.add(s, row(0), row(5))
	tr.check(row(0))
}

func tellOfTwoDevices(tr *trial) {
	first, second := tr.Devices()[0].Stream(), tr.Devices()[1].Stream()
	in, wantKept := tr.input(2000)
	tr.advise(in, unimem.ReadMostly(true))
	a, b := tr.make(100), tr.make(3000)
	tr.add(first, a, in)
	tr.add(second, b, in)
	tr.add(second, a, b)
	tr.write(a.slice(0, 10), 1)
	tr.scramble(second, a)
	tr.add(first, b, a)
	tr.copy(b.slice(100, 200), a, second)
	tr.prefetch(a, second.Device(), nil)
	tr.scramble(first, a)
	wantKept()
}

func tellOfOtherLibraries(tr *trial) {
	first, second := tr.stream(0), tr.stream(1)
	in, wantKept := tr.input(100)
	a := tr.make(2000)
	tr.write(a, 1)
	tr.do(first, a.slice(50, 150))
	tr.add(first, a, in)
	tr.do(second, a)
	tr.write(a.slice(0, 10), 2)
	tr.do(first, a)
	wantKept()
}

func tellOfHabits(tr *trial) {
	const blocks = 5
	s := tr.stream(0)
	table, result := tr.make(blocks*Block), tr.make(100)
	row := func(b int) pair { return table.slice(b*Block+5000, b*Block+5100) }
	tr.add(s, result, table)
	tr.prefetch(table, s.Device(), s)
	for round := range uint32(2) {
		for b := blocks - 1; b >= 0; b-- {
			tr.write(row(b), round) // patches a page
		}
		tr.step("wait", s.Sync)
		tr.launch(s, "add", 1, result.shared, result.shared, table.shared, 0) // gathers the patches
		tr.add(s, result, row(1))
		tr.check(result)
		tr.write(result, round)
	}
	for range 2 {
		tr.scramble(s, row(2))
		tr.check(row(2)) // fetches a few pages, the second time
	}
	for b := range blocks {
		tr.scramble(s, row(b)) // so that the last check sees the device's copy
	}
}

func asFloats(s []uint32) []float32 { return unsafe.Slice((*float32)(unsafe.Pointer(&s[0])), len(s)) }
