package sysmem

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// SparseFile returns a file in memory that reads as zeros, and takes pages as they are touched.
func SparseFile(name string, bytes int64) (int, error) {
	file, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return -1, fmt.Errorf("memfd_create: %w", err)
	}
	if err = unix.Ftruncate(file, bytes); err != nil {
		_ = unix.Close(file)
		return -1, fmt.Errorf("size a sparse file to %d GiB: %w; lift ulimit -f", bytes>>30, err)
	}
	return file, nil
}
