package nvrtc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/device/cuda/toolkit"
	"github.com/unimem/unimem/internal/image"
)

// A need is what an NVRTC must suit.
type need interface {
	// String is such as " for sm_70", or empty if any NVRTC will do.
	fmt.Stringer
	// objection says why a compiler is unfit, and is empty if it suits.
	objection(*Compiler) string
	wanted() release
}

// A release is what to install, for messages.
type release struct{ versions, packages string }

var (
	release12     = release{"12", "conda's cuda-nvrtc=12 and pip's nvidia-cuda-nvrtc-cu12"}
	release12Or13 = release{"12 or 13", "conda's cuda-nvrtc and pip's nvidia-cuda-nvrtc"}
)

// A gpuNeed is for code that this process loads. Its members are the arguments of [LoadFor].
type gpuNeed struct{ driver, arch int }

func (n gpuNeed) driverVersion() string { return fmt.Sprintf("%d.%d", n.driver/1000, n.driver%1000/10) }

func (n gpuNeed) String() string {
	if n.arch == 0 {
		return " for a driver of CUDA " + n.driverVersion()
	}
	return fmt.Sprintf(" for sm_%d and a driver of CUDA %s", n.arch, n.driverVersion())
}

// A driver loads machine code from any NVRTC up to its own major version, but PTX only up to its own minor version.
func (n gpuNeed) objection(c *Compiler) string {
	switch {
	case n.arch != 0 && n.arch < c.archs[0]:
		return fmt.Sprintf("compiles only for sm_%d and later", c.archs[0])
	case c.major > n.driver/1000:
		return fmt.Sprintf("needs a driver of CUDA %d", c.major)
	case n.arch != 0 && !slices.Contains(c.archs, n.arch) && 1000*c.major+10*c.minor > n.driver:
		return fmt.Sprintf("has no machine code for sm_%d, and its PTX needs a driver of CUDA %d.%d", n.arch, c.major, c.minor)
	}
	return ""
}

// The NVRTC of the driver's own version suits every GPU that NVRTC has not dropped.
func (n gpuNeed) wanted() release {
	version := n.driverVersion()
	switch {
	case n.arch != 0 && n.arch < toolkit.OldestArchOf13:
		return release12
	case n.driver/1000 == 12:
		return release{version, fmt.Sprintf("conda's cuda-nvrtc=%s and pip's nvidia-cuda-nvrtc-cu12==%[1]s.*", version)}
	case n.driver/1000 == 13:
		return release{version, fmt.Sprintf("conda's cuda-nvrtc=%s and pip's nvidia-cuda-nvrtc==%[1]s.*", version)}
	}
	return release12Or13
}

// A targetsNeed is for an image, which may be loaded on another machine.
type targetsNeed []image.Target

func (n targetsNeed) gpuTargets() []image.Target {
	return slices.DeleteFunc(slices.Clone(n), func(target image.Target) bool { return !target.IsGPU() })
}

func (n targetsNeed) String() string {
	var names []string
	for _, target := range n.gpuTargets() {
		names = append(names, target.String())
	}
	if names == nil {
		return ""
	}
	return " for " + strings.Join(names, ", ")
}

func (n targetsNeed) objection(c *Compiler) string {
	for _, target := range n.gpuTargets() {
		if !slices.Contains(c.archs, target.Arch) {
			return "has only the architectures " + strings.Trim(fmt.Sprint(c.archs), "[]")
		}
	}
	return ""
}

func (n targetsNeed) wanted() release {
	targets := n.gpuTargets()
	if slices.ContainsFunc(targets, func(target image.Target) bool { return target.Arch < toolkit.OldestArchOf13 }) {
		return release12
	}
	r := release12Or13
	if len(targets) > 0 {
		r.versions += " in a version that has this architecture"
	}
	return r
}
