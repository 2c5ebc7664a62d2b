package algorithms

// An input gives evenly spread elements. The baseline in baselines/cub.cu computes the same.
type input struct{ seed, mask uint32 }

func (in input) at(i int) uint32 {
	v := (uint32(i) + in.seed) * 0x9E3779B1
	v = (v ^ v>>15) * 0x85EBCA6B
	return (v ^ v>>13) & in.mask
}

type generate struct {
	in input
	x  []uint32
}

func (k generate) At(i int) { k.x[i] = k.in.at(i) }

type countUp struct{ x []uint32 }

func (k countUp) At(i int) { k.x[i] = uint32(i) }

type isEven struct{}

func (isEven) Keep(v uint32) bool { return v%2 == 0 }
