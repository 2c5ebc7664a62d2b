package gokernels

import (
	"cmp"
	"iter"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// A cornerKernel has what the generator does not write.
type cornerKernel lib.Run

func (k cornerKernel) At(i int) {
	c := &k.Cases[i]
	switch k.Program {
	case 0:
		overlappingArrays(c)
	case 1:
		emptyThings(c, c.Sizes[0])
	case 2:
		constants(c, c.Sizes[0])
	case 3:
		iterators(c, c.Sizes[0])
	case 4:
		openOrders(c, c.Sizes[0])
	case 5:
		pointersInOneTurn(c)
	case 6:
		partialAssignment(c)
	case 7:
		cutTooLong(c)
	}
}

var cornerNames = []string{
	"overlapping arrays", "empty things", "constants", "iterators", "open orders", "pointers in one turn", "partial assignment",
	"cut too long",
}

func overlappingArrays(c *lib.Case) {
	*(*[3]int32)(c.Words[1:]) = [3]int32(c.Words[:])
	*(*[40]int32)(c.Words[c.Sizes[0]:]) = *(*[40]int32)(c.Words[c.Sizes[1]:])
	var rows [3][20]int32
	for i := range rows {
		copy(rows[i][:], c.Words[20*i:])
	}
	*(*[2][20]int32)(rows[1:]) = *(*[2][20]int32)(rows[:])
	rows[0], rows[1] = rows[1], rows[0]
	lib.Int(c, 1, rows[2][c.Sizes[0]])
	lib.Bool(c, 2, rows[0] == rows[c.Sizes[1]%3])
}

func emptyThings(c *lib.Case, n int) {
	var none []int32
	s := lib.Choose(n%2 == 0, none, c.Words[len(c.Words):])
	lib.Bool(c, 10, s[:0] == nil)
	lib.Bool(c, 11, (*[0]int32)(s) == nil)
	lib.Int(c, 12, copy(s, c.Words[:]))
	var units [5]struct{}
	lib.Int(c, 13, len(units[n%6:]))
	var missing *[4]int
	for i := range missing {
		lib.Int(c, 14, i+len(missing))
	}
	type gapped struct {
		a int8
		_ int32
		_ [0]int64
	}
	lib.Bool(c, 15, gapped{a: int8(n)} == gapped{a: 3})
	lib.Int(c, 16, sizeOf[gapped]())
	lib.Int(c, 17, cmp.Or[int]())
	units[n] = struct{}{}
}

func sizeOf[T any]() uintptr {
	var v T
	var none *T // the operand is not evaluated
	return unsafe.Sizeof(v) + unsafe.Sizeof(*none) + unsafe.Alignof(*none)
}

func constants(c *lib.Case, n int) {
	const (
		huge = 1 << (100 + iota)
		twice
		third = 1.0 / 3
	)
	lib.Int(c, 20, n*(twice/huge))
	lib.Float(c, 21, float32(n)*third)
	lib.Int(c, 22, int8(n)+1<<n)
	lib.Float(c, 23, float64(tenth[float32]()))
	lib.Bool(c, 26, 1/tiny[float32]() > 0)
	names := [...]string{"zero", "one", 3: "three"}
	switch name := names[n%4]; name {
	case "", "one":
		lib.Int(c, 24, len(name))
	default:
		lib.Int(c, 25, cmp.Compare(name[1:], "f"))
	}
	if n > 12 {
		panic(names[n%4][:n-12])
	}
}

func tenth[T lib.Real]() T { return 0.1 }

func tiny[T float32 | float64]() T { return -1e-50 }

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func filter[T any](all iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for v := range all {
			if keep(v) && !yield(v) {
				return
			}
		}
	}
}

func iterators(c *lib.Case, n int) {
	find := func() (found int) {
	rows:
		for i := range filter(upTo(n), func(i int) bool { return i != c.Sizes[1] }) {
			for j := range upTo(i) {
				if found++; j == c.Sizes[2] {
					continue rows
				} else if i+j == c.Sizes[3] {
					return -found
				}
			}
		}
		return
	}
	lib.Int(c, 30, find())
}

// openOrders has statements whose order Go's specification leaves open. The translator follows Go's compiler in these.
func openOrders(c *lib.Case, n int) {
	next := func() int { n++; return n }
	lib.Int(c, 40, 100*n+next())
	c.Words[n] = int32(next())
	pair := [2]int{n, next()}
	lib.Int(c, 41, pair[0])
	n += next()
	lib.Int(c, 42, n)
	first, _ := func() (int, int) { return n, next() }()
	lib.Int(c, 43, first)
}

// pointersInOneTurn keeps pointers to the variables of a loop in memory, but not beyond their turn.
func pointersInOneTurn(c *lib.Case) {
	for _, v := range c.Words[:3] {
		w := -v
		either := [2]*int32{&v, &w}
		*either[c.Sizes[0]%2] += 1
		lib.Int(c, 50, v+2*w)
	}
	for i := 0; i < 9; i++ {
		skip := func(n int) { i += n }
		skip(c.Sizes[i%8] % 3)
		lib.Int(c, 51, i)
	}
	for level := lib.Level(0); level < 5; level.Raise(2) {
		level.Raise(lib.Level(c.Sizes[level] % 2))
		lib.Int(c, 52, level)
	}
}

// partialAssignment stores on the left before it panics on the right.
func partialAssignment(c *lib.Case) {
	s := c.Words[:8]
	s[0], s[c.Sizes[0]], s[1] = 1, 2, 3
}

// cutTooLong must not use, in a later turn, the length from a slice expression that has failed.
func cutTooLong(c *lib.Case) {
	s, sum := c.Words[:], int32(0)
	for j := 0; j < c.Sizes[0]; j++ { //nolint:intrange // a range is translated to another shape of loop
		sum += s[len(s)-1]
		s = s[:int(c.Words[j]&1)<<40+1]
	}
	lib.Int(c, 53, sum)
}

// A valueKernel has fields of each sort that is passed by value, with padding among them. It changes its own copy.
type valueKernel struct {
	flag     bool
	wave     complex128
	small    int8
	table    [40]uint16
	particle lib.Particle
	single   float32
	fixed    [30]int32
	list     unimem.Ptr[link]
	none     []int
	nowhere  *int
	sums     []int64
}

type link struct {
	value int64
	next  unimem.Ptr[link]
}

func (k valueKernel) At(i int) {
	k.table[i%40] += uint16(k.small)
	k.particle.Turn()
	sum := int64(k.table[i*i%40]) + int64(k.fixed[i%30]) + int64(k.particle.Dot(lib.Point{X: 1, Y: 3})) + int64(k.particle.Path[i%3])
	if k.flag && k.none == nil && k.nowhere == nil {
		sum += int64(real(k.wave)-imag(k.wave)) + int64(k.single)
	}
	for p := k.list.Get(); p != nil; p = p.next.Get() {
		sum = 3*sum + p.value
	}
	k.sums[i] = sum
}

// Each kernel below keeps a pointer to a variable while a loop makes that variable anew.

type keepsInVariable lib.Run

func (k keepsInVariable) At(i int) {
	c := &k.Cases[i]
	last := &c.Words[0]
	for _, v := range c.Words[:4] {
		lib.Int(c, 60, *last)
		last = &v
	}
}

type keepsInArray lib.Run

func (k keepsInArray) At(i int) {
	c := &k.Cases[i]
	var all [4]*int
	for j := range all {
		all[j] = &j
	}
	lib.Int(c, 61, *all[c.Sizes[0]%4])
}

type keepsPastTheLoop lib.Run

func (k keepsPastTheLoop) At(i int) {
	c := &k.Cases[i]
	last := &i
	for j := 0; j <= c.Sizes[0]; j++ {
		last = &j
	}
	lib.Int(c, 62, *last)
}

type keepsForThePostStatement lib.Run

func (k keepsForThePostStatement) At(i int) {
	c := &k.Cases[i]
	var last *int
	for j := 0; j < 4; j, *last = j+1, 100 {
		last = &j
		lib.Int(c, 63, j)
	}
}

type keepsFromThePostStatement lib.Run

func (k keepsFromThePostStatement) At(i int) {
	c := &k.Cases[i]
	next := &i
	for j := 0; j < 9; j, next = j+1, &j {
		*next++
		lib.Int(c, 67, j)
	}
}

type keepsAResult lib.Run

func (k keepsAResult) At(i int) {
	c := &k.Cases[i]
	fresh := func(v int32) []int32 { return []int32{v, v} }
	last := c.Words[:2]
	for _, v := range c.Words[:4] {
		next := fresh(v)
		lib.Int(c, 64, last[c.Sizes[0]%2])
		last = next
	}
}

type keepsALiteral lib.Run

func (k keepsALiteral) At(i int) {
	c := &k.Cases[i]
	var get func() int
	for j := 0; ; j++ {
		if get = func() int { return j }; j == c.Sizes[0] {
			break
		}
	}
	lib.Int(c, 65, get())
}

type keepsInACopy lib.Run

func (k keepsInACopy) At(i int) {
	c := &k.Cases[i]
	var kept [20]*int
	for j := range 3 {
		var all [20]*int
		all[c.Sizes[0]] = &j
		if j == 0 {
			kept = all
		}
	}
	lib.Int(c, 66, *kept[c.Sizes[0]])
}
