package refused

import (
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/vet/testdata/library"
)

var total int

type global struct{}

func (global) At(i int) { add(i) }

func add(i int) {
	total += i // want `package-level variable total.*\n\tin add, called at kernels.go:12\n\tin .*At\n.*kernel global is used here`
}

type allocates struct{ x []int }

func (k allocates) Run(t *gpu.Thread) { k.x[0] = library.Scratch(t.Index()) }

type deferring struct{}

func (deferring) Of(x int) int {
	defer println() // want `cannot defer.*\n(.*\n)*.*kernel Apply\[deferring\] is used here`
	return x
}

type needsHelper struct{ x []int }

func (k needsHelper) At(i int) {
	k.x[i] = helper() // want `^undefined: helper(.*\n)*.*launches.go:.*helper is declared here, and launches.go is not registered`
}

type byPointer struct{}

func (*byPointer) At(int) {}

type fine struct{}

func (fine) At(int) {}

type printed struct {
	m map[int]int // want `cannot use a map`
}

func (printed) At(int) {}

type printedByWrapper struct {
	c chan int // want `cannot use a channel`
}

func (printedByWrapper) At(int) {}

type NeverLaunched struct{ X []int }

func (k NeverLaunched) At(i int) {
	k.X = append(k.X, i) // want `cannot allocate.*\n\tin .*At$`
}

type NeverLaunchedInGrid struct{}

func (NeverLaunchedInGrid) Run(*gpu.Thread) {
	go println() // want `cannot start a goroutine`
}
