package conformance

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/unimem/unimem"
)

// BenchmarkAdd compares the cpu device with a Go loop that is split over the same cores. The
// kernel's module has others that use barriers.
func BenchmarkAdd(b *testing.B) {
	f := newFixture(b, "cpu", source("blocks"))
	for _, n := range []int{1 << 17, 1 << 20, 1 << 25} {
		x := shared(f, tabulate(n, func(i int) float32 { return float32(i) })...)
		y, z := shared(f, x...), shared(f, x...)
		b.Run(fmt.Sprint("kernel/", n), func(b *testing.B) {
			on := *f
			on.TB = b
			b.SetBytes(int64(12 * n))
			for b.Loop() {
				on.run("add", unimem.Over(n), z, x, y, n)
			}
		})
		b.Run(fmt.Sprint("go/", n), func(b *testing.B) {
			b.SetBytes(int64(12 * n))
			for b.Loop() {
				addOnAllCores(z, x, y)
			}
		})
	}
}

func addOnAllCores(c, a, b []float32) {
	var wg sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		from, to := len(c)*core/cores, len(c)*(core+1)/cores
		wg.Go(func() {
			c, a, b := c[from:to], a[from:to], b[from:to]
			for i := range c {
				c[i] = a[i] + b[i]
			}
		})
	}
	wg.Wait()
}
