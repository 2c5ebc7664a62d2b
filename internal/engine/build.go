//go:build linux && amd64 && cgo

package engine

import (
	"errors"

	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

// Build compiles CUDA C++ into an image with code for each target.
func Build(source string, targets []string, options []CompileOption) ([]byte, error) {
	checked, err := sourceWith(source, options)
	if err != nil {
		return nil, Failed("build", err)
	}
	if len(targets) == 0 {
		return nil, Failed("build", errors.New("there is no target; name some, such as sm_90, compute_80 and cpu"))
	}
	parsed := make([]image.Target, len(targets))
	for i, name := range targets {
		if parsed[i], err = image.ParseTarget(name); err != nil {
			return nil, Failed("build", err)
		}
	}
	programs := make(map[image.Target]*kernel.Program)
	for _, target := range parsed {
		if programs[target] != nil {
			continue
		}
		if programs[target], err = buildFor(target, parsed, checked); err != nil {
			return nil, Failed("build for "+target.String(), err)
		}
	}
	data, err := image.Write(programs)
	return data, Failed("build", err)
}

// buildFor compiles for one of an image's targets.
func buildFor(target image.Target, all []image.Target, source kernel.Source) (*kernel.Program, error) {
	if !target.IsGPU() {
		compiler, err := hostcc.Find()
		if err != nil {
			return nil, err
		}
		if target == image.Checked {
			return compiler.Compile(source, hostcc.CheckedPortable)
		}
		return compiler.Compile(source, hostcc.Portable)
	}
	// One NVRTC for all targets is best, since the newest that is used decides which driver the image needs.
	compiler, err := nvrtc.LoadForTargets(all...)
	if err != nil {
		compiler, err = nvrtc.LoadForTargets(target)
	}
	if err != nil {
		return nil, err
	}
	return compiler.Build(source, target)
}
