package harness

import (
	"cmp"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/mem"
)

// FloatBytes is the size of a float32.
const FloatBytes = 4

// HugeFloats is [Trial.HugePages] for n floats.
func (t *Trial) HugeFloats(n int) ([]float32, error) {
	memory, err := t.HugePages(n * FloatBytes)
	return Cast[float32](memory), err
}

// HugePages gives a baseline the huge pages that unimem gets, where the system has them. All are backed when it returns.
func (t *Trial) HugePages(size int) ([]byte, error) {
	bytes := (size + mem.HugePageBytes - 1) / mem.HugePageBytes * mem.HugePageBytes
	mapping, err := unix.Mmap(-1, 0, bytes+mem.HugePageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("map memory for a baseline: %w", err)
	}
	t.AtEnd(func() error { return unix.Munmap(mapping) })
	aligned := mapping[-uintptr(unsafe.Pointer(&mapping[0]))%mem.HugePageBytes:][:bytes]
	// Either piece of advice is enough, and without both unimem has small pages too.
	_ = unix.Madvise(aligned, unix.MADV_HUGEPAGE)
	pages := bytes / mem.HugePageBytes
	err = InParallel(pages, min(pages, cmp.Or(t.BackingGoroutines, ManyGoroutines)), func(_ int, s Span) error {
		share := aligned[s.Lo*mem.HugePageBytes : s.Hi*mem.HugePageBytes]
		for i := 0; i < len(share); i += mem.HugePageBytes {
			share[i] = 1
		}
		_ = unix.Madvise(share, unix.MADV_COLLAPSE)
		return nil
	})
	return aligned[:size], err
}

// Cast views a slice's memory as elements of another type.
func Cast[To, From Element](s []From) []To {
	bytes := uintptr(len(s)) * unsafe.Sizeof(From(0))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), bytes/unsafe.Sizeof(To(0)))
}

// An Element is a type that the kernels' arrays hold.
type Element interface {
	byte | float32 | uint32 | uint64
}

// ScratchFile returns a file that has no name, and is closed when the case ends.
func (t *Trial) ScratchFile(contents []byte) (*os.File, error) {
	f, err := os.CreateTemp("", "unimem-bench-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch file: %w; set $TMPDIR to a folder that can be written", err)
	}
	t.AtEnd(f.Close)
	if err := os.Remove(f.Name()); err != nil {
		return nil, err
	}
	_, err = f.Write(contents)
	return f, err
}
