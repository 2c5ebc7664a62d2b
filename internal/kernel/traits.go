package kernel

// Traits say what a kernel may wait for, which limits how it may be launched. The first two come from a [Library].
type Traits uint8

const (
	// Waits means that the kernel may wait for another PE, so all its thread blocks must run at once.
	Waits Traits = 1 << iota
	// Forwards means that the kernel may wait for the host, to reach a PE on another machine.
	Forwards
	// SyncsGrid means that the kernel may wait at the barrier of its whole grid, which only a cooperative launch has.
	SyncsGrid
)

// A kernel has a trait if it can reach the function with this symbol.
var traitSymbols = map[string]Traits{"unimem_shmem_waits": Waits, "unimem_shmem_forwards": Forwards, "unimem_syncs_grid": SyncsGrid}

// Traits returns the traits of the function with this symbol.
func (g CallGraph) Traits(symbol string) (traits Traits) {
	for reached := range g.Reachable(symbol) {
		traits |= traitSymbols[reached]
	}
	return traits
}

// SetTraits sets the Traits of each kernel. symbols has each kernel's symbol in the graph.
func (g CallGraph) SetTraits(kernels []Info, symbols []string) {
	for i, symbol := range symbols {
		kernels[i].Traits = g.Traits(symbol)
	}
}
