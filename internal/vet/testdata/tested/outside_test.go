package tested_test

import (
	"embed"
	"fmt"

	"github.com/unimem/unimem/gpu"
)

//go:embed *.go
var sources embed.FS

func init() { gpu.Register(sources) }

type prints struct{}

func (prints) At(i int) {
	fmt.Println(i) // want `cannot use fmt.Println`
}

var _ = gpu.For(nil, 0, prints{})
