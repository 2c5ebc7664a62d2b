package godevice

import "sync"

// mu guards the state of all Heaps, since an address does not say whose it is, and a copy may use two Heaps. Nobody
// takes another lock under it, or runs the program's code.
var mu sync.Mutex

// lock takes mu. Until unlock, the race detector ignores how the goroutine synchronises.
func lock() {
	hideOrder()
	mu.Lock()
}

func unlock() {
	mu.Unlock()
	showOrder()
}

// A Count is a number that goroutines change, without the race detector taking them for ordered.
type Count struct{ n int }

// Add returns the new number.
//
//go:norace
func (c *Count) Add(delta int) int {
	lock()
	defer unlock()
	c.n += delta
	return c.n
}
