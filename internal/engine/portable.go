//go:build !(linux && amd64 && cgo)

package engine

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// This file stands in for the native implementation, where that cannot be built. Every handle is then the go device's,
// or else nil or zero. The go device's methods refuse those when their own receiver is nil.

const hasNativeDevices = false

var errNoCompilers = fmt.Errorf("%w: CUDA C++ needs %s; here, write the kernel in Go with package gpu", errs.ErrNoCompiler, errs.NativeNeeds)

// The handles have those fields of the native ones that both implementations use.
type (
	Runtime struct {
		inGo    *goRuntime
		devices []*Device
		scratch scratchPool
	}
	Device struct {
		rt     *Runtime
		index  int
		stream *Stream
	}
	Stream struct {
		device     *Device
		inGo       *goStream
		takenPanic atomic.Pointer[error]
	}
	Batch struct {
		stream     *Stream
		inGo       *goBatch
		submitting atomic.Int32
	}
)

// Nothing makes these.
type (
	Module struct{}
	Kernel struct{}
	Window struct{ device *Device }
)

func (*Runtime) nativeCalls() RuntimeCalls { return (*goRuntime)(nil) }
func (*Device) nativeCalls() DeviceCalls   { return (*goDevice)(nil) }
func (*Stream) nativeCalls() StreamCalls   { return (*goStream)(nil) }
func (*Batch) nativeCalls() BatchCalls     { return (*goBatch)(nil) }

// IsGPU is false, since the device is go.
func (*Device) IsGPU() bool { return false }

type nativeMemory = goMemory

func isNative(uintptr) bool { return false }

// HeapSpans is false, since no Runtime has a heap.
func (*Runtime) HeapSpans(uintptr) bool { return false }

func notOfRuntime(uintptr) error { return errs.ErrGoMemory }

func openNatively(choice deviceChoice, options Options) (*Runtime, error) {
	if len(choice.names) == 0 {
		return newGoRuntime(errNoCompilers, options), nil
	}
	return nil, choice.explain(choice.names[0], fmt.Errorf("%w: this program has only the device go; the others need %s", errs.ErrNoDevice, errs.NativeNeeds))
}

// copyNatively is given no stream but a zero one.
func copyNatively[T any](dst, src []T, st *Stream) error {
	if st != nil {
		return errNoStream
	}
	copy(dst, src)
	return nil
}

// Build fails.
func Build(string, []string, []CompileOption) ([]byte, error) {
	return nil, Failed("build", errNoCompilers)
}

// LaunchTranslated is reached only by a zero handle, since every other runs Go.
func (t Target) LaunchTranslated(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer) error {
	return t.RunGo(k, g, n, value, nil)
}

// The calls on a Kernel, a Module or a Window can only have been given a nil or zero one.

func (*Runtime) Launch(*Kernel, *Grid, []any) error { return Failed("launch", errNoKernel) }
func (*Stream) Launch(*Kernel, *Grid, []any) error  { return Failed("launch", errNoKernel) }
func (*Batch) Launch(*Kernel, *Grid, []any) error   { return Failed("launch", errNoKernel) }

func (*Kernel) Occupancy(*Device, int, int) (int, error) { return 0, Failed("occupancy", errNoKernel) }

func (*Module) Kernel(name string) (*Kernel, error) {
	return nil, Failed(fmt.Sprintf("kernel %q", name), errNoModule)
}
func (*Module) SetGlobal(name string, _ any) error { return Failed("set "+name, errNoModule) }
func (*Module) Global(name string, _ any) error    { return Failed("read "+name, errNoModule) }
func (*Module) Close() error                       { return Failed("close module", errNoModule) }

func OffsetOf(*Window, mem.Span) (kernel.Offset, error) { return 0, errNoWindow }

func TargetAt(*Window, kernel.Offset, uintptr, uintptr) (mem.Span, error) {
	return mem.Span{}, errNoWindow
}
