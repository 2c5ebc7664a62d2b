package api

import (
	"context"
	"reflect"
	"testing"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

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

func TestWaitRefusesANilContext(t *testing.T) {
	var none context.Context
	must.Fail(t, NewRig(t, unimem.Options{Devices: []string{"sim"}}).NewStream().Wait(none), nil, "the Context is nil")
}
