//go:build race

package gpu

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// The race detector reports two accesses only if they come from different goroutines, and nothing that it has seen orders
// them. So in this build each thread has a goroutine of its own, and the way in which threads take turns is hidden from
// the detector. It is told only of what also orders accesses on a GPU: a launch's start, its barriers, and its end.

const raceEnabled = true

// The detector has only 256 clocks, and goroutines that have used the same one seem ordered. A barrier of a large block
// spreads that to all its threads, which then seem to come after everything that other blocks have done so far. So
// several blocks run at once, however few the cores, and keep in step by yielding after each warp. Their accesses from
// the same line of the kernel then have no barrier between them.
const minWorkers = 4

func yieldToOtherBlocks() { runtime.Gosched() }

// Between raceDisable and raceEnable, the detector ignores the goroutine's synchronisation.
func raceDisable() { runtime.RaceDisable() }
func raceEnable()  { runtime.RaceEnable() }

// What a goroutine did before raceRelease happens before what follows a later raceAcquire of that address.
func raceAcquire(address unsafe.Pointer) { runtime.RaceAcquire(address) }
func raceRelease(address unsafe.Pointer) { runtime.RaceReleaseMerge(address) }

// A raceDetector is what one run keeps for the detector's sake.
type raceDetector struct {
	ended     uint64 // each thread releases this address at its end
	lingering atomic.Int64
	dismiss   chan struct{} // ends the goroutine that has lingered longest
	finished  chan struct{}
}

// maxLingering bounds the memory of a large launch. It covers two thread blocks of the largest size.
const maxLingering = 2048

func (d *raceDetector) start() { d.dismiss, d.finished = make(chan struct{}), make(chan struct{}) }

// linger keeps the goroutine of a thread that has ended alive for a while. The detector soon forgets the stacks of
// goroutines that have exited, and drops a report for which it lacks one.
func (d *raceDetector) linger() {
	if d.lingering.Add(1) > maxLingering {
		select {
		case d.dismiss <- struct{}{}:
		case <-d.finished:
		}
	}
	select {
	case <-d.dismiss:
	case <-d.finished:
	}
}

func (d *raceDetector) finish() {
	raceAcquire(unsafe.Pointer(&d.ended))
	close(d.finished)
}

// A coroutine runs a function in turns with its scheduler: resume returns when the function calls suspend, or returns.
// Those of package iter will not do here, since they tell the detector of each turn.
type coroutine struct{ resumed, suspended chan struct{} }

func (c *coroutine) start(d *raceDetector, body func()) {
	c.resumed, c.suspended = make(chan struct{}), make(chan struct{})
	go func() {
		c.awaitTurn()
		body()
		raceRelease(unsafe.Pointer(&d.ended))
		sendUnseen(c.suspended)
		d.linger()
	}()
}

func (c *coroutine) resume() {
	sendUnseen(c.resumed)
	receiveUnseen(c.suspended)
}

func (c *coroutine) suspend() {
	sendUnseen(c.suspended)
	c.awaitTurn()
}

// awaitTurn ends with a release that nothing acquires. The goroutine may have lost its clock while it waited, and a
// release makes the detector give it another, and note that in the trace from which stacks are made.
func (c *coroutine) awaitTurn() {
	receiveUnseen(c.resumed)
	raceRelease(unsafe.Pointer(c))
}

func sendUnseen(c chan<- struct{}) {
	raceDisable()
	c <- struct{}{}
	raceEnable()
}

func receiveUnseen(c <-chan struct{}) {
	raceDisable()
	<-c
	raceEnable()
}
