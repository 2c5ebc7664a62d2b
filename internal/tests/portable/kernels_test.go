package portable

import "github.com/unimem/unimem"

type addTo struct {
	out, in []int32
}

func (k addTo) At(i int) { k.out[i] += k.in[i] }

type increase struct{ x []int32 }

func (k increase) At(i int) { k.x[i]++ }

type node struct {
	value int64
	next  unimem.Ptr[node]
}

type sumList struct {
	head unimem.Ptr[node]
	sum  *int64
}

func (k sumList) At(int) {
	for n := k.head.Get(); n != nil; n = n.next.Get() {
		*k.sum += n.value
	}
}

type huge struct{ table [40000]byte }

func (k huge) At(i int) { _ = k.table[i] }
