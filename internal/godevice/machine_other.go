//go:build !linux && !darwin && !windows

package godevice

import "runtime"

func machineBytes() int64 {
	if runtime.GOARCH == "wasm" {
		return 3 << 30 // of the 4 GiB that a module can address
	}
	return mostBytes
}
