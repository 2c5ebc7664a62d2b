//go:build !unimem_invariants && !race

package invariant

import "sync"

// Enabled is true under the build tag unimem_invariants, and under the race detector.
const Enabled = false

// A Mutex is a plain sync.Mutex in this build. Where Enabled is true, it panics if it is locked out of order.
type Mutex[L Lock] = sync.Mutex

// An RWMutex is a plain sync.RWMutex in this build. Where Enabled is true, it panics if it is locked out of order.
type RWMutex[L Lock] = sync.RWMutex

// CheckOnUnlock does nothing in this build. Where Enabled is true, it has m call check whenever it is about to be unlocked.
func CheckOnUnlock[L Lock](m *Mutex[L], check func() error) {}

// RLockAll read-locks a mutex of each of some owners, which must come in an order that all callers agree on.
func RLockAll[L Lock, T any](owners []T, mutexOf func(T) *RWMutex[L]) {
	for _, owner := range owners {
		mutexOf(owner).RLock()
	}
}

// RUnlockAll undoes RLockAll.
func RUnlockAll[L Lock, T any](owners []T, mutexOf func(T) *RWMutex[L]) {
	for _, owner := range owners {
		mutexOf(owner).RUnlock()
	}
}
