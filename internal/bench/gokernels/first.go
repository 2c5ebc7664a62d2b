package gokernels

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// A child's arguments are childArgument, and then a device or onlyTranslate.
const childArgument, onlyTranslate = "bench-first-launch", "translate"

// firstLaunch starts a process for each run. The warm-up fills the cache.
func firstLaunch(t *harness.Trial) error {
	runs, err := harness.Interleave(t,
		harness.Variant[float64]{Name: "translation", Run: func() (seconds float64, err error) {
			emptyCache, err := os.MkdirTemp("", "unimem-bench-")
			if err != nil {
				return 0, err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(emptyCache)) }()
			return timeInChild(onlyTranslate, "UNIMEM_CACHE="+emptyCache)
		}},
		harness.Variant[float64]{Name: "first launch", Run: func() (float64, error) { return timeInChild(t.Device) }})
	if err != nil {
		return err
	}
	t.Report("translation", report.Seconds, runs[0], report.AtMost(50e-3))
	t.Report("first launch, with the cache", report.Seconds, runs[1], t.OnGPU(report.AtMost(10e-3)))
	return nil
}

func timeInChild(task string, environment ...string) (seconds float64, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child := exec.Command(self, childArgument, task)
	child.Env = append(os.Environ(), environment...)
	output, err := child.CombinedOutput()
	if err == nil {
		_, err = fmt.Sscan(string(output), &seconds)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, output)
	}
	return seconds, nil
}

// ServeFirstLaunch must come first in main. In a process that the case has started, it prints the time and exits. In any
// other process it returns at once.
func ServeFirstLaunch() {
	if len(os.Args) != 3 || os.Args[1] != childArgument {
		return
	}
	measure := timeTranslation
	if task := os.Args[2]; task != onlyTranslate {
		measure = func() (time.Duration, error) { return timeFirstLaunch(task) }
	}
	elapsed, err := measure()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(elapsed.Seconds())
	os.Exit(0)
}

// timeFirstLaunch starts its clock once the device is running and has the data, and stops it when the kernel has ended.
func timeFirstLaunch(device string) (elapsed time.Duration, err error) {
	rt, err := unimem.Open(unimem.Options{Devices: []string{device}})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	const n = tile
	data, err := unimem.Make[float32](rt, 2*n*n)
	if err != nil {
		return 0, err
	}
	k := tiledProduct{n, data[:n*n], data[:n*n], data[n*n:]}
	k.a[0] = 3
	if err := errors.Join(unimem.Prefetch(data, rt.Devices()[0], nil), rt.Sync()); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := errors.Join(gpu.Launch(rt, tiledGrid(n), k), rt.Sync()); err != nil {
		return 0, err
	}
	elapsed = time.Since(start)
	if k.c[0] != 9 {
		return 0, fmt.Errorf("wrong result: 3 times 3 is %v", k.c[0])
	}
	return elapsed, nil
}

func timeTranslation() (time.Duration, error) {
	start := time.Now()
	_, err := gpu.Source(tiledProduct{})
	return time.Since(start), err
}
