//go:build linux && amd64 && cgo

package engine

import (
	"unsafe"

	"github.com/unimem/unimem/internal/heap"
)

func OpenDevices(names []string) ([]heap.Device, error) { return openDevices(chooseDevices(names)) }

func (rt *Runtime) Enter() error     { return rt.enter() }
func (rt *Runtime) Leave()           { rt.leave() }
func (rt *Runtime) IsClosing() bool  { return rt.calls.isShut() }
func (rt *Runtime) KernelCount() int { return len(rt.kernels) }

// SubmitOverEverything queues empty work that may use all memory. The caller has entered the Runtime.
func (s *Stream) SubmitOverEverything() error {
	var claim heap.Claim
	request := heap.Request{Footprint: &heap.Footprint{Zones: heap.AllZones}}
	return s.submit(&claim, request, func() (launched bool, err error) {
		return false, s.queue.External(claim.Implied().Accesses, func(unsafe.Pointer) {})
	})
}
