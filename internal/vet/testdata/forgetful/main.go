// This program never calls gpu.Register.
package main

import "github.com/unimem/unimem/gpu"

type k struct{}

func (k) At(int) {}

func main() {
	_ = gpu.For(nil, 0, k{}) // want `type k at the top level of package main; embed its file, and call gpu.Register`
}
