//go:build linux && amd64 && cgo

package cublas

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/device/cuda/toolkit"
)

// Load takes the file or folder that $UNIMEM_CUBLAS names. Without it, Load looks where toolkits are installed,
// and then beside NVRTC. It prefers a cuBLAS that suits the driver and all GPUs.
func Load() (*Library, error) {
	driver, err := cuda.Load()
	if err != nil {
		return load(false) // the caller's own use of the GPU reports this
	}
	return load(tooOldFor13(driver.Version, driver.Architectures()))
}

func tooOldFor13(driver int, archs []int) bool {
	return driver < 13000 || slices.ContainsFunc(archs, func(arch int) bool { return arch < toolkit.OldestArchOf13 })
}

func load(prefer12 bool) (*Library, error) {
	if override := os.Getenv("UNIMEM_CUBLAS"); override != "" {
		paths := toolkit.CuBLAS.At(override)
		library, err := loadFirst(paths, prefer12)
		if len(paths) == 0 {
			err = fmt.Errorf("%s holds no %s", override, strings.Join(toolkit.CuBLAS.Names(), " or "))
		}
		if err != nil {
			return nil, fmt.Errorf("$UNIMEM_CUBLAS does not name cuBLAS 12 or 13: %w", err)
		}
		return library, nil
	}
	paths := toolkit.CuBLAS.Installed()
	if compiler, err := nvrtc.Load(); err == nil {
		paths = append(paths, toolkit.CuBLAS.At(filepath.Dir(compiler.Path))...)
	}
	library, err := loadFirst(paths, prefer12)
	if err != nil {
		return nil, fmt.Errorf("found no cuBLAS (%w); install the CUDA toolkit, conda's libcublas or pip's nvidia-cublas, "+
			"or set $UNIMEM_CUBLAS to libcublas.so or its folder", err)
	}
	return library, nil
}

// loadFirst goes by file names, since a cuBLAS is too large to load only to ask for its version.
// With prefer12, cuBLAS 13 comes last but is not refused: the GPU that is too old may be one that is not used.
func loadFirst(paths []string, prefer12 bool) (*Library, error) {
	var preferred, others []string
	for _, path := range paths {
		if prefer12 && strings.HasSuffix(path, ".so.13") {
			others = append(others, path)
		} else {
			preferred = append(preferred, path)
		}
	}
	var problems []string
	for _, path := range slices.Concat(preferred, others) {
		library, err := loadFile(path)
		if err == nil {
			return library, nil
		}
		problems = append(problems, err.Error())
	}
	return nil, errors.New(strings.Join(problems, "; "))
}
