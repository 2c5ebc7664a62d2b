//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/cache"
	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
)

// missing makes a finding of an error that wraps value. It drops the text of value, for which the status stands,
// and keeps the rest of the message, which gives the remedy.
func missing(topic string, err, value error) finding {
	return finding{topic, statusMissing, strings.TrimPrefix(err.Error(), value.Error()+": ")}
}

func checkDriver() finding {
	const topic = "NVIDIA driver"
	driver, err := cuda.Load()
	if err != nil {
		return missing(topic, err, unimem.ErrNoDevice)
	}
	return found(topic, statusOK, "%s, for CUDA %d.%d; GPUs: %d", driver.Path, driver.Version/1000, driver.Version%1000/10, driver.GPUs)
}

// checkNVRTC lists every NVRTC that is installed. Each GPU's own check shows whether one of them suits that GPU.
func checkNVRTC() finding {
	const topic = "NVRTC"
	_, err := nvrtc.Load()
	if driver, driverErr := cuda.Load(); driverErr == nil {
		_, err = nvrtc.LoadFor(driver.Version, 0)
	}
	if err != nil {
		return missing(topic, err, unimem.ErrNoCompiler)
	}
	var installed []string
	for _, compiler := range nvrtc.LoadAll() {
		major, minor := compiler.Version()
		installed = append(installed, fmt.Sprintf("%d.%d at %s", major, minor, compiler.Path))
	}
	return finding{topic, statusOK, strings.Join(installed, "; ")}
}

func checkHostCompiler() finding {
	const topic = "C++ compiler"
	compiler, err := hostcc.Find()
	if err != nil {
		return missing(topic, err, unimem.ErrNoCompiler)
	}
	return found(topic, statusOK, "%s at %s", compiler.Version, compiler.Path)
}

func checkCache() finding {
	const topic, effect = "kernel cache", "every program compiles its kernels anew"
	dir, err := cache.Dir()
	if err != nil {
		return found(topic, statusWarning, "%s: %v", effect, err)
	}
	file, err := os.CreateTemp(dir, "doctor")
	if err == nil {
		_, err = file.WriteString("a full disk still takes an empty file")
		err = errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return found(topic, statusWarning, "%s: %v; set UNIMEM_CACHE to a folder that you can write", effect, err)
	}
	return finding{topic, statusOK, dir}
}
