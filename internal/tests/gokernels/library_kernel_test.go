package gokernels

import (
	"encoding/binary"
	"math/cmplx"
	"slices"
	"sync/atomic"
	"time"

	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// A libraryKernel is the table of the smaller packages that a kernel may import.
type libraryKernel lib.Run

func (k libraryKernel) At(i int) {
	c := &k.Cases[i]
	var memory [12]byte
	b := memory[:min(c.Sizes[0]+4, len(memory))]
	binary.BigEndian.PutUint16(b, uint16(c.Ints[0]))
	binary.LittleEndian.PutUint16(b[2:], uint16(c.Ints[1]))
	lib.Int(c, 1, binary.LittleEndian.Uint32(b))
	lib.Int(c, 2, binary.BigEndian.Uint16(b[1:]))

	s, v := c.Floats[:c.Sizes[1]%9], c.Floats[c.Sizes[2]%8]
	lib.Int(c, 3, slices.Index(s, v))
	lib.Bool(c, 4, slices.Contains(s, v))
	lib.Bool(c, 5, slices.ContainsFunc(s, func(x float64) bool { return x > v }))
	lib.Bool(c, 6, slices.Equal(s, c.Floats[:3]))
	at, found := slices.BinarySearch(s, v)
	lib.Int(c, 7, at)
	lib.Bool(c, 8, found)
	z := cmplx.Exp(complex(lib.Tame(c.Floats[0]), lib.Tame(c.Floats[1])))
	lib.Close(c, 9, real(z), 8, cmplx.Abs(z))
	lib.Close(c, 10, imag(z), 8, cmplx.Abs(z))
	d := time.Duration(c.Ints[4])
	lib.Int(c, 15, d.Nanoseconds()^d.Microseconds()^d.Milliseconds())
	lib.Float(c, 16, d.Seconds())
	lib.Float(c, 17, d.Minutes())
	lib.Float(c, 18, d.Hours())
	lib.Int(c, 19, int64(d.Abs()))
	lib.Int(c, 20, int64(d.Truncate(time.Duration(c.Ints[5])>>c.Sizes[3])))

	// These panic on some cases.
	lib.Float(c, 11, slices.Min(s))
	lib.Float(c, 12, slices.Max(s))
	binary.BigEndian.PutUint64(b, c.Ints[2])
	binary.LittleEndian.PutUint32(b[1:], uint32(c.Ints[3]))
	slices.Reverse(b)
	lib.Int(c, 13, binary.LittleEndian.Uint64(b))
	lib.Int(c, 14, binary.BigEndian.Uint32(b))
}

type (
	setsOne struct{ x []int }
	setsTwo struct{ x []int }
	hidden  struct {
		setsOne
		atomic.Int32
	}
	overriding struct{ setsOne }
)

func (k setsOne) At(i int) { k.x[i] = 1 }
func (k setsTwo) At(i int) { k.x[i] = 2 }

func (k overriding) At(i int) { k.x[i] = 3 }
