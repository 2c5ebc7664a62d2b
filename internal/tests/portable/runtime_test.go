package portable

import (
	"errors"
	"reflect"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestTheDeviceDescribesItself(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", " go ")
	rt, err := unimem.Open(unimem.Options{})
	must.Succeed(t, err)
	device := rt.Devices()[0]
	must.Equal(t, "the name", device.String(), "go")
	must.Equal(t, "the stream's device", device.Stream().Device(), device)
	if info := device.Info(); info.Kind != "go" || info.Free <= 0 || info.Memory < info.Free {
		t.Errorf("got %+v", info)
	}
	must.Succeed(t, rt.Close())
}

func TestGoIsARuntimesOnlyDevice(t *testing.T) {
	for _, names := range [][]string{{"go", "go"}, {"sim", "go"}} {
		must.Fail(t, errorOf(unimem.Open(unimem.Options{Devices: names})), unimem.ErrNoDevice, "go must be a Runtime's only device")
	}
}

func TestWhatTheDeviceLacks(t *testing.T) {
	r := open(t, "go")
	must.Fail(t, errorOf(r.Compile("__global__ void f() {}")), unimem.ErrNoCompiler, "package gpu")
	must.Fail(t, errorOf(r.Load([]byte("code"))), unimem.ErrNoDevice, "loads no code")
	must.Fail(t, errorOf(r.device.Window()), errors.ErrUnsupported, "use Ptr")
}

func TestDo(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, y := r.shared(1, 2), r.shared(0, 0)
		must.Succeed(t, r.stream.Do(func(native unimem.Native) error {
			copy(y, x)
			if len(native.Args) != 3 || native.Args[1] != 0 || native.Args[2] != uintptr(unsafe.Pointer(&y[0])) {
				return errors.New("the addresses are wrong")
			}
			return nil
		}, unimem.In(x), nil, unimem.Out(y)))
		want(t, y, 1, 2)

		failure := errors.New("failure")
		must.Fail(t, r.stream.Do(func(unimem.Native) error { return failure }), failure)
		must.Fail(t, r.stream.Do(func(unimem.Native) error { panic(failure) }, x), failure, "the function panicked")
		must.Fail(t, r.stream.Do(func(unimem.Native) error { return r.Sync() }, x), nil, "called inside the function of a Do")
		must.Fail(t, r.stream.Do(nil), nil, "the function is nil")
		must.Fail(t, r.stream.Do(doNothing, x, 5), nil, "argument 2 has the type int")
		must.Fail(t, r.stream.Do(doNothing, []int32{1}), unimem.ErrNotShared, "argument 1 is Go memory")
		must.Fail(t, r.stream.Do(doNothing, unimem.PtrTo(&x[0])), nil, "add a Reaches")
		must.Succeed(t, r.stream.Do(doNothing, unimem.PtrTo(&x[0]), unimem.Reaches(y)))
	})
}

func TestWorkOnOtherMemoryDoesNotWait(t *testing.T) {
	r := open(t, "go")
	x := r.shared(1, 2)
	entered, proceed, done := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		done <- r.stream.Do(func(unimem.Native) error {
			close(entered)
			<-proceed
			x[0] = 10
			return nil
		}, x[:1])
	}()
	<-entered
	must.Succeed(t, gpu.For(r.newStream(), 1, increase{x[1:]}))
	close(proceed)
	must.Succeed(t, gpu.For(r.newStream(), 2, increase{x}))
	want(t, x, 11, 4)
	must.Succeed(t, <-done)
}

func TestClosedThingsRefuseCalls(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, stream, batch := r.shared(1), r.newStream(), r.stream.NewBatch()
		must.Fail(t, r.stream.Close(), nil, "default stream")
		must.Succeed(t, stream.Close())
		must.Succeed(t, stream.Close())
		for _, err := range []error{stream.Sync(), stream.Do(doNothing), stream.NewBatch().Submit(), unimem.Copy(x, x, stream), unimem.Discard(x, stream)} {
			must.Fail(t, err, unimem.ErrClosed, "the Stream is closed")
		}
		must.Succeed(t, r.Close())
		for _, err := range []error{r.Sync(), r.stream.Sync(), batch.Submit(), errorOf(r.device.NewStream()), errorOf(unimem.Make[int](r.Runtime, 1))} {
			must.Fail(t, err, unimem.ErrClosed, "the Runtime is closed")
		}
		must.Fail(t, unimem.Free(x), nil)
		must.Succeed(t, batch.Close())
	})
}

// Reflection finds the methods, so that a new one is checked too.
func TestNoMethodPanicsOnANilOrZeroReceiver(t *testing.T) {
	for _, zeroed := range []any{new(unimem.Runtime), new(unimem.Device), new(unimem.Stream), new(unimem.Batch), new(unimem.Module), new(unimem.Kernel), new(unimem.Window)} {
		kind := reflect.TypeOf(zeroed)
		for _, receiver := range []reflect.Value{reflect.Zero(kind), reflect.ValueOf(zeroed)} {
			for method := range kind.Methods() {
				args := []reflect.Value{receiver}
				for i := 1; i < method.Type.NumIn(); i++ {
					args = append(args, reflect.Zero(method.Type.In(i)))
				}
				t.Run(kind.Elem().Name()+"."+method.Name, func(t *testing.T) {
					call := method.Func.Call
					if method.Type.IsVariadic() {
						call = method.Func.CallSlice
					}
					for _, result := range call(args) {
						if result.Type() == reflect.TypeFor[error]() && result.IsNil() {
							t.Error("it returns no error")
						}
					}
				})
			}
		}
	}
}
