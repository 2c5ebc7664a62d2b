//go:build linux && amd64 && cgo

package wasm

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestTilesGoThroughTheScratchpadAndAreCounted(t *testing.T) {
	r := newRig(t)
	var moved int64
	for _, words := range []int{1, 1001, 64 << 10} {
		const tiles = 9
		to, from := r.words(tiles*words), r.words(tiles*words)
		r.run("fill", unimem.Over(len(from)), from, len(from), 1)
		r.run("reverse_tiles", blocks(tiles, 4*words), unimem.Out(to), from)
		for i, tile := range slices.Collect(slices.Chunk(to, words)) {
			wantSteps(t, tile, uint32((i+1)*words), 1<<32-1)
		}
		moved += int64(4 * len(to))
	}
	r.run("dma", blocks(2, 100), false, 0, offsetOf(&r.words(25)[0]), 100, 0)
	r.run("dma", one, true, 0, 0, 0, 0) // no bytes are never out of range
	must.Succeed(t, r.Sync())
	open := r.device.Stats()
	must.Succeed(t, r.Close())
	for _, stats := range []unimem.Stats{open, r.Stats()} {
		must.Equal(t, "bytes got and put", [2]int64{stats.DMAGetBytes, stats.DMAPutBytes}, [2]int64{moved + 200, moved})
	}
}

func TestAnotherProcessCanReadTheDMACounts(t *testing.T) {
	r := newRig(t)
	r.run("dma", blocks(2, 123), false, 0, offsetOf(&r.words(100)[0]), 123, 0)
	self, err := ledger.OpenProcess(os.Getpid())
	must.Succeed(t, err)
	defer self.Close()
	for ctx := patience(t); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		snapshots, err := self.Snapshots()
		must.Succeed(t, err)
		if slices.ContainsFunc(snapshots, func(s ledger.Snapshot) bool { return s.DMAGetBytes == 2*123 && s.DMAPutBytes == 0 }) {
			return
		}
	}
	t.Error("the counts have not reached the ledger")
}

func TestDataArrivesOnlyWithTheWaitForItsTag(t *testing.T) {
	r := newRig(t)
	seen, from := r.words(4), r.words(2)
	from[0], from[1] = 10, 11
	r.run("wait_by_tag", blocks(1, 8), seen, from)
	wantSlice(t, seen, 0, 11, 10, 11)
}
