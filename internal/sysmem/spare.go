//go:build linux

package sysmem

import "sync"

// A Promiser has handed out memory that has no pages yet. Linux does not count such memory as used, and if there
// is none left at its first touch, kills a process.
type Promiser interface{ Promised() int64 }

var (
	mu        sync.Mutex
	promisers = map[Promiser]struct{}{}
	// lastSpare is what the last measurement left to spare, less what has been granted since.
	// It is negative before the first measurement.
	lastSpare int64 = -1
)

// Track has Spare count p's promises until stop is called.
func Track(p Promiser) (stop func()) {
	mu.Lock()
	defer mu.Unlock()
	promisers[p] = struct{}{}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(promisers, p)
	}
}

// Spare returns how much more memory this process can promise.
func Spare() int64 {
	mu.Lock()
	defer mu.Unlock()
	return spareLocked()
}

// Promise calls grant if bytes can be spared, and returns what there was to spare before. grant must make a
// tracked Promiser count those bytes. It runs under a lock, so that no two callers get the last of the memory.
func Promise(bytes int64, grant func()) (spare int64, ok bool) {
	mu.Lock()
	defer mu.Unlock()
	spare = spareLocked()
	if bytes > spare {
		return spare, false
	}
	grant()
	lastSpare -= bytes
	return spare, true
}

func spareLocked() int64 {
	var promised int64
	for p := range promisers {
		promised += p.Promised()
	}
	// Old figures are not used again. Memory that has been touched since then has left the promises,
	// and those figures would still count it as available.
	if m, fresh := measure(); fresh || lastSpare < 0 {
		restOfProgram := min(max(m.Total/32, 32<<20), 512<<20)
		lastSpare = max(m.Available-restOfProgram-promised, 0)
	}
	return lastSpare
}
