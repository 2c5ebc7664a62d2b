package device

// Capabilities are the facts about a device by which the rest of unimem decides how to use it. They are known as
// soon as the device is open, and never change. Code that treats one device differently from another asks here,
// and never looks at the device's name or at [Info].
type Capabilities struct {
	// Code is the kind of code that the device's modules are made of.
	Code Code

	// IsGPU is set if kernels are compiled for a GPU, and not for the host's cores.
	IsGPU bool

	// Cooperative is set if the device can promise to run all thread blocks of a grid at once.
	Cooperative bool

	// Discrete is set if the device has memory of its own, to which data is copied. A device without it
	// uses all of the host's memory in place.
	Discrete bool

	// MemoryFromHost is set if that memory of its own is really taken from the host's, as a simulated GPU's is.
	// It then counts against what the host can spare, and what is free at one moment is no basis for a limit.
	MemoryFromHost bool

	// PinsHostMemory is set if the device can use the host's memory in place only while that memory is pinned.
	// Unpinning waits for all work on the device.
	PinsHostMemory bool

	// LinkSpeed is a typical rate of transfers between the host and a discrete device, in bytes a second.
	LinkSpeed int64

	// Driver is the driver that the device shares with others in the process. It is nil for a device that
	// shares nothing, such as one that has a worker process to itself.
	Driver *Driver
}

// Code is a kind of code that devices run.
type Code int

const (
	// CUDACpp is CUDA C++, as source or as the machine code that was compiled from it.
	CUDACpp Code = iota
	// WebAssembly is a WebAssembly module. A device that runs it is [Confined].
	WebAssembly
)

func (c Code) String() string {
	return [...]string{CUDACpp: "CUDA C++", WebAssembly: "WebAssembly"}[c]
}

// A Driver stands for state that several devices have in common, across all Runtimes of the process. Only its
// address matters: a back end declares one, and each of its devices points to it. Two things follow for such devices.
// A call that waits for all work, such as unpinning, may wait for the kernels of any of them. And an address has
// one mapping for all of them, which is why each is a [Reserver].
type Driver struct {
	Name string
}

// SharesDriver reports whether both devices have a driver, and it is the same one.
func (c Capabilities) SharesDriver(other Capabilities) bool {
	return c.Driver != nil && c.Driver == other.Driver
}
