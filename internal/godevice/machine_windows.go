package godevice

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var globalMemoryStatusEx = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")

// memoryStatus is Windows's MEMORYSTATUSEX.
type memoryStatus struct {
	length        uint32
	_             uint32
	totalPhysical uint64
	_             [6]uint64
}

func machineBytes() int64 {
	var status memoryStatus
	status.length = uint32(unsafe.Sizeof(status))
	if ok, _, _ := globalMemoryStatusEx.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return mostBytes
	}
	return int64(status.totalPhysical)
}
