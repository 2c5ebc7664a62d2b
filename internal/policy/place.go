package policy

import "github.com/unimem/unimem/internal/trace"

// Placement decides, for each chunk that some work is about to use, how the work's device will reach that chunk.
// The heap gathers [Facts] about the chunk, [Place] turns them into a [Decision], and the heap carries that out.
//
// A chunk is the unit in which device memory is handed out. Its home is the one device that has memory for it.

// A Mapping is how a device reaches a chunk.
type Mapping uint8

const (
	// Unchanged leaves the chunk as it is. If the device has no mapping of the chunk, it gets none.
	Unchanged Mapping = iota
	// Resident makes the device the chunk's home.
	Resident
	// Peer has the device use the memory of the chunk's home, which is another device.
	Peer
	// InPlace has the device use the host's memory.
	InPlace
	// Concurrent is InPlace, and also takes the chunk off its home, so that the host's copy is the only one.
	Concurrent
)

// A Purpose says why a device is to have some memory, and thus what may be moved for it.
type Purpose uint8

const (
	// ToUse is for a launch. It takes the free room, displaces what has fallen out of use, and maps the rest in place.
	ToUse Purpose = iota
	// ToPrefetch displaces anything, and does without what still does not fit.
	ToPrefetch
	// ToPrepare takes only the free room, and does without the rest.
	ToPrepare
	// AsPlaced moves nothing, and uses only what the device has already. It never comes to [Place].
	AsPlaced
	// ToFix gives a new OnDevice allocation its memory. It displaces anything, and fails if that is not enough.
	ToFix
)

// A Requirement is what the work demands of a chunk's mapping, whatever the other rules would choose.
type Requirement uint8

const (
	// AnyMapping leaves the choice to the rules for speed.
	AnyMapping Requirement = iota
	// MustBeInPlace is for migrating memory that the host is using under a hold. On a device, each launch would have to
	// upload it and merge its results, and the pager refuses to do that for much memory.
	MustBeInPlace
	// MustHaveNoHome is for a Concurrent argument, which the host and the kernel use at the same time.
	MustHaveNoHome
)

// Facts describe one chunk, and the work that is about to use it.
type Facts struct {
	Device      Location // where the work will run
	Purpose     Purpose
	Requirement Requirement

	// KernelAwaitsHost is set while a kernel of this Runtime may be waiting for the host. Taking a chunk off its
	// home could then wait for that kernel for ever.
	KernelAwaitsHost bool
	// UnpinningBlocked is set while a kernel of any Runtime with the same driver may be waiting for the host, and
	// thus whenever KernelAwaitsHost is. Ending a mapping in place could then wait for that kernel for ever.
	UnpinningBlocked bool

	Fixed     Location // where OnHost or OnDevice has put the allocation, or Nowhere if it migrates
	Preferred Location // by the program's advice
	Cached    bool     // the host has no room for the chunk, which cannot leave its home

	Home             Location // Nowhere if no device has memory for the chunk
	HomeIsPeer       bool     // the home is another device, whose memory Device is able to map
	HomeIsLost       bool     // the home has failed; this matters only if HomeIsPeer is set
	HomeTakesAddress bool     // the home is Device, or has the same driver, which maps an address only once

	InPlaceHere      bool // Device uses the chunk in place
	InPlaceElsewhere bool // another device does
	WasConcurrent    bool // the chunk has been in a Concurrent argument since it last had a home
	Thrashing        bool // see [Thrash]
	EarnedMove       bool // see [Visits]
}

// A Decision says how the device is to reach a chunk. Two things are too costly to find out beforehand: whether
// other work is using the chunk, and whether room can be made for it. So a Decision may have the caller ask these
// questions, in the order of the fields. The first that is answered with yes settles the mapping.
type Decision struct {
	// PeerIfBusy chooses Peer if taking the chunk off its home would wait for unrelated work.
	PeerIfBusy bool
	// ResidentIfRoom chooses Resident if the device has room for the chunk, or can make some.
	ResidentIfRoom bool

	// Otherwise the work fails if there is a Refusal, and uses Mapping if there is none.
	Refusal Refusal
	Mapping Mapping
	Cause   trace.Cause // why the chunk is in place, for the trace
}

// A Refusal says why a device cannot reach a chunk that must keep its home.
type Refusal uint8

const (
	// NotRefused is the usual case.
	NotRefused Refusal = iota
	// NoRoom means that a new allocation does not fit on its device.
	NoRoom
	// HomeOutOfReach means that the device can use the chunk neither as a peer nor in place.
	HomeOutOfReach
	// NeedsHost means that the host must first be given room for a cached chunk.
	NeedsHost
)

// Place decides how a device is to reach a chunk.
func Place(f *Facts) Decision {
	switch {
	case f.Cached:
		return placeCached(f)
	case f.Requirement == MustHaveNoHome:
		return Decision{Mapping: Concurrent, Cause: trace.Concurrent}
	case f.Requirement == MustBeInPlace:
		return Decision{Mapping: InPlace, Cause: trace.Held}
	case f.Fixed != Nowhere:
		return placeFixed(f)
	}
	return placeMigrating(f)
}

func (f *Facts) canUseAsPeer() bool { return f.HomeIsPeer && !f.HomeIsLost }

// placeMigrating is for memory that may be anywhere. The first rule that applies decides.
func placeMigrating(f *Facts) Decision {
	resident := f.Home == f.Device
	mapped := f.Home != Nowhere || f.InPlaceHere || f.InPlaceElsewhere
	sharedInPlace := f.WasConcurrent || f.InPlaceElsewhere
	// A device that uses a chunk only now and then does not take it from the others.
	occasional := f.Purpose == ToUse && f.Preferred != f.Device && !f.EarnedMove

	switch {
	// Beside a kernel that waits for the host, whatever works already is kept.
	case f.KernelAwaitsHost && resident, f.UnpinningBlocked && f.InPlaceHere:
		return Decision{Mapping: Unchanged}
	case f.KernelAwaitsHost && f.canUseAsPeer():
		return Decision{Mapping: Peer}

	// Preparing is a guess, so it undoes no earlier decision.
	case f.Purpose == ToPrepare && f.canUseAsPeer():
		return Decision{Mapping: Peer}
	case f.Purpose == ToPrepare && (mapped || f.WasConcurrent || f.Preferred == Host):
		return Decision{Mapping: Unchanged}

	// These two take even a resident chunk off the device.
	case f.Preferred == Host:
		return Decision{Mapping: InPlace, Cause: trace.Advice}
	case f.Thrashing:
		return Decision{Mapping: InPlace, Cause: trace.Thrashing}
	case resident:
		return Decision{Mapping: Unchanged}

	// The chunk stays where other devices use it.
	case sharedInPlace && (occasional || f.KernelAwaitsHost), f.InPlaceElsewhere && f.UnpinningBlocked:
		return Decision{Mapping: InPlace, Cause: trace.OtherDevice}
	case f.Purpose == ToUse && f.canUseAsPeer() && (occasional || f.Preferred == f.Home):
		return Decision{Mapping: Peer}

	// The chunk moves if there is room. Only a launch needs some other mapping if there is none.
	case f.Purpose != ToUse:
		return Decision{ResidentIfRoom: true, Mapping: Unchanged}
	case f.canUseAsPeer():
		return Decision{PeerIfBusy: f.Preferred != f.Device, ResidentIfRoom: true, Mapping: Peer}
	}
	return Decision{ResidentIfRoom: true, Mapping: InPlace, Cause: trace.Limit}
}

// placeFixed is for memory whose location was chosen when it was made.
func placeFixed(f *Facts) Decision {
	if f.Home == f.Device {
		return Decision{Mapping: Unchanged}
	}
	d := Decision{ResidentIfRoom: f.Fixed == f.Device}
	// A prefetch of OnHost memory maps it, so that the launch will not have to.
	needsMapping := f.Purpose == ToUse || (f.Purpose == ToPrefetch && f.Fixed == Host)
	switch {
	case f.Purpose == ToFix:
		d.Refusal = NoRoom
	case f.canUseAsPeer():
		d.Mapping = Peer
	case !needsMapping:
		d.Mapping = Unchanged
	case f.HomeTakesAddress:
		// The driver cannot map the host's memory at an address where it has the home's.
		d.Refusal = HomeOutOfReach
	default:
		d.Mapping = InPlace
		d.Cause = trace.Fixed
	}
	return d
}

// placeCached is for a chunk of which the host has only some blocks. Advice, thrashing and holds cannot move it.
func placeCached(f *Facts) Decision {
	switch {
	case f.Requirement == MustHaveNoHome:
		return Decision{Refusal: NeedsHost}
	case f.Home == f.Device:
		return Decision{Mapping: Unchanged}
	case f.canUseAsPeer():
		return Decision{Mapping: Peer}
	case f.Purpose != ToUse:
		return Decision{Mapping: Unchanged}
	case f.Fixed != Nowhere && f.HomeTakesAddress:
		return Decision{Refusal: HomeOutOfReach}
	}
	return Decision{Refusal: NeedsHost}
}
