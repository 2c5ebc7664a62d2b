package parallel

import (
	"reflect"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A launch would find these mistakes too. But it would name the fields of a kernel that the caller has never seen, and the
// call's earlier kernels would have run.

// checkSlice refuses a slice that no kernel can use. The name is the parameter's.
func checkSlice[T any](c *call, name string, s []T) {
	switch elem := reflect.TypeFor[T](); {
	case len(s) == 0 || elem.Size() == 0 || !engine.IsGoMemory(mem.SpanOf(s).Addr):
	case kernel.HoldsPointers(elem):
		c.refuse("%s %w", name, errs.NotShared("is Go memory, as any slice of "+elem.String()+" must be; pass a shared slice of indexes into it"))
	default:
		c.refuse("%s %w", name, errs.ErrGoMemory)
	}
}

// checkFunction refuses an f whose method no kernel can call.
func checkFunction[F any](c *call, method string, f F) {
	switch t := reflect.TypeFor[F](); t.Kind() {
	case reflect.Func, reflect.Interface:
		c.refuse("a kernel cannot call f, whose type %s is a function or an interface; pass a struct that has the method %s", t, method)
	case reflect.Pointer:
		if engine.IsGoMemory(reflect.ValueOf(f).Pointer()) {
			c.refuse("f %w", errs.NotShared("points to Go memory; pass the value itself"))
		}
	default:
	}
}
