// Package cublas runs gonum's linear algebra on a GPU, with NVIDIA's cuBLAS.
//
// A [BLAS] implements gonum's blas.Float32 and blas.Float64. After blas64.Use(b), calls such as mat.Dense.Mul run on
// the GPU if their matrices lie in slices from [unimem.Make]. The result stays on the GPU until Go reads it.
//
// The receiver needs a shared slice too. An empty mat.Dense takes Go memory, so its product is computed on the host.
//
// # What runs where
//
// cuBLAS has all routines of level 3, and gemv, ger, axpy, copy, scal, dot and nrm2. gonum's own code runs on the
// host for all other routines, and also if
//
//   - the stream's device is no GPU, or the BLAS has been closed;
//   - an operand lies in Go memory, or belongs to another Runtime;
//   - the call takes fewer than about a million multiplications, and its data is mostly on the host;
//   - alpha or a size is 0;
//   - the result has an element in common with another operand, or the vectors of axpy or copy overlap;
//   - the GPU has no memory for the call, unless cuBLAS may already have changed values that the call needs.
//
// The results differ only in rounding, and in whether a NaN or an infinity survives being multiplied by a 0.
// float32 is computed in full precision, and not in TF32.
//
// # Failures
//
// Bad arguments panic as they do in gonum. BLAS returns no errors, so a call that cuBLAS or the device fails
// panics too. The value is then an error, in which [errors.Is] finds causes such as [unimem.ErrDeviceLost].
//
// Most calls return before the GPU has done their work. If that work fails later, it does so as a kernel does:
// [unimem.Stream.Sync] and [BLAS.Close] return the error, and a touch of the result panics.
//
// # Building and running
//
// Building needs no CUDA. On a GPU, [New] loads cuBLAS 12 or 13 from a CUDA toolkit, conda or pip, or from
// where $UNIMEM_CUBLAS says.
package cublas

import (
	"errors"
	"fmt"
	"sync"

	"gonum.org/v1/gonum/blas"

	"github.com/unimem/unimem"
	binding "github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/engine"
)

// A BLAS implements blas.Float32 and blas.Float64. It comes from [New], and goroutines may share it.
type BLAS struct {
	onHost // has the routines that BLAS does not define, and takes the calls that the GPU does not

	stream    *unimem.Stream
	runtime   *engine.Runtime // nil if the device is no GPU
	largeWork float64         // a call of this many multiplications is worth moving its data to the GPU

	// mu is taken inside the function of a Do, and nothing of unimem's is called under it.
	mu     sync.Mutex
	handle handle // nil after Close
}

type onHost interface {
	blas.Float32
	blas.Float64
}

// A handle is cuBLAS's. Its methods must be called inside a Do, one at a time.
type handle interface {
	Queue(stream uintptr, call binding.Call) error
	Close() error
}

// defaultLargeWork takes gonum some hundreds of microseconds, which pays for a round trip to the GPU.
const defaultLargeWork = 1 << 20

// New returns a BLAS that queues its work on st. On a GPU it fails if it finds no cuBLAS. On any other device it needs
// none, and all calls use gonum's own code.
func New(st *unimem.Stream) (*BLAS, error) {
	if st.Device() == nil {
		return nil, errors.New("cublas: new: the stream is nil; get one from Device.Stream or Device.NewStream")
	}
	impl := &BLAS{onHost: mendedGonum{}, stream: st, largeWork: defaultLargeWork}
	if st.Device().Info().Kind == "cuda" {
		if err := impl.openLibrary(); err != nil {
			return nil, fmt.Errorf("cublas: new: %w", err)
		}
	}
	return impl, nil
}

func (impl *BLAS) openLibrary() error {
	library, err := binding.Load()
	if err != nil {
		return err
	}
	impl.runtime = (*engine.Device)(impl.stream.Device()).Runtime()
	// A handle belongs to the current context. Only inside Do is that sure to be the device's.
	return impl.stream.Do(func(unimem.Native) (err error) {
		impl.handle, err = library.NewHandle()
		return err
	})
}

// Close waits for the stream, and frees what cuBLAS holds, which may wait for all work on the GPU. Call it before you
// close the stream or the Runtime. Later calls use gonum's own code, so the BLAS may stay installed. Close does nothing if
// the device is no GPU, or if the BLAS is closed already.
func (impl *BLAS) Close() error {
	impl.mu.Lock()
	h := impl.handle
	impl.handle = nil
	impl.mu.Unlock()
	if h == nil {
		return nil
	}
	// The default stream is open even if the other has been closed too early.
	err := errors.Join(impl.stream.Sync(), impl.stream.Device().Stream().Do(func(unimem.Native) error { return h.Close() }))
	if err != nil {
		return fmt.Errorf("cublas: close: %w", err)
	}
	return nil
}
