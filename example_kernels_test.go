//go:build linux && amd64 && cgo

package unimem_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
)

func ExampleCompileOption() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`#include "scale.cuh" // template <class T> __global__ void scale(T *x), by FACTOR`,
		unimem.IncludeDir("testdata/include"), unimem.Define("FACTOR", "3"), unimem.Instance("scale<float>"))
	check(err)
	scale, err := module.Kernel("scale<float>")
	check(err)

	x, err := unimem.Make[float32](rt, 2)
	check(err)
	x[0], x[1] = 0.5, 2
	check(rt.Launch(scale, unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{len(x)}}, x))
	fmt.Println(x)
	// Output: [1.5 6]
}

func ExampleModule_SetGlobal() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`__constant__ float gain, line[2];
		__global__ void at(float *y, float x) { *y = gain * (line[0] + line[1] * x); }`)
	check(err)
	at, err := module.Kernel("at")
	check(err)
	y, err := unimem.Make[float32](rt, 2)
	check(err)

	check(module.SetGlobal("gain", 0.5))             // __constant__ float gain;
	check(module.SetGlobal("line", []float32{2, 4})) // __constant__ float line[2];
	check(rt.Launch(at, oneThread, y[:1], 10))
	check(module.SetGlobal("gain", -1))
	check(rt.Launch(at, oneThread, y[1:], 10))
	fmt.Println(y)
	// Output: [21 -42]
}

// Usually the command unimem build makes the image, under go:generate, and the program embeds it.
func ExampleBuild() {
	kernels, err := unimem.Build(`__global__ void halve(float *x) { *x /= 2; }`,
		[]string{"cpu"}) // and such as "sm_90" and "compute_80"
	check(err)

	rt, err := unimem.Open(unimem.Options{Devices: []string{"cpu"}})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Load(kernels)
	check(err)
	defer func() { check(module.Close()) }()
	halve, err := module.Kernel("halve")
	check(err)

	x, err := unimem.Make[float32](rt, 1)
	check(err)
	x[0] = 3
	check(rt.Launch(halve, oneThread, x))
	fmt.Println(x)
	// Output: [1.5]
}

// The second kernel reads what the first writes, so it runs later. That needs no event.
func ExampleDevice_NewStream() {
	rt, twice := open(unimem.Options{}, "twice")
	defer func() { check(rt.Close()) }()
	first, err := rt.Devices()[0].NewStream()
	check(err)
	second, err := rt.Devices()[0].NewStream()
	check(err)
	x, err := unimem.Make[byte](rt, 3)
	check(err)
	x[0] = 5

	check(first.Launch(twice, oneThread, x[1:2], x[0:1], 1))
	check(second.Launch(twice, oneThread, x[2:3], x[1:2], 1))
	check(errors.Join(first.Close(), second.Close())) // the work still runs
	fmt.Printf("%d\n", x)
	// Output: [5 10 20]
}

// A server waits before it touches a result, so that it can give up, and gets a failure as an error.
func ExampleStream_Wait() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 3)
	check(err)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	stream := rt.Devices()[0].Stream()
	check(stream.Launch(increase, unimem.Over(len(x)), x, len(x)))
	check(stream.Wait(ctx))
	fmt.Printf("%d\n", x)
	// Output: [1 1 1]
}

// A failed kernel loses its device, but not the data that the host has.
func ExampleRuntime_Sync() {
	rt, fail := open(onSim, "fail")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[int](rt, 1)
	check(err)
	x[0] = 42

	err = errors.Join(rt.Launch(fail, oneThread), rt.Sync())
	fmt.Println(errors.Is(err, unimem.ErrDeviceLost), x[0])
	// Output: true 42
}

// Devices of any mix take turns on one slice.
func ExampleRuntime_Devices() {
	rt, increase := open(unimem.Options{Devices: []string{"sim", "cpu", "sim"}}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 3)
	check(err)

	for _, device := range rt.Devices() {
		check(device.Stream().Launch(increase, unimem.Over(len(x)), x, len(x)))
	}
	fmt.Printf("%d after %v\n", x, rt.Devices())
	// Output: [3 3 3] after [sim cpu sim#2]
}
