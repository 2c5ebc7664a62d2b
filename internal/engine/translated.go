//go:build linux && amd64 && cgo

package engine

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/gokernel"
)

// A translated kernel is one that is written in Go, as a device runs it that takes CUDA C++. Its launch is prepared here,
// and is then submitted or recorded like any other. translated_load.go loads its code. translated_alarm.go gives each
// stream a place for panics, and translated_panic.go takes them from there.

// LaunchTranslated launches the CUDA C++ of a kernel, on a copy of the struct at value.
func (t Target) LaunchTranslated(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer) error {
	var err error
	switch {
	case t.Batch != nil:
		err = t.Batch.launchTranslated(k, g, n, value)
	case t.Stream != nil:
		err = t.Stream.launchTranslated(k, g, n, value)
	case t.Runtime == nil || t.Runtime.heap == nil:
		err = errNoRuntime
	default:
		err = t.Runtime.devices[0].stream.launchTranslated(k, g, n, value)
	}
	if err != nil {
		return Failed("launch "+k.Name, err)
	}
	return nil
}

// launchTranslated does not enter the kernel's module, which only the Runtime's Close unloads.
func (s *Stream) launchTranslated(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer) error {
	rt, err := s.enter()
	if err != nil {
		return err
	}
	defer rt.leave()
	w := newWorkspace(s)
	defer workspaces.Put(w)
	if err := w.launch.prepareTranslated(&w.packer, s, k, g, n, value); err != nil || g.Blocks[0] == 0 {
		return err
	}
	if err := s.enterAlarm(); err != nil {
		return err
	}
	defer s.leaveAlarm()
	return s.submitLaunch(&w.launch, w)
}

func (b *Batch) launchTranslated(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	c := b.newCall()
	if err := c.launch.prepareTranslated(&c.packer, b.stream, k, g, n, value); err != nil || g.Blocks[0] == 0 {
		return err
	}
	c.targetsVersion = c.launch.kernel.module.targetsVersion.Load()
	b.mayPanic = true
	return b.record(c)
}

// valueBytes returns the size of a kernel's first parameter. The other two have 8 bytes each.
func valueBytes(k *gokernel.Kernel) int { return max(8, int(k.Size+7)&^7) }

// prepareTranslated is prepare for a translated kernel.
func (l *launch) prepareTranslated(p *packer, s *Stream, k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer) (err error) {
	d := s.device
	if d.code != device.CUDACpp {
		return fmt.Errorf("the kernel is written in Go, which %s does not run; use a stream of cuda, cpu or sim", d)
	}
	if err := l.chooseTranslated(d, k, g); err != nil {
		return err
	}
	if err := p.addFields(k, n, value); err != nil {
		return err
	}
	a, err := s.needAlarm()
	if err != nil {
		return err
	}
	size := valueBytes(k)
	p.params = slices.Grow(p.params[:0], size+16)[:size+16]
	clear(p.params[size-8 : size]) // the padding
	copy(p.params, unsafe.Slice((*byte)(value), k.Size))
	binary.NativeEndian.PutUint64(p.params[size:], uint64(n))
	binary.NativeEndian.PutUint64(p.params[size+8:], uint64(uintptr(unsafe.Pointer(a.Alarm.Alarm))))
	l.params = p.params
	p.build(&l.footprint)
	l.footprint.ofTranslated = true
	return nil
}

// A GPU starts thread blocks more slowly than it runs a short At. So a large For of such a kernel gives each thread several
// indexes, but keeps enough blocks for the work to spread evenly. A longer At would need more registers for that, and be slower.
const (
	leastBlocksOfFor    = 1 << 14
	mostIndexesOfThread = 4
)

// chooseTranslated sets the launch's kernel, function and grid.
func (l *launch) chooseTranslated(d *Device, k *gokernel.Kernel, g *Grid) (err error) {
	if l.kernel, err = d.rt.translatedKernel(k); err != nil {
		return err
	}
	l.function = &l.kernel.functions[d.index]
	if l.function.Handle == 0 { // the device was lost before the kernel could be loaded
		return d.rt.reported(d.rt.heap.Space.Loss(d.index))
	}
	grid := *g
	switch {
	case !d.isGPU:
	case k.IsShort:
		grid.Blocks[0] /= min(max(grid.Blocks[0]/leastBlocksOfFor, 1), mostIndexesOfThread)
	case grid.Threads[0]*max(grid.Threads[1], 1)*max(grid.Threads[2], 1) > l.function.MaxThreads:
		if l.kernel, err = l.kernel.module.kernelCalled(k.Symbol+gokernel.WideSuffix, k.Name); err != nil {
			return err
		}
		l.function = &l.kernel.functions[d.index]
	}
	l.grid, err = grid.check(d, &l.function.Function)
	return err
}

// addFields names the memory of the struct at value. A field that is only written stays so if the kernel follows
// pointers, since the implied memory covers the same bytes, and is read too.
func (b *footprintBuilder) addFields(k *gokernel.Kernel, n int, value unsafe.Pointer) error {
	b.fields, b.holdsPointers = k.Fields, k.FollowsPointers
	b.onlyReads = k.FollowsPointers && !k.WritesThroughPointers
	for i := range k.Fields {
		field := &k.Fields[i]
		access, from := field.Access(value, n), origin{position: i, addressAt: int(field.Offset)}
		if err := b.add(access, from); err != nil {
			return err
		}
		if !isAligned(field, access) {
			return b.fields.explain(from, errMisaligned(field))
		}
	}
	return nil
}

// fields are those of a translated kernel, and the position of each origin is an index in them. Other work has none.
type fields []gokernel.Field

// explain makes a sentence of a fragment about an access, which names the access's field or else its argument.
func (fs fields) explain(from origin, fragment error) error {
	if fs == nil || fragment == nil {
		return from.explain(fragment)
	}
	return fmt.Errorf("field %s %w", fs[from.position].Name, fragment)
}
