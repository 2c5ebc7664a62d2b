// Package micro has the benchmark cases that each measure one mechanism of unimem, such as a launch,
// a fault or eviction.
//
// A case has a file of its own. Most cases compare two sides that run the same kernels, from kernels.cu:
// a unimemSide is a Runtime, and a driverSide is the CUDA driver alone. Without a GPU there is no
// driverSide, so a case then reports unimem's figures alone, or is not run.
package micro

import (
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/workloads"
)

// Cases run on the device that the user has chosen, except for cpu-add and cpu-kernels.
var Cases = []harness.Case{
	{Name: "round-trip", Measure: roundTrip, Summary: "Go fills two slices, a kernel adds them, Go sums the result"},
	{Name: "kernel", Measure: residentKernel, Summary: "a kernel on resident slices, against cuMemAlloc memory"},
	{Name: "launch", Measure: launchOverhead, Summary: "a launch in a chain on resident slices, against a bare cuLaunchKernel"},
	{Name: "batch", Measure: batchOfLaunches, Summary: "200 short launches as a Batch, against bare launches and a graph built by hand"},
	{Name: "turn", Measure: shortTurn, Summary: "the host writes 1 KiB, a kernel runs, and the host reads 2 KiB, against pinned copies"},
	{Name: "faults", Measure: faultLatency, Summary: "one write fault, and reading a scalar result"},
	{Name: "rules", Measure: ruleGains, Summary: "what each rule of prediction earns, in a small program that it is made for"},
	{Name: "system-calls", Measure: systemCalls, Summary: "what interception adds to other calls, and file.Write of a result against unimem.Write"},
	{Name: "first-run", Measure: workloads.FirstRun, Summary: "the vector add with its allocations, against pinned memory"},
	{Name: "scaling", Measure: scaling, Summary: "ten times the data, the allocations and the streams"},
	{Name: "many-allocations", Measure: manyAllocations, Summary: "a launch that may reach everything, beside many allocations and beside 10"},
	{Name: "many-rows", Measure: manyRows, Summary: "a launch whose Reaches names ten times as many rows"},
	{Name: "many-streams", Measure: manyStreams, Summary: "an idle Sync, and the threads left, after many streams have come and gone"},
	{Name: "bookkeeping", Measure: bookkeeping, Summary: "the memory that goes with a large slice"},
	{Name: "one-element", Measure: oneElement, Summary: "what reading one element of a large, fresh result moves and takes"},
	{Name: "relaunch", Measure: relaunch, Summary: "what a launch moves when nothing has changed"},
	{Name: "memory", Measure: memoryUse, Summary: "host and device memory in use, and after Free"},
	{Name: "prefetch", Measure: prefetch, Summary: "Prefetch of a slice each way, against a pinned copy"},
	{Name: "scan", Measure: repeatedScan, Summary: "repeated passes over more than the memory limit, against the floor"},
	{Name: "hot-set", Measure: hotSet, Summary: "how soon the device follows a hot quarter that moves"},
	{Name: "host-limit-read", Measure: hostLimitRead, Summary: "ReadFull of more than the host limit into OnDevice memory, against two pinned buffers"},
	{Name: "host-limit-touch", Measure: hostLimitTouch, Summary: "goroutines fill more than the host limit and scan a result, against no limit"},
	{Name: "host-limit-add", Measure: hostLimitKernel, Summary: "a kernel on more than the host limit, against cuMemAlloc memory"},
	{Name: "thrash", Measure: thrash, Summary: "host and kernel take turns on a few words, with and without thrash handling"},
	{Name: "tracing", Measure: tracing, Summary: "what UNIMEM_TRACE costs"},
	{Name: "churn", Measure: churn, Summary: "whether memory grows over many rounds of Make, Launch and Free"},
	{Name: "requests", Measure: concurrentRequests, Summary: "one request, and 100 at once, each with its own stream and slices, on shared weights"},
	{Name: "long-kernel", Measure: longKernel, Summary: "what a long kernel adds to requests that do not share its data"},
	{Name: "sgemm", Measure: sgemm, Summary: "package cublas on shared slices, against bare cuBLAS on cuMemAlloc memory"},
	{Name: "mat-mul", Measure: matMul, Summary: "gonum's mat.Dense.Mul on shared slices, against bare cuBLAS"},
	{Name: "replicas", Measure: replicas, Summary: "what is uploaded of read-mostly data that two devices use again and again"},
	{Name: "cpu-add", Measure: cpuAdd, Summary: "vector add on the cpu device, against a Go loop on the same cores"},
	{Name: "cpu-kernels", Measure: cpuKernels, Summary: "a stencil, and kernels with barriers and shuffles, on the cpu device, against Go loops"},
}

// WasmCases always run on the wasm32 device.
var WasmCases = []harness.Case{
	{Name: "wasm-launch", Measure: wasmLaunch, Summary: "a launch on wasm32 with a small slice and with a large one"},
	{Name: "wasm-pass", Measure: wasmPass, Summary: "one pass over a slice on wasm32, against wazero with copies in and out"},
}
