//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// closeGrace is how long Close lets the kernels on wasm32 run. A short kernel thus finishes, and Close reports only its own failure.
const closeGrace = time.Second

// haltConfinedSoon ends the kernels on wasm32 unless stop comes within the grace. They are not trusted to end,
// and the calls that Close waits for may be waiting for them. stop explains an error that this has caused.
func (rt *Runtime) haltConfinedSoon() (stop func(error) error) {
	var (
		halting sync.Mutex
		stopped bool // guarded by halting
		halted  []*Device
	)
	timer := time.AfterFunc(closeGrace, func() {
		halting.Lock()
		defer halting.Unlock()
		for _, d := range rt.devices {
			if d.confined != nil && !stopped && rt.heap.Space.Loss(d.index) == nil {
				d.confined.Halt()
				halted = append(halted, d)
			}
		}
	})
	return func(err error) error {
		timer.Stop()
		halting.Lock()
		defer halting.Unlock()
		stopped = true
		if err != nil && slices.ContainsFunc(halted, func(d *Device) bool { return rt.heap.Space.Loss(d.index) != nil }) {
			return fmt.Errorf("ended the kernels that wasm32 had not finished after %v: %w", closeGrace, err)
		}
		return err
	}
}
