//go:build linux && amd64 && cgo

package unimem_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/unimem/unimem"
)

func ExamplePtr() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()

	type link struct {
		next  unimem.Ptr[link]
		value int64
	}
	links, err := unimem.Make[link](rt, 2)
	check(err)
	links[0] = link{unimem.PtrTo(&links[1]), 40}
	links[1].value = 2
	for l := &links[0]; l != nil; l = l.next.Get() {
		fmt.Println(l.value)
	}
	// Output:
	// 40
	// 2
}

func ExampleReaches() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`
		struct link { const link *next; long long value; };
		__global__ void sum(long long *total, const link *l) {
			for (; l; l = l->next) *total += l->value;
		}`)
	check(err)
	sum, err := module.Kernel("sum")
	check(err)

	type link struct {
		next  unimem.Ptr[link] // struct link { const link *next; long long value; };
		value int64
	}
	links, err := unimem.Make[link](rt, 2)
	check(err)
	links[0] = link{unimem.PtrTo(&links[1]), 40}
	links[1].value = 2
	total, err := unimem.Make[int64](rt, 1)
	check(err)

	check(rt.Launch(sum, oneThread, total, unimem.PtrTo(&links[0]), unimem.Reaches(unimem.In(links))))
	fmt.Println(total[0])
	// Output: 42
}

// A kernel works on the left half of a matrix. Another stream could work on the right half meanwhile.
func ExampleReaches_tile() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`__global__ void mark(int *tile, int width) { tile[blockIdx.x * width + threadIdx.x] = 1; }`)
	check(err)
	mark, err := module.Kernel("mark")
	check(err)
	const height, width = 2, 4
	matrix, err := unimem.Make[int32](rt, height*width)
	check(err)
	grid := unimem.Grid{Blocks: [3]int{height}, Threads: [3]int{width / 2}}

	var rows []any
	for y := range height {
		rows = append(rows, matrix[y*width:][:width/2])
	}
	check(rt.Launch(mark, grid, unimem.PtrTo(&matrix[0]), width, unimem.Reaches(rows...)))
	fmt.Println(matrix)
	// Output: [1 1 0 0 1 1 0 0]
}

// The host puts a question to a kernel that is already running. Each side writes one word, and has a deadline.
func ExampleConcurrent() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`__global__ void answer(volatile int *box) {
		for (long long start = clock64(); box[0] == 0 && clock64() - start < 20000000000LL;) __nanosleep(10000);
		box[1] = 2 * box[0];
		__threadfence_system();
	}`)
	check(err)
	answer, err := module.Kernel("answer")
	check(err)
	box, err := unimem.Make[atomic.Int32](rt, 2, unimem.OnHost())
	check(err)

	check(rt.Launch(answer, oneThread, unimem.Concurrent(box)))
	box[0].Store(21)
	for start := time.Now(); box[1].Load() == 0 && time.Since(start) < time.Minute; {
		runtime.Gosched()
	}
	fmt.Println(box[1].Load())
	// Output: 42
}

// Another library works between two kernels. Package cublas does so on a GPU.
func ExampleStream_Do() {
	rt, increase := open(onSim, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 3)
	check(err)
	copy(x, []byte{20, 30, 10})

	stream := rt.Devices()[0].Stream()
	check(stream.Launch(increase, unimem.Over(len(x)), x, len(x)))
	check(stream.Do(func(native unimem.Native) error {
		if native.Stream != 0 {
			return errors.ErrUnsupported // a GPU: give native.Stream and native.Args[0] to its library
		}
		slices.Sort(x)
		return nil
	}, x))
	check(stream.Launch(increase, unimem.Over(len(x)), x, len(x)))
	fmt.Printf("%d\n", x)
	// Output: [12 22 32]
}

// Go links nodes by pointers of 4 bytes, and a kernel follows them.
func ExampleWindow() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`#include <unimem_window.h>
		struct Node { unimem::ptr32<Node> next; unsigned value; };

		__global__ void total(unsigned *sum, unimem::window w, unimem::ptr32<Node> at) {
			for (; at; at = at.get(w)->next) *sum += at.get(w)->value;
		}`)
	check(err)
	total, err := module.Kernel("total")
	check(err)

	type node struct {
		next  unimem.Ptr32[node] // 4 bytes; the zero value is nil
		value uint32
	}
	w, err := rt.Devices()[0].Window()
	check(err)
	nodes, err := unimem.Make[node](rt, 2, unimem.InWindow(w))
	check(err)
	nodes[0].value = 40
	nodes[0].next, err = unimem.Ptr32To(w, &nodes[1])
	check(err)
	nodes[0].next.Get(w).value = 2

	sum, err := unimem.Make[uint32](rt, 1)
	check(err)
	head, err := unimem.Ptr32To(w, &nodes[0])
	check(err)
	check(rt.Launch(total, oneThread, sum, w, head, unimem.Reaches(unimem.In(nodes))))
	fmt.Println(sum[0])
	// Output: 42
}

func ExamplePtr32_Check() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	w, err := rt.Devices()[0].Window()
	check(err)
	x, err := unimem.Make[int32](rt, 1, unimem.InWindow(w))
	check(err)
	p, err := unimem.Ptr32To(w, &x[0])
	check(err)

	fmt.Println("safe to follow:", p.Check(w) == nil)
	check(unimem.Free(x))
	fmt.Println("after Free:", p.Check(w) == nil)
	// Output:
	// safe to follow: true
	// after Free: false
}
