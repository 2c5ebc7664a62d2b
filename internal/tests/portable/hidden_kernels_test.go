package portable

// hidden_test.go, which is not registered, gives some of the names in this file another meaning.

type doubler struct{ x []int32 }

func (k doubler) At(i int)       { k.x[i] = k.of(i) }
func (k doubler) of(i int) int32 { return 2 * k.x[i] }
func (k *doubler) add(i int)     { k.x[i] += int32(i) }

func (doubler) name() string { return "doubler" }

type hasOf interface {
	of(i int) int32
	name() string
}

// These have only the methods of doubler, for which the compiler makes wrappers.
type (
	plain               struct{ doubler }
	plainGeneric[T any] struct{ plain }
)

// These have a method of their own in hidden_test.go.
type (
	ownOf                struct{ doubler }
	ownAdd               struct{ doubler }
	ownGeneric[T, U any] struct{ doubler }
	ownName              struct{ doubler }
	mixin                struct{}
	//unimem:ignore
	ownAt struct{ doubler }
)

// The of of mixin is less deep than that of doubler.
type mixed struct {
	mixin
	plain
}

type callsOf[K hasOf] struct {
	k K
	y []int32
}

func (k callsOf[K]) At(i int) { k.y[i] = k.k.of(i) }

type callsPlain struct{ p plainGeneric[int] }

func (k callsPlain) At(i int) {
	k.p.x[i] = k.p.of(i) + plain.of(k.p.plain, i) + plainGeneric[int].of(k.p, i)
	k.p.add(i)
}

//unimem:ignore
type callsOwnAdd struct{ o ownAdd }

func (k callsOwnAdd) At(i int) { k.o.add(i) }

//unimem:ignore
type callsOwnMax struct{ x []int32 }

func (k callsOwnMax) At(i int) { k.x[i] = max(k.x[i], 3) }
