package nvrtc

import (
	"bytes"

	"github.com/unimem/unimem/internal/kernel"
)

// The barrier of a grid has no symbol in PTX, since the toolkit's header is inlined. But it leaves three marks. It reads
// the address of its counter from a register that only a cooperative launch sets, it traps if that address is null, and
// it counts with an atomic operation. A kernel that asks only for its rank or the grid's size reads no such register,
// and one that guards the barrier with is_valid has no trap.
const gridRegister = "envreg2"

var gridBarrierMarks = []string{gridRegister, "trap", "atom"}

// traitsIn returns the traits of the kernel with this symbol, in a graph from callGraph.
func traitsIn(graph kernel.CallGraph, symbol string) kernel.Traits {
	traits := graph.Traits(symbol)
	for _, mark := range gridBarrierMarks {
		if !graph.ReachesAny(symbol, []string{mark}) {
			return traits
		}
	}
	return traits | kernel.SyncsGrid
}

// GridSyncers returns the symbols of the kernels that synchronise their grid, in PTX from any compiler. It needs no NVRTC.
func GridSyncers(ptx []byte) (syncers []string) {
	if !bytes.Contains(ptx, []byte(gridRegister)) { // the graph takes far longer
		return nil
	}
	graph := callGraph(ptx)
	for _, symbol := range symbols(ptxEntry, ptx) {
		if traitsIn(graph, symbol)&kernel.SyncsGrid != 0 {
			syncers = append(syncers, symbol)
		}
	}
	return syncers
}
