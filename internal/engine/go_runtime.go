package engine

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/godevice"
)

// goName is the name and the kind of the go device.
const goName = "go"

var errCppOnGo = fmt.Errorf("%w: the go device runs only kernels that are written in Go; use package gpu, or another device", errs.ErrNoCompiler)

// A goRuntime is a Runtime whose device is go. All of its work ends inside the call that asks for it, so no wait has
// anything to wait for.
//
// Its calls must not share a mutex, or an atomic that they change. The race detector would take those for an order
// between the program's goroutines. Such state belongs in package godevice, which hides it.
type goRuntime struct {
	handle   *Runtime
	heap     *godevice.Heap
	device   goDevice
	whyNoCpp error // wraps errs.ErrNoCompiler
	panics   keptPanics
	closing  sync.Once
}

var toldOfNoTrace sync.Once

func newGoRuntime(whyNoCpp error, options Options) *Runtime {
	rt := &goRuntime{whyNoCpp: whyNoCpp}
	rt.heap = godevice.NewHeap(rt, options.HostMemoryLimit)
	rt.handle = &Runtime{inGo: rt}
	d := &Device{rt: rt.handle}
	rt.handle.devices = []*Device{d}
	rt.device = goDevice{rt: rt, handle: d}
	d.stream = rt.device.newStream()
	if os.Getenv("UNIMEM_TRACE") != "" {
		toldOfNoTrace.Do(func() {
			fmt.Fprintln(os.Stderr, "unimem: the go device writes no trace, since it moves no data; use go tool trace, or UNIMEM_DEVICES=sim")
		})
	}
	return rt.handle
}

// enter begins a call, which must end with leave.
func (rt *goRuntime) enter() error {
	switch {
	case rt == nil:
		return errNoRuntime
	case rt.heap.IsInsideExternal():
		return errInsideDo
	case !rt.heap.Enter():
		return errRuntimeClosed
	}
	return nil
}

func (rt *goRuntime) leave() { rt.heap.Leave() }

func (rt *goRuntime) Close() (err error) {
	switch {
	case rt == nil:
		return Failed("close", errNoRuntime)
	case rt.heap.IsInsideExternal():
		return Failed("close", errInsideDo)
	}
	rt.closing.Do(func() {
		rt.heap.Close()
		err = rt.panics.take(nil)
	})
	return Failed("close", err)
}

func (rt *goRuntime) Sync() error {
	if err := rt.enter(); err != nil {
		return Failed("sync", err)
	}
	defer rt.leave()
	return Failed("sync", rt.panics.take(nil))
}

func (rt *goRuntime) Stats() (s Stats) {
	if rt != nil {
		s.Launches, s.HostBytes = rt.heap.Counters()
	}
	return s
}

func (rt *goRuntime) Compile(string, []CompileOption) (*Module, error) {
	if err := rt.enter(); err != nil {
		return nil, Failed("compile", err)
	}
	defer rt.leave()
	return nil, Failed("compile", rt.whyNoCpp)
}

func (rt *goRuntime) Load([]byte) (*Module, error) {
	if err := rt.enter(); err != nil {
		return nil, Failed("load", err)
	}
	defer rt.leave()
	return nil, Failed("load", fmt.Errorf("%w: the Runtime has only go, which loads no code (%w)", errs.ErrNoDevice, rt.whyNoCpp))
}

func (rt *goRuntime) alloc(elem reflect.Type, n int, options []AllocOption) (unsafe.Pointer, error) {
	if err := rt.enter(); err != nil {
		return nil, err
	}
	defer rt.leave()
	if _, _, err := rt.handle.applyOptions(options); err != nil {
		return nil, err
	}
	for _, option := range options {
		switch w := option.Window; {
		case w != nil && w.device == nil:
			return nil, errNoWindow
		case w != nil:
			return nil, errForeignWindow
		}
	}
	bytes, err := bytesOf(elem, n)
	if bytes == 0 {
		return nil, err
	}
	return rt.heap.Alloc(bytes)
}

// A goDevice is the only device of a goRuntime.
type goDevice struct {
	rt          *goRuntime
	handle      *Device
	openStreams godevice.Count
}

func (d *goDevice) Info() DeviceInfo {
	if d == nil {
		return DeviceInfo{}
	}
	total, spare := godevice.Memory()
	return DeviceInfo{
		Name: fmt.Sprintf("goroutines, %d cores", runtime.GOMAXPROCS(0)), Kind: goName, Memory: total, Free: spare,
		Multiprocessors: runtime.GOMAXPROCS(0), Arch: goName,
	}
}

func (d *goDevice) String() string {
	if d == nil {
		return "<nil>"
	}
	return goName
}

func (d *goDevice) Stats() Stats {
	if d == nil {
		return Stats{}
	}
	return Stats{Launches: d.rt.Stats().Launches}
}

func (d *goDevice) enter() error {
	if d == nil {
		return errNoDevice
	}
	return d.rt.enter()
}

func (d *goDevice) NewStream() (*Stream, error) {
	if err := d.enter(); err != nil {
		return nil, Failed("new stream", err)
	}
	defer d.rt.leave()
	// A stream costs nothing here. The limit holds so that a program which runs on one device runs on all.
	if d.openStreams.Add(1) > maxStreams {
		d.openStreams.Add(-1)
		return nil, Failed("new stream", errTooManyStreams(goName))
	}
	return d.newStream(), nil
}

func (d *goDevice) newStream() *Stream {
	s := &goStream{rt: d.rt}
	s.handle = &Stream{device: d.handle, inGo: s}
	return s.handle
}

func (d *goDevice) Window() (*Window, error) {
	if err := d.enter(); err != nil {
		return nil, Failed("window", err)
	}
	defer d.rt.leave()
	return nil, Failed("window", fmt.Errorf("%w: the go device has no window, since Go's heap decides its addresses; use Ptr in place of Ptr32", errors.ErrUnsupported))
}
