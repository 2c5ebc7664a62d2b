//go:build !(linux && amd64 && cgo)

package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem/internal/errs"
)

func serveAsChild() {}

func newBuildCommand() *cobra.Command { return unavailable("build", "the compilers of cuda and cpu") }
func newBenchCommand() *cobra.Command { return unavailable("bench", "a device that runs CUDA C++") }
func newStatCommand() *cobra.Command {
	return unavailable("stat", "the counters that cuda, cpu and sim publish")
}
func newRunCommand() *cobra.Command { return unavailable("run", "NVIDIA's driver") }

// unavailable returns a subcommand that takes any arguments, and says why it cannot work.
func unavailable(name, needs string) *cobra.Command {
	return &cobra.Command{
		Use:                name,
		Short:              "Not in this build: it needs " + errs.NativeNeeds,
		DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("%s uses %s, and so needs %s", name, needs, errs.NativeNeeds)
		},
	}
}

func doctor(w io.Writer) error {
	var device finding
	err := printFindings(w, checkOtherDevices, func() finding {
		device = checkGoDevice()
		return device
	}, checkDefaultDevices, checkChecker)
	if err == nil && device.status != statusOK {
		return errors.New("no device runs kernels")
	}
	return err
}

func checkOtherDevices() finding {
	remedy := fmt.Sprintf("this is %s/%s", runtime.GOOS, runtime.GOARCH)
	if runtime.GOOS == "linux" && runtime.GOARCH == "amd64" {
		remedy = "install gcc, and build with CGO_ENABLED=1"
	}
	return found("other devices", statusMissing, "cuda, cpu, sim and wasm32 need %s; %s", errs.NativeNeeds, remedy)
}
