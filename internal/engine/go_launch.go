package engine

import (
	"runtime"
	"unsafe"

	"github.com/unimem/unimem/internal/godevice"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/kernel"
)

// checkInGo checks a grid against the limits of cpu and sim, which the go device has too.
func (g *Grid) checkInGo(d *goDevice) error {
	const mostThreads = 1024
	checked, err := g.checkWithin(mostThreads, kernel.HostSharedBytes)
	if err != nil || !g.Cooperative || g.Blocks[0] == 0 {
		return err
	}
	return checkRunsAtOnce(&checked, d, kernel.HostOccupancy(runtime.GOMAXPROCS(0), checked.BlockSize(), g.SharedBytes))
}

// RunsGo reports whether the target's device is go. If so, kernels go to RunGo, and otherwise to LaunchTranslated.
func (t Target) RunsGo() bool {
	switch {
	case t.Runtime != nil:
		return t.Runtime.inGo != nil
	case t.Stream != nil:
		return t.Stream.inGo != nil
	}
	return t.Batch != nil && t.Batch.inGo != nil
}

// RunGo checks the grid and the fields of the struct at value, and calls run. A Batch calls it in each Submit instead.
// An error of run is a kernel's panic, which the stream's next Sync or Wait returns.
func (t Target) RunGo(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer, run func() error) (err error) {
	prepare := func(s *goStream) (*goWork, error) { return s.prepareLaunch(k, g, n, value, run) }
	switch {
	case t.Batch != nil:
		err = t.Batch.inGo.record(prepare)
	case t.Stream != nil:
		err = t.Stream.inGo.perform(prepare)
	case t.Runtime.RunsGo():
		err = t.Runtime.devices[0].stream.inGo.perform(prepare)
	default:
		err = errNoRuntime
	}
	if err != nil {
		return Failed("launch "+k.Name, err)
	}
	return nil
}

// prepareLaunch checks a launch. It returns no work for an empty grid.
func (s *goStream) prepareLaunch(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer, run func() error) (*goWork, error) {
	if err := g.checkInGo(&s.rt.device); err != nil {
		return nil, err
	}
	w := &goWork{rt: s.rt, operation: "launch " + k.Name, subjects: make([]subject, 0, len(k.Fields))}
	w.Work = godevice.Work{Uses: make([]godevice.Use, 0, len(k.Fields)), UsesAll: k.FollowsPointers, IsLaunch: true}
	for i := range k.Fields {
		field := &k.Fields[i]
		access, name := field.Access(value, n), subject{"field", field.Name}
		if err := w.add(access, name); err != nil {
			return nil, err
		}
		if !isAligned(field, access) {
			return nil, name.explain(errMisaligned(field))
		}
	}
	if g.Blocks[0] == 0 {
		return nil, nil
	}
	w.function = func() error {
		if err := run(); err != nil {
			s.rt.panics.keep(s, err)
		}
		return nil
	}
	return w, nil
}
