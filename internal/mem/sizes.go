package mem

// The units of memory, and a limit that the tables of the pager's C share.
const (
	HugePageBytes = 2 << 20         // also the size of a large allocation's blocks
	ChunkBytes    = int64(32 << 20) // device memory is given out in chunks
	GranuleBytes  = 1 << 34         // a fault finds its owner by granule, so no two owners may share one

	MaxDevices = 16 // of one Runtime
	MaxName    = 56 // bytes of an allocation's name
)

// Symmetric heaps lie in these addresses, below those of Runtimes. Go's heap starts at a random address
// under 0x4000_0000_0000, and has room to grow from any.
var Symmetric = Span{Addr: 0x4200_0000_0000, Bytes: 0x0600_0000_0000}
