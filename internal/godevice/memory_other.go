//go:build !linux

package godevice

// Memory returns how many bytes the process can have in all, and how many more it can have now. Other programs' memory
// is not known here, so the second figure leaves out only that of the Heaps.
//
//go:norace
func Memory() (total, spare int64) {
	total = machineBytes()
	lock()
	defer unlock()
	return total, total - takenBytes
}
