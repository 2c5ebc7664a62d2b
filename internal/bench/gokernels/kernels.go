package gokernels

import (
	"math"

	"github.com/unimem/unimem/gpu"
)

// These are written plainly, with no thought for bounds checks. kernels.cu has the same algorithms.

type saxpy struct {
	a    float32
	x, y []float32
}

func (k saxpy) At(i int) { k.y[i] += k.a * k.x[i] }

// stencil averages the four neighbours of each cell, and keeps the border.
type stencil struct {
	width, height int
	from, to      []float32
}

func (k stencil) At(i int) {
	x, y := i%k.width, i/k.width
	if x == 0 || y == 0 || x == k.width-1 || y == k.height-1 {
		k.to[i] = k.from[i]
		return
	}
	k.to[i] = 0.25 * (k.from[i-1] + k.from[i+1] + k.from[i-k.width] + k.from[i+k.width])
}

// sparseProduct multiplies a vector by a matrix in compressed rows.
type sparseProduct struct {
	starts, columns []int32
	values, x, y    []float32
}

func (k sparseProduct) At(row int) {
	var sum float32
	for j := k.starts[row]; j < k.starts[row+1]; j++ {
		sum += k.values[j] * k.x[k.columns[j]]
	}
	k.y[row] = sum
}

const blockThreads = 256

// reduction leaves a sum for each thread block.
type reduction struct{ x, sums []float32 }

func (k reduction) Run(t *gpu.Thread) {
	parts, me := gpu.Shared[[blockThreads]float32](t), t.ThreadIdx.X
	var sum float32
	for i := t.Index(); i < len(k.x); i += t.Count() {
		sum += k.x[i]
	}
	parts[me] = sum
	t.Sync()
	for half := blockThreads / 2; half > 0; half /= 2 {
		if me < half {
			parts[me] += parts[me+half]
		}
		t.Sync()
	}
	if me == 0 {
		k.sums[t.BlockIdx.X] = parts[0]
	}
}

const tile = 16

// tiledProduct multiplies square matrices of n rows.
type tiledProduct struct {
	n       int
	a, b, c []float32
}

func (k tiledProduct) Run(t *gpu.Thread) {
	a, b := gpu.Shared[[tile][tile]float32](t), gpu.Shared[[tile][tile]float32](t)
	x, y := t.ThreadIdx.X, t.ThreadIdx.Y
	row, column := t.BlockIdx.Y*tile+y, t.BlockIdx.X*tile+x
	var sum float32
	for first := 0; first < k.n; first += tile {
		a[y][x], b[y][x] = 0, 0
		if row < k.n && first+x < k.n {
			a[y][x] = k.a[row*k.n+first+x]
		}
		if column < k.n && first+y < k.n {
			b[y][x] = k.b[(first+y)*k.n+column]
		}
		t.Sync()
		for j := range tile {
			sum += a[y][j] * b[j][x]
		}
		t.Sync()
	}
	if row < k.n && column < k.n {
		k.c[row*k.n+column] = sum
	}
}

type vector struct{ x, y, z float32 }

func (v vector) plus(w vector) vector   { return vector{v.x + w.x, v.y + w.y, v.z + w.z} }
func (v vector) minus(w vector) vector  { return vector{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vector) times(f float32) vector { return vector{v.x * f, v.y * f, v.z * f} }
func (v vector) dot(w vector) float32   { return v.x*w.x + v.y*w.y + v.z*w.z }

type body struct {
	place vector
	mass  float32
}

// nBody finds how all bodies pull at each.
type nBody struct {
	bodies []body
	pulls  []vector
}

func (k nBody) At(i int) {
	const softening = 1
	var pull vector
	me := k.bodies[i]
	for _, other := range k.bodies {
		d := other.place.minus(me.place)
		inverse := 1 / float32(math.Sqrt(float64(d.dot(d)+softening)))
		pull = pull.plus(d.times(other.mass * inverse * inverse * inverse))
	}
	k.pulls[i] = pull
}

// increase is as short as a kernel can be.
type increase struct {
	counters []uint64
	amount   int
}

func (k increase) At(i int) { k.counters[i] += uint64(k.amount) }

// polynomial has a body of ten operations.
type polynomial struct{ x, y []float32 }

func (k polynomial) At(i int) {
	x := k.x[i]
	k.y[i] = ((((x*0.5+1)*x+2)*x+3)*x+4)*x + 5
}
