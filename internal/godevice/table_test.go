package godevice

import (
	"math/rand/v2"
	"testing"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

func TestTheTableAgreesWithAnArray(t *testing.T) {
	const addresses, longest = 300, 8
	random := rand.New(rand.NewPCG(testmode.Seed(t), 0))
	lock()
	defer unlock()
	defer func(saved *block) { table = saved }(table)
	table = nil

	var owners [addresses + longest]*block
	erase := func(b *block) {
		for i := range owners {
			if owners[i] == b {
				owners[i] = nil
			}
		}
	}
	for range 2000 {
		addr := random.IntN(addresses)
		if old := owners[addr]; old != nil && random.IntN(2) == 0 {
			remove(old)
			remove(old)
			erase(old)
		} else {
			b := &block{span: mem.Span{Addr: uintptr(addr), Bytes: 1 + random.Int64N(longest)}, priority: random.Uint32()}
			insert(b)
			for i := b.span.Addr; i < b.span.End(); i++ {
				erase(owners[i])
				owners[i] = b
			}
		}
		var next *block
		for i := len(owners) - 1; i >= 0; i-- {
			if owners[i] != nil {
				next = owners[i]
			}
			must.Equal(t, "the first block from an address", blockFrom(uintptr(i)), next)
		}
	}
}

func TestEachSizeClassHasOneSizeThatWastesLittle(t *testing.T) {
	sizes := map[int]int64{}
	for bytes := int64(1); bytes <= mostBytes; bytes += 1 + bytes/100 {
		size, class := sizeClass(bytes)
		if size < bytes || size%8 != 0 || size > max(128, bytes+bytes/8) || class >= sizeClasses {
			t.Fatalf("%d bytes get %d, in the class %d", bytes, size, class)
		}
		if other, ok := sizes[class]; ok {
			must.Equal(t, "the size of a class", size, other)
		}
		sizes[class] = size
	}
}
