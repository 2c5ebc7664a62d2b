//go:build unimem_invariants || race

package invariant

// Enabled is true under the build tag unimem_invariants, and under the race detector.
const Enabled = true

// A Mutex is a sync.Mutex that panics if it is locked out of order.
type Mutex[L Lock] = checkedMutex[L]

// An RWMutex is a sync.RWMutex that panics if it is locked out of order.
type RWMutex[L Lock] = checkedRWMutex[L]

// CheckOnUnlock has m call check whenever it is about to be unlocked, and panic if that returns an error.
// A nil check ends this. The caller must hold m.
func CheckOnUnlock[L Lock](m *Mutex[L], check func() error) { m.check = check }

// RLockAll read-locks a mutex of each of some owners, which must come in an order that all callers agree on.
// For the lock order they count as one mutex.
func RLockAll[L Lock, T any](owners []T, mutexOf func(T) *RWMutex[L]) {
	beforeLock[L]()
	for _, owner := range owners {
		mutexOf(owner).mu.RLock()
	}
}

// RUnlockAll undoes RLockAll.
func RUnlockAll[L Lock, T any](owners []T, mutexOf func(T) *RWMutex[L]) {
	beforeUnlock[L]()
	for _, owner := range owners {
		mutexOf(owner).mu.RUnlock()
	}
}
