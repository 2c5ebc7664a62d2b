package gpu

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate"
)

// Source returns the CUDA C++ that a kernel becomes, or the error that its launch would give for its source. The text is
// for reading and for profilers, and may change with any release. If k has both At and Run, it is that of At.
func Source(k any) (string, error) {
	var method string
	switch k.(type) {
	case interface{ At(i int) }:
		method = "At"
	case interface{ Run(t *Thread) }:
		method = "Run"
	default:
		return "", engine.Failed("translate", fmt.Errorf("%T is no kernel, since it has neither At(int) nor Run(*gpu.Thread)", k))
	}
	kernel, err := kernelOf(reflect.TypeOf(k), method)
	if err != nil {
		return "", engine.Failed(fmt.Sprintf("translate %T", k), err)
	}
	return kernel.Source, nil
}

var registry struct {
	sync.Mutex
	sources    []registration
	translator *cachedTranslator // of all sources; nil until it is needed

	// These have a *gokernel.Kernel for each reflect.Type. They are written under the lock, and read without.
	withAt, withRun sync.Map
}

// kernelOf translates a kernel once. A failure is not kept, since another call of Register may mend it.
func kernelOf(t reflect.Type, method string) (*gokernel.Kernel, error) {
	translated := &registry.withAt
	if method == "Run" {
		translated = &registry.withRun
	}
	if k, ok := translated.Load(t); ok {
		return k.(*gokernel.Kernel), nil
	}
	registry.Lock()
	defer registry.Unlock()
	if k, ok := translated.Load(t); ok {
		return k.(*gokernel.Kernel), nil
	}
	k, err := translateLocked(t, method)
	if err == nil {
		k.Images = images
		translated.Store(t, k)
	}
	return k, err
}

func translateLocked(t reflect.Type, method string) (*gokernel.Kernel, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		return nil, translate.ErrPointer(method)
	case t.Kind() == reflect.Interface:
		return nil, translate.ErrInterface
	case t.Name() == "":
		return nil, translate.ErrUnnamed
	}
	if registry.translator == nil {
		packages, err := read(registry.sources)
		if err != nil {
			return nil, err
		}
		registry.translator = newCachedTranslator(packages)
	}
	k, err := registry.translator.kernel(t.PkgPath()+"."+t.Name(), method)
	if err == nil && (k.Size != t.Size() || isLocal(t)) {
		return nil, fmt.Errorf("the type %s of the registered source is another than this one; "+
			"declare kernels outside functions, and register the files that were compiled, with go:embed", k.Name)
	}
	return k, err
}
