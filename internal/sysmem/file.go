//go:build linux

package sysmem

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// SparseFile returns a file in memory that reads as zeros, and takes pages as they are touched.
func SparseFile(name string, bytes int64) (int, error) {
	file, err := createFile(name, unix.MFD_NOEXEC_SEAL)
	if err != nil {
		return -1, err
	}
	if err := unix.Ftruncate(file, bytes); err != nil {
		_ = unix.Close(file)
		return -1, fmt.Errorf("size a sparse file to %d GiB: %w; lift ulimit -f", bytes>>30, err)
	}
	return file, nil
}

// MapSparse maps a sparse file with no access, for the caller to open the parts that it uses. Neither a core
// dump nor mlockall then fills in the file's holes. unix.Munmap takes the result.
func MapSparse(file int, bytes int64) ([]byte, error) {
	// After mlockall(MCL_FUTURE), all of a new mapping counts against the limit on locked memory.
	// A mapping that has been unlocked can grow without counting.
	page, err := unix.Mmap(file, 0, unix.Getpagesize(), unix.PROT_NONE, unix.MAP_SHARED|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Munlock(page), unix.Madvise(page, unix.MADV_DONTDUMP)); err != nil {
		return nil, errors.Join(err, unix.Munmap(page))
	}
	memory, err := unix.Mremap(page, int(bytes), unix.MREMAP_MAYMOVE)
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(page))
	}
	return memory, nil
}

// ExecutableFile returns an empty file in memory, whose contents may be run as a program.
func ExecutableFile(name string) (int, error) {
	file, err := createFile(name, unix.MFD_EXEC)
	if errors.Is(err, unix.EACCES) {
		return -1, fmt.Errorf("%w: the system forbids running a program from memory, as it does when the sysctl vm.memfd_noexec is 2; set that to 1", err)
	}
	return file, err
}

// FillStandardStreams keeps new descriptors from getting the number of a standard stream that the program has closed.
// What it then printed would go into them. Using such a stream still fails, since it is opened the wrong way round.
func FillStandardStreams() {
	for stream, mode := range []int{unix.O_WRONLY, unix.O_RDONLY, unix.O_RDONLY} {
		if _, err := unix.FcntlInt(uintptr(stream), unix.F_GETFD, 0); err == nil {
			continue
		}
		// This gets the lowest free number, unless another thread has just taken that.
		if file, err := unix.Open(os.DevNull, mode|unix.O_CLOEXEC, 0); err == nil && file > unix.Stderr {
			_ = unix.Close(file)
		}
	}
}

// createFile makes a file in memory. execution is the flag that says whether the file may be run. Without one,
// the sysctl vm.memfd_noexec would decide.
func createFile(name string, execution int) (int, error) {
	FillStandardStreams()
	file, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|execution)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.3 there are no such flags, and every file is executable
		file, err = unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	}
	if err != nil {
		return -1, fmt.Errorf("memfd_create: %w", err)
	}
	return file, nil
}
