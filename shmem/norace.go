//go:build linux && amd64 && cgo && !race

package shmem

// A raceOrder has nothing to do without the race detector. race.go describes it.
type raceOrder struct{}

func (raceOrder) beforeBarrier(uint64)          {}
func (raceOrder) afterBarrier(uint64)           {}
func (raceOrder) beforeStore(int, int64, int64) {}
func (raceOrder) afterLoad(int, int64, int64)   {}
func (raceOrder) noteOtherProcesses()           {}
func (raceOrder) beforeLaunch()                 {}
func (raceOrder) afterStreamWait()              {}
