//go:build linux && amd64 && cgo

package unimem_test

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
)

func ExamplePrefetch() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 1000)
	check(err)
	x[0] = 41

	device := rt.Devices()[0]
	stream := device.Stream()
	check(unimem.Prefetch(x, device, stream))
	check(stream.Launch(increase, unimem.Over(len(x)), x, len(x)))
	check(unimem.Prefetch(x, unimem.Host, stream))
	check(stream.Sync())
	first := x[0]
	fmt.Println(first, "after", rt.Stats().ReadFaults, "read faults")
	// Output: 42 after 0 read faults
}

func ExampleAdvise() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 1000)
	check(err)

	check(unimem.Advise(x, unimem.Prefer(unimem.Host)))
	check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))
	first := x[0]
	fmt.Println(first, "after fetching", rt.Stats().BytesToHost, "bytes")
	// Output: 1 after fetching 0 bytes
}

// Two devices take turns on the same data, and each gets it once.
func ExampleReadMostly() {
	rt, twice := open(unimem.Options{Devices: []string{"sim", "sim"}}, "twice")
	defer func() { check(rt.Close()) }()
	weights, err := unimem.Make[byte](rt, 1000)
	check(err)
	weights[0] = 21
	check(unimem.Advise(weights, unimem.ReadMostly(true)))

	for range 3 {
		for _, device := range rt.Devices() {
			y, err := unimem.Make[byte](rt, len(weights), unimem.OnDevice(device))
			check(err)
			check(device.Stream().Launch(twice, unimem.Over(len(y)), unimem.Out(y), unimem.In(weights), len(y)))
			check(unimem.Free(y))
		}
	}
	for _, device := range rt.Devices() {
		fmt.Println(device, "got", device.Stats().BytesToDevice, "bytes")
	}
	// Output:
	// sim got 1000 bytes
	// sim#2 got 1000 bytes
}

func ExampleDiscard() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 8<<20)
	check(err)
	check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))

	check(unimem.Discard(x, nil))
	check(rt.Sync())
	fmt.Println(x[0], "with", rt.Stats().DeviceBytes, "bytes on the device")
	// Output: 0 with 0 bytes on the device
}

func ExampleWhere() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 4<<20)
	check(err)
	check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))
	x[0] = 7 // takes the first block to the host

	extents, err := unimem.Where(x)
	check(err)
	for _, e := range extents {
		fmt.Printf("MiB %d to %d: on the host %t, on devices %v\n", e.Start>>20, e.End>>20, e.OnHost, e.OnDevices)
	}
	// Output:
	// MiB 0 to 2: on the host true, on devices []
	// MiB 2 to 4: on the host false, on devices [sim]
}

// One kernel takes more than the device may hold, and uses the rest in the host's memory.
func ExampleOptions_memoryLimit() {
	rt, increase := open(unimem.Options{Devices: []string{"sim"}, MemoryLimit: 32 << 20}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 34<<20)
	check(err)

	check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))
	fmt.Println(x[0], x[len(x)-1], "with", rt.Stats().DeviceBytes>>20, "MiB on the device")
	// Output: 1 1 with 32 MiB on the device
}

// Lazy fetches only the blocks that the host has touched, where Rolling would run ahead.
func ExampleProtocol() {
	rt, increase := open(unimem.Options{Devices: []string{"sim"}, Protocol: unimem.Lazy}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 8<<20)
	check(err)
	check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))

	sum := x[0] + x[2<<20] + x[4<<20]
	fmt.Println(sum, "after fetching", rt.Stats().BytesToHost>>20, "MiB")
	// Output: 3 after fetching 6 MiB
}

func ExampleOnHost() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	counter, err := unimem.Make[byte](rt, 1, unimem.OnHost())
	check(err)

	for range 3 {
		check(rt.Launch(increase, oneThread, counter, 1))
		counter[0] *= 2
	}
	stats := rt.Stats()
	fmt.Println(counter[0], "after moving", stats.BytesToDevice+stats.BytesToHost, "bytes")
	// Output: 14 after moving 0 bytes
}

func ExampleOnDevice() {
	rt, err := unimem.Open(unimem.Options{Devices: []string{"sim"}, MemoryLimit: 32 << 20})
	check(err)
	defer func() { check(rt.Close()) }()
	device := rt.Devices()[0]

	table, err := unimem.Make[byte](rt, 32<<20, unimem.OnDevice(device))
	check(err)
	table[0] = 1 // the host may touch it too
	_, err = unimem.Make[byte](rt, 32<<20, unimem.OnDevice(device))
	fmt.Println("a second does not evict the first:", errors.Is(err, unimem.ErrOutOfMemory))
	// Output: a second does not evict the first: true
}

func ExampleRuntime_Stats() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 1000)
	check(err)
	x[0] = 32

	for range 10 {
		check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))
	}
	fmt.Println(x[0])
	stats := rt.Stats()
	fmt.Println(stats.Launches, "launches moved", stats.BytesToDevice, "bytes up and", stats.BytesToHost, "down")
	// Output:
	// 42
	// 10 launches moved 1000 bytes up and 1000 down
}

func ExampleStatsOf() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	readings, err := unimem.Make[byte](rt, 4<<20, unimem.Name("readings"))
	check(err)
	check(rt.Launch(increase, unimem.Over(len(readings)), readings, len(readings)))

	first := readings[0]
	stats, err := unimem.StatsOf(readings)
	check(err)
	fmt.Println(first, "after", stats.ReadFaults, "fault, which fetched", stats.BytesToHost>>10, "KiB")
	// Output: 1 after 1 fault, which fetched 64 KiB
}
