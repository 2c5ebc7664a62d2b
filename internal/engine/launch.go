//go:build linux && amd64 && cgo

package engine

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// A launch is a kernel with its grid and its arguments, checked and packed. Launching has two steps. Preparing makes
// the launch: it moves no data, waits for nothing, and is where a caller's mistakes are found. Submitting places the launch's
// footprint on the device and queues the kernel. It leaves the launch as it was.
type launch struct {
	kernel    *Kernel
	function  *function
	grid      mem.Grid
	params    []byte // with the host's address in each pointer
	footprint footprint
}

// A workspace is the memory that a launch or a Do needs for the length of the call. Workspaces are pooled, so that
// a launch allocates nothing.
type workspace struct {
	packer packer
	launch launch
	claim  heap.Claim
	params []byte // the launch's, where this submission needs them changed
	grants []device.Grant
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace(s *Stream) *workspace {
	w := workspaces.Get().(*workspace)
	w.packer.reset(s)
	return w
}

// Launch checks the arguments, places their memory and queues the kernel.
func (s *Stream) Launch(k *Kernel, g *Grid, args []any) error { return s.launch(k, g, args, nil) }

// LaunchRaw is Launch for the C library.
func (s *Stream) LaunchRaw(k *Kernel, g *Grid, raw *RawArgs) error { return s.launch(k, g, nil, raw) }

// launch takes the arguments from raw instead, unless that is nil.
func (s *Stream) launch(k *Kernel, g *Grid, args []any, raw *RawArgs) error {
	if k == nil || k.rt == nil {
		return Failed("launch", errNoKernel)
	}
	if err := s.prepareAndSubmit(k, g, args, raw); err != nil {
		return Failed("launch "+k.name, err)
	}
	return nil
}

// prepareAndSubmit has few returns, since defer is slow in a function with many.
func (s *Stream) prepareAndSubmit(k *Kernel, g *Grid, args []any, raw *RawArgs) error {
	rt, err := s.enter()
	if err != nil {
		return err
	}
	defer rt.leave()
	if err := k.enterFor(s); err != nil {
		return err
	}
	defer k.module.leave()
	w := newWorkspace(s)
	defer workspaces.Put(w)
	err = w.launch.prepare(&w.packer, k, g, args, raw)
	if err == nil && g.Blocks[0] > 0 {
		err = s.submitLaunch(&w.launch, w)
	}
	return err
}

// enterFor begins a launch, which must end with the Module's leave.
func (k *Kernel) enterFor(s *Stream) error {
	if k.rt != s.device.rt {
		return errors.New("the Kernel belongs to another Runtime")
	}
	if only := k.module.stream; only != nil && only != s {
		return errors.New("the Kernel was compiled by a PE, and runs only on that PE's stream")
	}
	return k.module.enter()
}

// prepare fills in l for the packer's device. The result shares the packer's memory.
func (l *launch) prepare(p *packer, k *Kernel, g *Grid, args []any, raw *RawArgs) (err error) {
	d := p.device
	if !k.module.suits(d) {
		return k.module.unsuited(d)
	}
	f := &k.functions[d.index]
	if f.Handle == 0 { // the device was lost before the kernel could be loaded
		return d.rt.reported(d.rt.heap.Space.Loss(d.index))
	}
	if l.grid, err = g.check(d, &f.Function); err != nil {
		return err
	}
	if raw != nil {
		err = p.packRaw(&f.Signature, raw)
	} else {
		err = p.pack(f, args)
	}
	if err != nil {
		return err
	}
	l.kernel = k
	l.function = f
	l.params = p.params
	if raw == nil {
		l.buildFootprint(p, k.module.targets)
	} else {
		l.buildFootprint(p, nil)
	}
	if d.confined != nil && g.Blocks[0] > 0 {
		return l.footprint.checkSeenBy(d)
	}
	return nil
}

// buildFootprint adds what the module's variables point at to what the arguments say. It may be called again, when the
// variables have changed.
func (l *launch) buildFootprint(p *packer, variables variableTargets) {
	if len(variables) == 0 {
		p.targets = p.targets[:0]
		p.build(&l.footprint)
		return
	}
	all := p.footprintBuilder
	all.targets = all.targets[:0]
	all.addTargets(variables, l.function.Signature.Variables)
	all.build(&l.footprint)
	p.targets = all.targets // for its memory
}

func (s *Stream) submitLaunch(l *launch, w *workspace) error {
	if s.hooks != nil {
		return s.submitLaunchWithHooks(l, w)
	}
	return s.placeAndLaunch(l, w)
}

// submitLaunchWithHooks is apart, so that its closure costs other launches no allocation.
func (s *Stream) submitLaunchWithHooks(l *launch, w *workspace) error {
	work := l.footprint.work()
	work.Kernel = l.kernel.name
	work.Traits = l.function.Traits
	work.Blocks, work.Cooperative = l.grid.BlockCount(), l.grid.Cooperative
	return s.hooks.Submit(work, func() error { return s.placeAndLaunch(l, w) })
}

func (s *Stream) placeAndLaunch(l *launch, w *workspace) error {
	request := heap.Request{Footprint: &l.footprint.Footprint, Purpose: policy.ToUse, Threads: l.grid.Size(), Checked: l.function.Checked}
	err := s.submit(&w.claim, request, func() (launched bool, err error) {
		err = s.queue.Launch(l.function.description, &l.grid, w.paramsFor(l, s.device), w.claim.Named(), w.claim.Implied())
		return err == nil, err
	})
	if err == nil {
		l.kernel.module.noteLaunchOn(s.device)
	}
	return s.explain(err, &l.footprint)
}

// paramsFor returns a launch's parameters as the device needs them under the claim: with the addresses of replicas, and
// followed by what a checker must know.
func (w *workspace) paramsFor(l *launch, d *Device) []byte {
	params := w.shiftedParams(l, w.claim.Shift)
	if d.checker != nil {
		w.params = w.appendGrants(w.copyParams(params), l, d)
		return w.params
	}
	return params
}

// shiftedParams adds to the address of each named access what shiftOf gives for its index.
func (w *workspace) shiftedParams(l *launch, shiftOf func(int) uintptr) []byte {
	params := l.params
	if !w.claim.HasShifts() {
		return params
	}
	for i, from := range l.footprint.origins {
		if shift := shiftOf(i); shift != 0 {
			params = w.copyParams(params)
			binary.NativeEndian.PutUint64(params[from.addressAt:], uint64(l.footprint.Named[i].Addr+shift))
		}
	}
	return params
}

// copyParams may be given its own result.
func (w *workspace) copyParams(params []byte) []byte {
	w.params = append(w.params[:0], params...)
	return w.params
}
