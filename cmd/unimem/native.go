//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"io"
	"slices"

	"github.com/unimem/unimem/internal/bench/gokernels"
	"github.com/unimem/unimem/internal/bench/openshmem"
)

// serveAsChild does not return in a process that a benchmark has started.
func serveAsChild() {
	openshmem.ServeRank()
	gokernels.ServeFirstLaunch()
}

var machineChecks = []func() finding{
	checkDriver, checkNVRTC, checkHostCompiler, checkCache,
	checkHugePages, checkMemory, checkMappings, checkAddressSpace, checkFileSize,
}

func doctor(w io.Writer) error {
	checks := slices.Clone(machineChecks)
	working := 0
	for _, name := range deviceNames() {
		checks = append(checks, func() finding {
			f := checkDevice(name)
			if f.status == statusOK && name != "wasm32" {
				working++
			}
			return f
		})
	}
	if err := printFindings(w, append(checks, checkGoDevice, checkDefaultDevices, checkChecker, checkSystemCalls)...); err != nil {
		return err
	}
	if working == 0 {
		return errors.New("no device runs CUDA C++")
	}
	return nil
}
