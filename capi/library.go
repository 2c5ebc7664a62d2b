package main

/*
#cgo CFLAGS: -D_GNU_SOURCE -std=gnu11
#cgo LDFLAGS: -ldl -lpthread
#include "core.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bytesize"
	backend "github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/device/wasm32"
	"github.com/unimem/unimem/internal/device/worker"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	_ "github.com/unimem/unimem/wasm"
)

func main() {}

// This runs after all other packages' initialisers, and the program waits for it.
func init() {
	cuda.ServeCProgram()
	worker.Orphans = true
	pager.ServeCProgram()
	C.um_note_ready()
}

// The library has one Runtime, from the first call that needs it until the process ends or resets the GPU.
type library struct {
	rt      *unimem.Runtime
	devices []device
	shared  mem.Span // the Runtime's addresses
	handles handles
	symbols sync.Map // of pager.Kernel, for the program's own kernels

	extendedReach atomic.Pointer[reach] // of the last launch that C may extend

	mu          sync.Mutex
	allocations []*allocation       // guarded by mu: by address
	serial      uint64              // guarded by mu: the last number that an allocation or a list has got
	reaches     reaches             // guarded by mu
	functions   functions           // guarded by mu
	threads     map[uintptr]*thread // guarded by mu
	commonGPU   *virtualGPU         // for the intercepted work of threads that have none; it has no allocations
}

// A device is one of the Runtime's. C names it by its index.
type device struct {
	*unimem.Device
	code backend.Code
	gpu  *cuda.Device   // nil unless it is one
	name func() *C.char // the hardware's
	load int            // guarded by library.mu: how many virtual GPUs it has
}

var (
	opened  atomic.Pointer[library]
	opening sync.Mutex
	openErr error // guarded by opening
)

// open takes the devices from the environment, else these, else the default ones. Only its first call chooses.
func open(devices []string) (*library, error) {
	if l := opened.Load(); l != nil {
		return l, nil
	}
	opening.Lock()
	defer opening.Unlock()
	if opened.Load() == nil && openErr == nil {
		if strings.TrimSpace(os.Getenv("UNIMEM_DEVICES")) != "" {
			devices = nil
		}
		l, err := newLibrary(devices)
		if err != nil {
			openErr = fmt.Errorf("%w: %w", errUnusable, err)
		}
		opened.Store(l)
	}
	return opened.Load(), openErr
}

// close has the next call open the library anew. No other call may be in progress.
func (l *library) close() {
	opening.Lock()
	defer opening.Unlock()
	l.printStats()
	C.um_note_allocations(false)
	C.um_note_shared(0, 0)
	_ = l.rt.Close() // a reset is how programs get over the failures that this would report
	opened.Store(nil)
}

func newLibrary(devices []string) (*library, error) {
	options := unimem.Options{Devices: devices}
	switch name := cmp.Or(os.Getenv("GMAC_PROTOCOL"), os.Getenv("GMAC_MANAGER")); strings.ToLower(name) {
	case "", "rolling":
	case "lazy":
		options.Protocol = unimem.Lazy
	default:
		return nil, fmt.Errorf("$GMAC_PROTOCOL or $GMAC_MANAGER is %q; set it to Rolling or Lazy", name)
	}
	if path, err := filepath.EvalSymlinks(C.GoString(C.um_library_path())); err == nil {
		wasm32.Worker = filepath.Join(filepath.Dir(path), "..", "bin", "unimem")
	}
	rt, err := unimem.Open(options)
	if err != nil {
		return nil, err
	}
	if (*engine.Runtime)(rt).RunsGo() {
		return nil, errors.Join(whyNotGo(devices), rt.Close())
	}
	l := &library{rt: rt, shared: (*engine.Runtime)(rt).Heap().Addresses(), threads: map[uintptr]*thread{}, commonGPU: newVirtualGPU(nil)}
	for _, d := range rt.Devices() {
		inner := (*engine.Device)(d).Backend()
		gpu, _ := inner.(*cuda.Device)
		if gpu != nil {
			C.um_has_gpus = true
			// The Runtime is never closed, and the program may reset the GPU or exit whenever it is in none of our calls.
			(*engine.Device)(d).KeepQueues()
		}
		name := sync.OnceValue(func() *C.char { return C.CString(d.Info().Name) })
		l.devices = append(l.devices, device{Device: d, code: inner.Capabilities().Code, gpu: gpu, name: name})
	}
	if C.um_serves_managed() {
		pager.ReportLongWait()
	}
	C.um_note_shared(C.uintptr_t(l.shared.Addr), C.size_t(l.shared.Bytes))
	return l, nil
}

func (l *library) device(index C.int) (*device, error) {
	if index < 0 || int(index) >= len(l.devices) {
		return nil, fmt.Errorf("there is no device %d; the numbers are 0 to %d", index, len(l.devices)-1)
	}
	return &l.devices[index], nil
}

// gpuNumbered returns the device that has one of the driver's numbers, or nil.
func (l *library) gpuNumbered(ordinal int) *device {
	for i := range l.devices {
		if d := &l.devices[i]; d.gpu != nil && d.gpu.Ordinal() == ordinal {
			return d
		}
	}
	return nil
}

func errLeftOut(ordinal int) error {
	return fmt.Errorf("%w: CUDA's device %d is not one of unimem's; check $UNIMEM_DEVICES and `unimem doctor`", unimem.ErrNoDevice, ordinal)
}

// um_go_device_owning leaves *index alone unless addr is the memory of one of the library's GPUs.
//
//export um_go_device_owning
func um_go_device_owning(index *C.int, addr C.uintptr_t) C.int {
	return guard(func() error {
		ordinal := cuda.OwnerOf(uintptr(addr))
		if ordinal < 0 {
			return nil
		}
		l, err := open(nil)
		if err == nil && l.gpuNumbered(ordinal) != nil {
			*index = l.indexOf(l.gpuNumbered(ordinal))
		}
		return err
	})
}

func (l *library) indexOf(d *device) C.int {
	return C.int(slices.IndexFunc(l.devices, func(other device) bool { return other.Device == d.Device }))
}

func (l *library) location(index C.int) (unimem.Location, error) {
	if index == C.UNIMEM_HOST {
		return unimem.Host, nil
	}
	d, err := l.device(index)
	if err != nil {
		return nil, err
	}
	return d.Device, nil
}

// The Runtime stays open, since other threads and later handlers may use its memory.
//
//export um_go_exit
func um_go_exit() C.int {
	return guard(func() error {
		l := opened.Load()
		if l == nil {
			return nil
		}
		l.printStats()
		return (*engine.Runtime)(l.rt).StopTrace()
	})
}

func (l *library) printStats() {
	if os.Getenv("UNIMEM_STATS") != "1" {
		return
	}
	s := l.rt.Stats()
	fmt.Fprintf(os.Stderr, "unimem: moved %s to the GPU and %s back; launches: %d, read faults: %d, write faults: %d, evictions: %d\n",
		bytesize.Format(s.BytesToDevice), bytesize.Format(s.BytesToHost), s.Launches, s.ReadFaults, s.WriteFaults, s.Evictions)
}

// whyNotGo is the error for a Runtime that has the go device, whose memory and kernels C cannot use.
func whyNotGo(devices []string) error {
	if len(devices) == 0 && strings.TrimSpace(os.Getenv("UNIMEM_DEVICES")) == "" {
		if _, err := hostcc.Find(); err != nil { // that is why go was the default
			return engine.Failed("open", err)
		}
	}
	return engine.Failed("open", fmt.Errorf("%w: go is only for programs in Go; name cuda, cpu or sim", unimem.ErrNoDevice))
}
