// This program has much that resembles a fault, and is none.
package main

import (
	"embed"
	"fmt"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/vet/testdata/library"
)

//go:embed *.go
var sources embed.FS

func init() { gpu.Register(sources) }

type double struct{}

func (double) Of(x int) int { return twice(x) }

// These are no kernels.
type (
	logger struct{ prefix string }
	table  struct{ rows []int }
)

func (l logger) At(line int) { fmt.Println(l.prefix, line) }
func (t table) At(row int)   { fmt.Println(t.rows[row]) }

//unimem:ignore
type ignored struct{ x []int }

func (k ignored) At(int) { fmt.Println(k.x) }

type ignoredByCaller struct{ x []int }

func (k ignoredByCaller) At(int) { fmt.Println(k.x) }

//unimem:ignore because it shows the error
func showError() { fmt.Println(library.Launch(nil, ignoredByCaller{})) }

func main() {
	table{}.At(0)
	names := library.Vector[func()]{} // whose Fill would be refused
	var anything any = logger{}
	fmt.Println(gpu.Source(anything))
	fmt.Println(names, library.Map(nil, double{}), library.Vector[byte]{}.Fill(nil), gpu.For(nil, 0, ignored{}))
}
