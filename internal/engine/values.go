package engine

// These are the plain values that pass between package unimem and the engine.

// DeviceInfo converts to package unimem's.
type DeviceInfo struct {
	Name, Kind      string
	Memory, Free    int64
	Multiprocessors int
	Arch            string
}

// Stats convert to package unimem's, which says what each field counts.
type Stats struct {
	BytesToDevice, BytesToHost int64
	ReadFaults, WriteFaults    int64
	Launches                   int64
	Evictions                  int64
	DeviceBytes, HostBytes     int64
	DMAGetBytes, DMAPutBytes   int64
}

// An Extent is package unimem's, with the engine's types.
type Extent struct {
	Start, End                int
	OnHost                    bool
	OnDevices, InPlace, Peers []*Device
	ReadMostly                bool
	Preferred                 Location
}

// Native converts to package unimem's.
type Native struct {
	Stream uintptr
	Args   []uintptr
}

// maxStreams leaves a worker process queues for the streams that calls such as Prefetch open for themselves.
const maxStreams = 4000
