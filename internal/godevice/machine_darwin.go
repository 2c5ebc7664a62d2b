package godevice

import "golang.org/x/sys/unix"

func machineBytes() int64 {
	bytes, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return mostBytes
	}
	return int64(bytes)
}
