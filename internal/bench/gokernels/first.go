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
	"github.com/unimem/unimem/internal/translate"
)

const childArgument = "bench-first-launch"

type firstTimes struct{ translation, all float64 }

// firstLaunch starts a process for each run. The warm-up fills the cache.
func firstLaunch(t *harness.Trial) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runs, err := harness.Interleave(t, harness.Variant[firstTimes]{Name: "first launch", Run: func() (times firstTimes, err error) {
		output, err := exec.Command(self, childArgument, t.Device).CombinedOutput()
		if err == nil {
			_, err = fmt.Sscan(string(output), &times.translation, &times.all)
		}
		if err != nil {
			return times, fmt.Errorf("%w: %s", err, output)
		}
		return times, nil
	}})
	if err != nil {
		return err
	}
	t.Report("translation", report.Seconds, report.Column(runs[0], func(t firstTimes) float64 { return t.translation }), report.AtMost(50e-3))
	t.Report("first launch, with the cache", report.Seconds,
		report.Column(runs[0], func(t firstTimes) float64 { return t.all }), t.OnGPU(report.AtMost(10e-3)))
	return nil
}

// ServeFirstLaunch must come first in main. In a process that the case has started, it prints the times and exits. In any
// other process it returns at once.
func ServeFirstLaunch() {
	if len(os.Args) != 3 || os.Args[1] != childArgument {
		return
	}
	times, err := timeFirstLaunch(os.Args[2])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(times.translation, times.all)
	os.Exit(0)
}

// timeFirstLaunch starts its clock once the device is running and has the data, and stops it when the kernel has ended.
func timeFirstLaunch(device string) (times firstTimes, err error) {
	rt, err := unimem.Open(unimem.Options{Devices: []string{device}})
	if err != nil {
		return times, err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	const n = tile
	data, err := unimem.Make[float32](rt, 2*n*n)
	if err != nil {
		return times, err
	}
	k := tiledProduct{n, data[:n*n], data[:n*n], data[n*n:]}
	k.a[0] = 3
	if err := errors.Join(unimem.Prefetch(data, rt.Devices()[0], nil), rt.Sync()); err != nil {
		return times, err
	}
	start := time.Now()
	if err := errors.Join(gpu.Launch(rt, tiledGrid(n), k), rt.Sync()); err != nil {
		return times, err
	}
	times.all = time.Since(start).Seconds()
	if k.c[0] != 9 {
		return times, fmt.Errorf("wrong result: 3 times 3 is %v", k.c[0])
	}
	times.translation, err = timeTranslation()
	return times, err
}

// timeTranslation is the process's first, since the launch has found its own in the cache.
func timeTranslation() (float64, error) {
	start := time.Now()
	text, err := sources.ReadFile("kernels.go")
	if err != nil {
		return 0, err
	}
	_, err = translate.New(map[string][]translate.File{"p": {{Name: "kernels.go", Text: text}}}).Kernel("p.tiledProduct", "Run")
	return time.Since(start).Seconds(), err
}
