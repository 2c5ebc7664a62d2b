//go:build race

package godevice

import (
	"runtime"
	"unsafe"
)

func hideOrder() { runtime.RaceDisable() }
func showOrder() { runtime.RaceEnable() }

// A mark tells the race detector of an order: all that preceded a release happens before all that follows a later acquire.
type mark struct{ _ byte }

func (m *mark) release() { runtime.RaceReleaseMerge(unsafe.Pointer(m)) }
func (m *mark) acquire() { runtime.RaceAcquire(unsafe.Pointer(m)) }
