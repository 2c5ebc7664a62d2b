package lib

// Fields has the fields of a kernel that tests the inference of access. No two slices overlap.
type Fields struct {
	Words     []int32
	Bytes     []uint8
	Points    []Point
	Rows      [][4]int16
	Particles []Particle
	Nested    struct {
		Flag  bool
		Longs [2][]int64
	}
	Sums []int // has an element for each call of At
}
