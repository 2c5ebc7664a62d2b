//go:build linux && amd64 && cgo

package unimem_test

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/unimem/unimem"
)

func ExampleMake() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()

	type point struct{ x, y float32 }
	points, err := unimem.Make[point](rt, 2)
	check(err)
	points[1] = point{x: 3, y: 4}
	fmt.Println(points)

	moved := append(points, point{})
	fmt.Println("append leaves shared memory:", errors.Is(unimem.Free(moved), unimem.ErrNotShared))
	check(unimem.Free(points))
	// Output:
	// [{0 0} {3 4}]
	// append leaves shared memory: true
}

// The kernel's second parameter lacks const, so without the mark the host would have to fetch x again.
func ExampleIn() {
	rt, twice := open(onSim, "twice")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 1000)
	check(err)
	y, err := unimem.Make[byte](rt, 1000)
	check(err)
	x[0] = 21

	check(rt.Launch(twice, unimem.Over(len(x)), y, unimem.In(x), len(x)))
	first := x[0]
	fmt.Println(first, "after fetching", rt.Stats().BytesToHost, "bytes")
	// Output: 21 after fetching 0 bytes
}

// The kernel overwrites y, so only x is uploaded.
func ExampleOut() {
	rt, twice := open(onSim, "twice")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 1000)
	check(err)
	y, err := unimem.Make[byte](rt, 1000)
	check(err)
	x[0], y[0] = 21, 99

	check(rt.Launch(twice, unimem.Over(len(x)), unimem.Out(y), x, len(x)))
	fmt.Println(y[0], "after uploading", rt.Stats().BytesToDevice, "bytes")
	// Output: 42 after uploading 1000 bytes
}

func ExampleCopy() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	text, err := unimem.Make[byte](rt, 3)
	check(err)
	saved, err := unimem.Make[byte](rt, 3)
	check(err)

	stream := rt.Devices()[0].Stream()
	check(unimem.Copy(text, []byte("HAL"), nil)) // from Go memory
	check(stream.Launch(increase, unimem.Over(len(text)), text, len(text)))
	check(unimem.Copy(saved, text, stream)) // on the device, between the two kernels
	check(stream.Launch(increase, unimem.Over(len(text)), text, len(text)))
	fmt.Println(string(saved), string(text))
	// Output: IBM JCN
}

func ExampleReadFull() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()

	text, err := unimem.Make[byte](rt, 3)
	check(err)
	_, err = unimem.ReadFull(strings.NewReader("HAL"), text)
	check(err)
	check(rt.Launch(increase, unimem.Over(len(text)), text, len(text)))
	_, err = unimem.Write(os.Stdout, text)
	check(err)
	// Output: IBM
}

func ExampleWrite() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 3)
	check(err)
	check(rt.Launch(increase, unimem.Over(len(x)), x, len(x)))

	var file strings.Builder
	n, err := unimem.Write(&file, x) // waits for the kernel
	check(err)
	fmt.Printf("%d bytes: %q\n", n, file.String())
	// Output: 3 bytes: "\x01\x01\x01"
}

func ExampleHold() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	text, err := unimem.Make[byte](rt, 3)
	check(err)
	copy(text, "HAL")
	check(rt.Launch(increase, unimem.Over(len(text)), text, len(text)))

	release, err := unimem.Hold(text)
	check(err)
	defer release()
	// A C library could now be given the slice. Go's own system calls need no hold.
	fmt.Println(string(text))
	// Output: IBM
}

// A system call takes a shared slice as it does any other.
func Example_systemCall() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	text, err := unimem.Make[byte](rt, 3)
	check(err)
	copy(text, "HAL")

	check(rt.Launch(increase, unimem.Over(len(text)), text, len(text)))
	_, err = os.Stdout.Write(text) // waits for the kernel
	check(err)
	// Output: IBM
}
