package lib

// Fields has the fields of a kernel that tests the inference of access. No two slices overlap, and each element has 8
// bytes or more.
type Fields struct {
	Words     []uint64
	Bytes     [][8]uint8
	Points    []Point
	Rows      [][4]int16
	Particles []Particle
	Nested    struct {
		Flag  bool
		Longs [2][]int64
	}
	Sums []int // has an element for each call of At
}
