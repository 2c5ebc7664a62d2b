package main

// A plate has fixed edges, of which the top is hot.
type plate struct{ size, steps int }

// fill gives rows of cells, from first on, their temperatures at the start.
func (p plate) fill(cells []float64, first int) []float64 {
	for i := range cells {
		row, column := first+i/p.size, i%p.size
		if cells[i] = float64((row*7 + column*13) % 20); row == 0 {
			cells[i] = 100
		}
	}
	return cells
}

// A strip is the inner rows of one PE. The first PEs have the longest, and the last may have none.
type strip struct{ first, rows int }

func (p plate) strip(rank, pes int) strip {
	if rank < 0 || rank >= pes {
		return strip{}
	}
	each, extra := (p.size-2)/pes, (p.size-2)%pes
	s := strip{1 + rank*each + min(rank, extra), each}
	if rank < extra {
		s.rows++
	}
	return s
}

func (p plate) relaxSerially() []float64 {
	n := p.size
	old, next := p.fill(make([]float64, n*n), 0), p.fill(make([]float64, n*n), 0)
	for range p.steps {
		for row := 1; row < n-1; row++ {
			for i := row*n + 1; i < (row+1)*n-1; i++ {
				next[i] = (old[i-n] + old[i+n] + old[i-1] + old[i+1]) / 4
			}
		}
		old, next = next, old
	}
	return old
}
