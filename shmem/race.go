//go:build linux && amd64 && cgo && race

package shmem

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// A raceOrder tells the race detector how the PEs of one process are ordered. They synchronise through symmetric memory,
// which the detector does not watch, so it would otherwise report Go variables that they hand over correctly. It is
// told of these orderings and no others, since any more would hide races:
//
//   - What any PE does before a barrier comes before what any does after it.
//   - What comes before a put or an atomic on one word comes before what follows a get, an atomic or a wait that reads
//     that word. A transfer of more than a word is data, and orders nothing.
//   - A kernel or another process can pass such an ordering on, unseen. So once the run has had either, each of the reads
//     above and each wait for a stream comes after all earlier barriers, stores of words and launches.
//
// The fields that are uint64 only lend the detector their addresses.
type raceOrder struct {
	barriers [2]uint64    // for even and odd ones, since a PE may come to the next before another has left the last
	words    [4096]uint64 // by a hash of the word's place; words that collide are ordered more than they need be
	any      uint64
	relayed  atomic.Bool // the run has had a kernel, or has another process
}

func (o *raceOrder) release(token *uint64) {
	runtime.RaceReleaseMerge(unsafe.Pointer(token))
	runtime.RaceReleaseMerge(unsafe.Pointer(&o.any))
}

func (o *raceOrder) acquire(token *uint64) {
	runtime.RaceAcquire(unsafe.Pointer(token))
	o.afterStreamWait()
}

func (o *raceOrder) beforeBarrier(number uint64) { o.release(&o.barriers[number%2]) }
func (o *raceOrder) afterBarrier(number uint64)  { o.acquire(&o.barriers[number%2]) }

const wordBytes = 8

func (o *raceOrder) word(rank int, offset int64) *uint64 {
	const rankStep = 521 // a prime, so that the same word of different PEs does not collide
	return &o.words[(int64(rank)*rankStep+offset/wordBytes)%int64(len(o.words))]
}

func (o *raceOrder) beforeStore(rank int, offset, bytes int64) {
	if bytes <= wordBytes {
		o.release(o.word(rank, offset))
	}
}

func (o *raceOrder) afterLoad(rank int, offset, bytes int64) {
	if bytes <= wordBytes {
		o.acquire(o.word(rank, offset))
	}
}

func (o *raceOrder) noteOtherProcesses() { o.relayed.Store(true) }

func (o *raceOrder) beforeLaunch() {
	o.relayed.Store(true)
	runtime.RaceReleaseMerge(unsafe.Pointer(&o.any))
}

func (o *raceOrder) afterStreamWait() {
	if o.relayed.Load() {
		runtime.RaceAcquire(unsafe.Pointer(&o.any))
	}
}
