//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

// translatedCode is the code that a Runtime has loaded for translated kernels. It stays loaded until the Runtime closes.
type translatedCode struct {
	kernels memo[*gokernel.Kernel, *Kernel]
	images  memo[[sha256.Size]byte, *Module] // by their checksums
}

// A memo computes one value for each key. Goroutines that ask meanwhile share the result. A failure is then forgotten.
type memo[K comparable, V any] struct{ entries sync.Map }

type memoEntry[V any] struct {
	once  sync.Once
	value V
	err   error
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	stored, ok := m.entries.Load(key)
	if !ok {
		stored, _ = m.entries.LoadOrStore(key, new(memoEntry[V]))
	}
	e := stored.(*memoEntry[V])
	e.once.Do(func() {
		if e.value, e.err = compute(); e.err != nil {
			m.entries.Delete(key)
		}
	})
	return e.value, e.err
}

// translatedKernel loads a kernel on all devices, unless that has been done.
func (rt *Runtime) translatedKernel(k *gokernel.Kernel) (*Kernel, error) {
	return rt.translated.kernels.get(k, func() (*Kernel, error) {
		if k.Size > gokernel.MostBytes {
			return nil, fmt.Errorf("the struct has %d bytes, and may have %d; keep large arrays in slices", k.Size, gokernel.MostBytes)
		}
		m, unsuited, err := rt.loadFromImages(k)
		if m == nil && err == nil {
			m, err = rt.compileTranslated(k, unsuited)
		}
		if err != nil {
			return nil, err
		}
		return m.kernelCalled(k.Symbol, k.Name)
	})
}

// loadFromImages returns no module if no image serves. unsuited then says why the first that has the kernel does not,
// or that one is stale.
func (rt *Runtime) loadFromImages(k *gokernel.Kernel) (m *Module, unsuited, err error) {
	if k.Images == nil || len(rt.checks.checkers) > 0 { // the checker sees only into what it has compiled
		return nil, nil, nil
	}
	var stale error
	for _, data := range k.Images() {
		read, err := image.Read(data)
		if err != nil {
			continue
		}
		if symbols := read.Kernels(); !slices.Contains(symbols, k.Symbol) {
			if hasOtherVersion(symbols, k.Symbol) {
				stale = errStaleImage
			}
			continue
		}
		m, err := rt.translated.images.get([sha256.Size]byte(data[len(data)-sha256.Size:]), func() (*Module, error) {
			return rt.newTranslatedModule("load its image", func(d device.Device) (device.Module, error) { return d.Load(read) })
		})
		switch {
		case err == nil || errors.Is(err, errs.ErrOutOfMemory) || errors.Is(err, errs.ErrDeviceLost):
			return m, nil, err
		case unsuited == nil:
			unsuited = err
		}
	}
	return nil, cmp.Or(unsuited, stale), nil
}

var errStaleImage = errors.New("a registered image has another version of the kernel, so the source or unimem has changed since; " +
	"run unimem build again, as go generate may do")

// hasOtherVersion reports whether one of some symbols differs from symbol only in the digest at its end.
func hasOtherVersion(symbols []string, symbol string) bool {
	name := symbol[:strings.LastIndexByte(symbol, '_')+1]
	return slices.ContainsFunc(symbols, func(s string) bool { return len(s) == len(symbol) && strings.HasPrefix(s, name) })
}

func (rt *Runtime) compileTranslated(k *gokernel.Kernel, unsuited error) (*Module, error) {
	source, err := sourceWith(k.Source, nil)
	if err != nil {
		return nil, err
	}
	source.SuitsAnyCompiler = true
	m, err := rt.newTranslatedModule("compile", func(d device.Device) (device.Module, error) { return d.Compile(source) })
	if _, refused := errors.AsType[kernel.Refusal](err); refused {
		return nil, fmt.Errorf("the compiler refuses the kernel's translation to CUDA C++. This is a fault in unimem; please report it with the kernel: %w", err)
	}
	if errors.Is(err, errs.ErrNoCompiler) {
		return nil, errors.Join(fmt.Errorf("%w; or compile the kernel ahead of time with unimem build, and register the image with its source", err), unsuited)
	}
	return m, err
}

func (rt *Runtime) newTranslatedModule(operation string, load func(device.Device) (device.Module, error)) (*Module, error) {
	m := rt.emptyModule(device.CUDACpp)
	if failed, err := m.loadOnEach(load); err != nil {
		return nil, fmt.Errorf("%s for %s: %w", operation, failed, err)
	}
	return m, nil
}
