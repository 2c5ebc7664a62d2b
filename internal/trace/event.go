package trace

// Kind is what an Event tells of. The values are those of the pager's enum um_event_kind.
type Kind uint8

// The kinds of event. Those marked "host" happen on the host, and have their own Start and End.
//
// Those marked "queued" are work in a device's queue, and have only Start, the time when they were queued.
// A fence is a mark in the queue that follows some work, and Seq is its number. The Reached event with the same
// Queue and Seq comes later, and says when that work ran. All work under one fence ran back to back, in the
// order of its events.
const (
	ReadFault    Kind = iota // host; from the first attempt until it was served. Bytes is 0
	WriteFault               // host
	Eviction                 // host; one for each chunk
	MapInPlace               // host; one for each chunk
	HostEviction             // host; a huge page of cached memory has left the host

	Upload   // queued
	Fetch    // queued
	Zero     // queued
	Copy     // queued; within the device
	Kernel   // queued; Name is the kernel's, and Bytes and Allocation are 0
	Argument // an allocation that the Kernel under the same fence uses; Cause is Reads or Writes

	// Reached comes once for each fence, in order for each queue. End is when the device got there.
	// If Start is 0, the work began when it was queued or at the End of the fence before, whichever
	// is later. A device that is lost reaches no more fences.
	Reached
)

// Cause is why something happened. The values are those of the pager's enum um_cause.
type Cause uint8

// The causes.
const (
	NoCause     Cause = iota
	Launch            // a kernel needs the data
	Fault             // the host touched it
	Rolling           // behind a writer, or ahead of a reader
	Call              // Hold, Copy, ReadFull, Write or Discard
	Held              // a kernel shares a block with a hold
	Prefetch          // Prefetch
	Evicted           // a fetch, because the chunk is leaving its device
	Limit             // the device has no room
	HostLimit         // the host has no room
	Advice            // Prefer(Host)
	Thrashing         // the chunk bounces between host and device
	OtherDevice       // another device needs the chunk
	Fixed             // the allocation is OnHost, or OnDevice elsewhere
	Concurrent        // a Concurrent argument
	Reads
	Writes
)

// The first queues of each device. Streams follow.
const (
	UploadQueue = iota
	FetchQueue
)

// An Event is the pager's struct um_event. Times are nanoseconds of CLOCK_MONOTONIC.
type Event struct {
	Start, End int64
	Seq        uint64
	Offset     int64 // in the allocation
	Bytes      int64
	Allocation int64  // its serial number; 0 for a chunk that small allocations share
	Thread     uint32 // of an event of the host
	Queue      uint32 // counts from 0 on each device
	Device     uint8
	Kind       Kind
	Cause      Cause
	_          [5]byte
	Name       [56]byte // the allocation's, if it has one; padded with NULs, and a kernel's may be cut short
}

// A Source is a Runtime's events.
type Source interface {
	// Drain moves the oldest events to buffer, and returns how many. It also returns how many events
	// were dropped since the last call because nobody drained them. Only one goroutine calls it.
	Drain(buffer []Event) (n int, dropped int64)
}
