//go:build linux && amd64 && cgo

package main

import (
	"testing"

	"github.com/unimem/unimem"
)

func TestSquare(t *testing.T) {
	rt, err := unimem.Open(unimem.Options{})
	must(t, err)
	defer func() { must(t, rt.Close()) }()
	s, err := newSquarer(rt, source)
	must(t, err)

	x, err := unimem.Make[float32](rt, 1000, unimem.Name("x"))
	must(t, err)
	y, err := unimem.Make[float32](rt, 1000, unimem.Name("y"))
	must(t, err)
	for i := range x {
		x[i] = float32(i)
	}
	must(t, s.square(y, x))
	must(t, rt.Sync()) // a kernel's failure arrives here, as an error
	for i := range y {
		if y[i] != x[i]*x[i] {
			t.Fatalf("y[%d] is %v, want %v", i, y[i], x[i]*x[i])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
