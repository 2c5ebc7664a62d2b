//go:build !race

package gpu

import (
	"iter"
	"unsafe"
)

// race_on.go has the counterparts of these declarations, and says what they are for.

const (
	raceEnabled = false
	minWorkers  = 1
)

func yieldToOtherBlocks()        {}
func raceDisable()               {}
func raceEnable()                {}
func raceAcquire(unsafe.Pointer) {}
func raceRelease(unsafe.Pointer) {}

type raceDetector struct{}

func (*raceDetector) start()  {}
func (*raceDetector) linger() {}
func (*raceDetector) finish() {}

type coroutine struct {
	next  func() (struct{}, bool)
	yield func(struct{}) bool
}

func (c *coroutine) start(_ *raceDetector, body func()) {
	// The scheduler resumes each coroutine until it returns, so none needs to be stopped.
	c.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		body()
	})
}

func (c *coroutine) resume()  { c.next() }
func (c *coroutine) suspend() { c.yield(struct{}{}) }
