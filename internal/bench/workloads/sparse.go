package workloads

import (
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const (
	rowWords    = 64
	rowsInRound = 32
	// A thread of the scan takes this many vectors of four words.
	vectorsOfThread = 64
)

// A sparseProgram changes random rows of a resident table, and has a kernel read all of it after each round.
// The host reads the scans' totals at the end. The table keeps its changes from run to run.
type sparseProgram struct {
	table  array[uint32]
	list   array[uint32] // for each change of a run, its row and its words
	totals array[uint64]
	seen   []uint64
	graphs []recording // one for each round

	runs    int
	changes map[int]int // by row: the last that check has seen
	total   uint64      // of the table with those
}

var sparseUpdates = workload{
	name: "sparse", summary: "the host changes a few rows of a large table before each scan",
	kernels: []string{"scan_table", "patch_rows"}, slices: 1,
	prepare: func(t *harness.Trial) (func(*allocator) program, error) {
		rounds := 2 * t.Iterations
		return func(s *allocator) program {
			return &sparseProgram{
				table: newArray[uint32](s, t.SliceBytes/wordBytes), list: newArray[uint32](s, rounds*rowsInRound*(1+rowWords)),
				totals: newArray[uint64](s, rounds), graphs: make([]recording, rounds), changes: map[int]int{},
			}
		}, nil
	},
}

// A change has a number that tells it from all others. The table starts as if change 0 had written every row.
func (p *sparseProgram) change(round, i int) (number, row int) {
	number = 1 + ((p.runs-1)*len(p.totals.host)+round)*rowsInRound + i
	// The rows of one round differ, so that their order does not matter.
	rows := len(p.table.host) / rowWords / rowsInRound
	return number, int(mix(uint64(number))%uint64(rows))*rowsInRound + i
}

//go:noinline
func writeRow(words []uint32, change int) {
	for i := range words {
		words[i] = uint32(change * (i + 1))
	}
}

// weightOf is what a row that a change has written adds to the scan's total.
func weightOf(row, change int) (total uint64) {
	var words [rowWords]uint32
	writeRow(words[:], change)
	for i := 0; i < rowWords; i += 4 {
		total += uint64(words[i]+words[i+1]+words[i+2]+words[i+3]) * uint64(uint32(2*(row*rowWords+i)/4+1))
	}
	return total
}

// scanTable adds a weighted sum of the table's words to total.
func scanTable(b backend, total array[uint64], table array[uint32]) {
	vectors := len(table.host) / 4
	b.launch("scan_table", unimem.Over(vectors/vectorsOfThread), total, table, scalar(vectors))
}

func (p *sparseProgram) scan(b backend, round int) {
	scanTable(b, p.totals.part(harness.Span{Lo: round, Hi: round + 1}), p.table)
}

// rounds is one run. play writes a round's changes to the table, on the host and for the device, and queues the scan.
func (p *sparseProgram) rounds(b backend, play func(round int)) {
	p.runs++
	if p.runs == 1 {
		clear(p.table.host)
		b.upload(p.table.bytes())
		b.wait()
	}
	b.zero(p.totals.bytes())
	for round := range p.totals.host {
		play(round)
	}
	fetch(b, p.totals.bytes())
	p.seen = append(p.seen[:0], p.totals.host...)
}

func (p *sparseProgram) row(row int) array[uint32] {
	return p.table.part(harness.Span{Lo: row * rowWords, Hi: (row + 1) * rowWords})
}

// plain copies each changed row. One that a round changes again must have left by then.
func (p *sparseProgram) plain(bs backends, _ int) error {
	b, sent := bs[0], func() {}
	p.rounds(b, func(round int) {
		sent()
		for i := range rowsInRound {
			change, row := p.change(round, i)
			writeRow(p.row(row).host, change)
			b.upload(p.row(row).bytes())
		}
		sent = b.mark()
		p.scan(b, round)
	})
	return nil
}

func (p *sparseProgram) pipelines() []pipeline {
	return []pipeline{
		{"a list of changes for a second kernel", func(bs backends, _ int) error { return p.listed(bs[0], false) }},
		{"a graph for each round", func(bs backends, _ int) error { return p.listed(bs[0], true) }},
	}
}

func (p *sparseProgram) listed(b backend, inGraphs bool) error {
	const entryWords = 1 + rowWords
	p.rounds(b, func(round int) {
		list := p.list.part(harness.Span{Lo: round * rowsInRound * entryWords, Hi: (round + 1) * rowsInRound * entryWords})
		for i, entry := range slices.Collect(slices.Chunk(list.host, entryWords)) {
			change, row := p.change(round, i)
			entry[0] = uint32(row)
			writeRow(entry[1:], change)
			if b.copies() {
				copy(p.row(row).host, entry[1:])
			}
		}
		maybeReplay(b, inGraphs, &p.graphs[round], func() {
			b.upload(list.bytes())
			b.launch("patch_rows", unimem.Grid{Blocks: [3]int{rowsInRound}, Threads: [3]int{rowWords}}, p.table, list)
			p.scan(b, round)
		})
	})
	return nil
}

func (p *sparseProgram) check(backend, int) error {
	var want []uint64
	for round := range p.totals.host {
		for i := range rowsInRound {
			change, row := p.change(round, i)
			p.total += weightOf(row, change) - weightOf(row, p.changes[row])
			p.changes[row] = change
		}
		want = append(want, p.total)
	}
	return compareResults("total", p.seen, want)
}
