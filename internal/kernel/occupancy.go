package kernel

// Devices that run kernels on the host's cores have an H100's limits, so that a program which fits one fits the other.
const (
	// HostSharedBytes is the most shared memory of a thread block, static and dynamic together.
	HostSharedBytes = 227 << 10
	// SmallSharedBytes is the most dynamic shared memory that every GPU allows.
	SmallSharedBytes = 48 << 10
)

// HostOccupancy returns how many thread blocks a device on the host's cores runs at once in a cooperative launch. The
// result is a multiple of cores. sharedBytes counts static and dynamic memory.
func HostOccupancy(cores, threads, sharedBytes int) int {
	// What one multiprocessor of an H100 holds, and the units in which it gives that out.
	const (
		mostBlocks, mostWarps, warpSize       = 32, 64, 32
		allShared, reservedShared, sharedUnit = 228 << 10, 1 << 10, 128
	)
	// Each block gets a thread of the host, so a core can stand for several multiprocessors. Programs with a small fixed
	// grid then also run on a small machine.
	const fewestMultiprocessors = 16

	warps := roundUp(threads, warpSize) / warpSize
	shared := roundUp(sharedBytes, sharedUnit) + reservedShared
	return roundUp(fewestMultiprocessors, cores) * min(mostBlocks, mostWarps/warps, allShared/shared)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
