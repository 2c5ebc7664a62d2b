package main

import (
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

func TestSquare(t *testing.T) {
	rt, x, y := setUp(t)
	must(t, gpu.For(rt, len(x), square{y, x}))
	must(t, rt.Sync()) // a kernel's failure arrives here, as an error
	for i := range y {
		if y[i] != x[i]*x[i] {
			t.Fatalf("y[%d] is %v, want %v", i, y[i], x[i]*x[i])
		}
	}
}

// setUp returns two shared slices: x counts from 0 to 999, and y has as many zeros.
func setUp(t *testing.T) (rt *unimem.Runtime, x, y []float32) {
	rt, err := unimem.Open(unimem.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close()) })
	x, err = unimem.Make[float32](rt, 1000, unimem.Name("x"))
	must(t, err)
	y, err = unimem.Make[float32](rt, 1000, unimem.Name("y"))
	must(t, err)
	for i := range x {
		x[i] = float32(i)
	}
	return rt, x, y
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSum(t *testing.T) {
	rt, x, y := setUp(t)
	must(t, gpu.For(rt, len(x), sum{&y[0], x}))
	must(t, rt.Sync())
	if y[0] != 499500 {
		t.Errorf("the sum is %v, want 499500", y[0])
	}
}

func TestBlockSum(t *testing.T) {
	rt, x, y := setUp(t)
	must(t, gpu.Launch(rt, unimem.Over(len(x)), blockSum{&y[0], x}))
	must(t, rt.Sync())
	if y[0] != 499500 {
		t.Errorf("the sum is %v, want 499500", y[0])
	}
}
