//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/sysmem"
)

var errHugePagesDisabled = errors.New("PR_SET_THP_DISABLE is set")

func checkHugePages() finding {
	err := collapseSharedPage()
	if disabled, _ := unix.PrctlRetInt(unix.PR_GET_THP_DISABLE, 0, 0, 0, 0); err != nil && disabled > 0 {
		err = errHugePagesDisabled
	}
	return explainHugePages(err)
}

func explainHugePages(err error) finding {
	const topic = "huge pages"
	if err == nil {
		return finding{topic, statusOK, "shared memory gets pages of 2 MiB"}
	}
	var remedy string
	switch {
	case errors.Is(err, errHugePagesDisabled):
		remedy = "change that in whatever started this process, such as a service manager"
	case errors.Is(err, unix.ENOMEM), errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EBUSY):
		remedy = "memory is short or fragmented, so free some or write 1 to /proc/sys/vm/compact_memory"
	default:
		remedy = "use Linux 6.1 or later with transparent huge pages, and do not set /sys/kernel/mm/transparent_hugepage/shmem_enabled to deny"
	}
	return found(topic, statusWarning, "shared memory may get small pages, which slow first touches and faults (%v); %s", err, remedy)
}

// collapseSharedPage asks for a huge page as the pager does. The settings in /sys do not tell whether that works.
func collapseSharedPage() (err error) {
	file, err := sysmem.SparseFile("unimem-doctor", mem.HugePageBytes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Close(file)) }()
	room, err := unix.Mmap(-1, 0, 2*mem.HugePageBytes, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("mmap: %w", err)
	}
	defer func() { err = errors.Join(err, unix.Munmap(room)) }()
	page := room[-uintptr(unsafe.Pointer(&room[0]))%mem.HugePageBytes:][:mem.HugePageBytes]
	if _, err := unix.MmapPtr(file, 0, unsafe.Pointer(&page[0]), mem.HugePageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED); err != nil {
		return fmt.Errorf("mmap: %w", err)
	}
	page[0] = 1
	if err := unix.Madvise(page, unix.MADV_COLLAPSE); err != nil {
		return fmt.Errorf("MADV_COLLAPSE: %w", err)
	}
	return nil
}
