//go:build ignore

package unimem

type Ptr[T any] struct {
	_       [0]*T
	address uint64
}

func PtrTo[T any](p *T) Ptr[T] { return Ptr[T]{address: addressOf(p)} }

func (p Ptr[T]) Get() *T { return pointerTo[T](p.address) }

//cuda:convert
func addressOf[T any](p *T) uint64

//cuda:convert
func pointerTo[T any](address uint64) *T
