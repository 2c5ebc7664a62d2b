package device

// A Checker fails a kernel for touching memory that it was not given. The parameters of every launch
// on its device must come from AppendGrants.
//
// A kernel runs long after its launch, and a failure must name the allocation that an address was in
// at the launch. So calls carry a time, which counts the allocations made and freed.
type Checker interface {
	// AppendGrants appends to a launch's packed parameters all that the kernel may touch.
	AppendGrants(params []byte, grants []Grant, time uint64) []byte
	Made(addr uintptr, bytes int64, name string, time uint64)
	// Freed may come after Made for the next allocation at addr, which then has a later time.
	Freed(addr uintptr, time uint64)
	// UseShadow comes before the first launch. The file is the record of unwritten elements that worker/shadow.h describes.
	UseShadow(file int, bytes int64) error
}

// A Grant is some bytes of one allocation that a kernel may read.
type Grant struct {
	Addr     uintptr
	Bytes    int64
	Shift    uintptr // the kernel finds them at Addr+Shift
	Writable bool
	// If these are not 0, nothing is granted. The bytes are elements of that size, which are undefined until something
	// writes them. Launch is the number that the shadow has given the launch.
	ElementBytes int64
	Launch       uint64
}
