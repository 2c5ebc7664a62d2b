package cublas

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/unimem/unimem"
	binding "github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
)

// A job is a call of a routine, as cuBLAS would get it.
type job[T float] struct {
	call    binding.Call // without its precision and its operands
	a, b, c operand[T]   // as in binding.Call
	work    float64      // the number of multiplications, roughly
	setsC   bool         // the routine sets every element of c, whatever that was
}

var errClosed = errors.New("the BLAS is closed")

// run queues j on the GPU. If it returns false, the caller must have gonum make the call.
func (j *job[T]) run(impl *BLAS) bool { return j.suitsGPU(impl) && j.queue(impl) }

// result is run for a routine that returns a number. It waits for that.
func (j *job[T]) result(impl *BLAS) (value T, ok bool) {
	if !j.suitsGPU(impl) {
		return 0, false
	}
	result, err := unimem.Make[T]((*unimem.Runtime)(impl.runtime), 1)
	if !j.succeeded(err) {
		return 0, false
	}
	// Free can fail only if the Runtime has been closed, which frees the slice too.
	defer func() { _ = unimem.Free(result) }()
	j.c, j.setsC = vector(result, 1, 1), true
	if !j.queue(impl) {
		return 0, false
	}
	// The touch would wait too, but a failure's cause would not be in its panic.
	if !j.succeeded(impl.stream.Sync()) {
		return 0, false
	}
	return result[0], true
}

// suitsGPU takes no lock and allocates nothing for Go memory, since LAPACK makes millions of tiny calls.
func (j *job[T]) suitsGPU(impl *BLAS) bool {
	if impl.runtime == nil {
		return false
	}
	for _, o := range [...]*operand[T]{&j.a, &j.b, &j.c} {
		if o.refused || (o.data != nil && !impl.runtime.HeapSpans(mem.SpanOf(o.data).Addr)) {
			return false
		}
	}
	if !impl.isOpen() || (j.work < impl.largeWork && !j.isMostlyOnDevices()) {
		return false
	}
	// If the routine writes what it also reads, gonum's order decides the result, where a GPU's threads would race.
	return !j.c.sharesElements(j.a) && !j.c.sharesElements(j.b)
}

func (impl *BLAS) isOpen() bool {
	impl.mu.Lock()
	defer impl.mu.Unlock()
	return impl.handle != nil
}

// isMostlyOnDevices reports whether the host lacks some of the data, and no less of it than the devices lack.
func (j *job[T]) isMostlyOnDevices() bool {
	var hostLacks, devicesLack int
	for _, data := range [...][]T{j.a.data, j.b.data, j.c.data} {
		extents, err := unimem.Where(data)
		if err != nil {
			return false // the slice is gone, which gonum's touch of it reports
		}
		for _, e := range extents {
			if !e.OnHost {
				hostLacks += e.End - e.Start
			} else if len(e.OnDevices) == 0 {
				devicesLack += e.End - e.Start
			}
		}
	}
	return hostLacks > 0 && hostLacks >= devicesLack
}

// mustBeReadable panics if a touch of a shared operand would. It reads an element of each block.
func (j *job[T]) mustBeReadable(impl *BLAS) {
	rt := (*engine.Device)(impl.stream.Device()).Runtime()
	for _, data := range [...][]T{j.a.data, j.b.data, j.c.data} {
		if !rt.HeapSpans(mem.SpanOf(data).Addr) {
			continue
		}
		element, step := make([]T, 1), mem.HugePageBytes/int(unsafe.Sizeof(T(0)))
		for i := 0; i < len(data)-1+step; i += step {
			err := unimem.Copy(element, data[min(i, len(data)-1):][:1], nil)
			if errors.Is(err, unimem.ErrDeviceLost) || errors.Is(err, unimem.ErrNotShared) || errors.Is(err, errs.ErrPanicked) {
				j.fail(err)
			}
		}
	}
}

// overwrites reports whether nothing that c's data holds is needed, during the call or after it.
func (j *job[T]) overwrites() bool {
	return j.setsC && !j.c.gaps && !j.c.overlaps(j.a) && !j.c.overlaps(j.b)
}

func (j *job[T]) queue(impl *BLAS) bool {
	var written any = j.c.data
	if j.overwrites() {
		written = unimem.Out(j.c.data)
	}
	call := j.call
	call.Double = unsafe.Sizeof(T(0)) == 8
	call.A.Stride, call.B.Stride, call.C.Stride = j.a.stride, j.b.stride, j.c.stride
	queued := false
	err := impl.stream.Do(func(native unimem.Native) error {
		impl.mu.Lock()
		defer impl.mu.Unlock()
		if impl.handle == nil {
			return errClosed
		}
		queued = true
		call.A.Address, call.B.Address, call.C.Address = native.Args[0], native.Args[1], native.Args[2]
		return impl.handle.Queue(native.Stream, call)
	}, unimem.In(j.a.data), unimem.In(j.b.data), written)
	if err != nil && queued && !j.setsC {
		j.fail(err) // c may have changed, so gonum cannot start again
	}
	return j.succeeded(err)
}

// succeeded returns false for an error that leaves the call to gonum, and panics for any other.
func (j *job[T]) succeeded(err error) bool {
	if err != nil && !errors.Is(err, errClosed) && !errors.Is(err, unimem.ErrOutOfMemory) {
		j.fail(err)
	}
	return err == nil
}

func (j *job[T]) fail(err error) { panic(fmt.Errorf("cublas: %s: %w", j.call.Routine, err)) }
