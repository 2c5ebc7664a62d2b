package device

import "sync"

// A window is 4 GiB of addresses that start at a multiple of 4 GiB, so the low half of an address in
// it is its offset. Allocations lie between the two offsets below, and the rest is a Confined
// device's own. No allocation thus has the offset 0, or an end that wraps around to it.
const (
	WindowBytes = 1 << 32
	WindowStart = 16 << 20
	WindowEnd   = WindowBytes - 2<<20
)

// A Confined device has 32-bit pointers and sees one window. It loads WebAssembly and nothing else, and
// takes the low half of each address among a launch's parameters.
type Confined interface {
	// Confine comes once, right after Attach, with the window's address.
	Confine(window uintptr) error
	// DMABytes returns how much kernels have copied into their scratchpads and out of them, also after Close.
	DMABytes() (got, put int64)
	// Halt ends the kernels that are unfinished, which loses the device. It must not overlap with Close.
	Halt()
}

var registered sync.Map

// Register makes a back end known that only some programs link.
func Register(name string, open func() (Device, error)) { registered.Store(name, open) }

// Registered returns the function that opens a registered device, or nil.
func Registered(name string) func() (Device, error) {
	found, _ := registered.Load(name)
	open, _ := found.(func() (Device, error))
	return open
}
