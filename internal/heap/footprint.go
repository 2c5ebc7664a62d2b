package heap

import (
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// A Footprint is all the memory that a piece of work may touch. The work's arguments name some of it. The rest is
// implied: the work may get there through stored pointers. The heap never changes a Footprint or what it refers to.
type Footprint struct {
	// Named are the bytes that the arguments name. Each access must lie in one live allocation, and its mode must not
	// have InPlace.
	Named []mem.Access
	// Recorded is nil, or the allocations that Named must still lie in. The caller checks that under its claim.
	Recorded *Identities
	// Zones implies every allocation in these zones, to be read and written.
	Zones ZoneSet
	// OnlyReadsZones says that the work writes no more of those than it names.
	OnlyReadsZones bool
	// Listed implies these allocations, as far as they are still live. They are in order and do not overlap.
	// A footprint has Zones or Listed, but not both.
	Listed []mem.Access
	// ListID names the contents of Listed, so that work with the same list again need not look at it. It may be 0.
	ListID uint64
	// Reachable leaves out the implied memory that is fixed where the device cannot reach it, instead of failing.
	Reachable bool
	// Relocatable says that the work follows no stored pointer, and takes the address of each named access from
	// [Claim.Shift]. Such work can read a replica.
	Relocatable bool
}

// Implies reports whether the work may touch memory that it does not name.
func (f *Footprint) Implies() bool { return f.Zones != 0 || len(f.Listed) > 0 }

func (f *Footprint) modeOfZones() mem.Mode {
	if f.OnlyReadsZones {
		return mem.Reads
	}
	return mem.ReadsAndWrites
}

// FoldListed mends a footprint that has both Zones and Listed, by having the zones take in what is listed.
func (h *Heap) FoldListed(f *Footprint) {
	if f.Zones == 0 {
		return
	}
	for _, access := range f.Listed {
		f.OnlyReadsZones = f.OnlyReadsZones && access.Mode&mem.Writes == 0
		if !f.Zones.Has(h.ZoneAt(access.Addr)) {
			f.Zones = AllZones
		}
	}
	f.Listed = nil
}

// A ZoneSet has a bit for each Zone.
type ZoneSet uint32

// The windows of all devices, and all of a Heap's memory.
const (
	AllWindows = AllZones &^ (1 << NoWindow)
	AllZones   = ZoneSet(1<<zoneCount - 1)
)

const zoneCount = 1 + mem.MaxDevices

// Set returns the set of this one zone.
func (z Zone) Set() ZoneSet { return 1 << z }

// Has reports whether the zone is in the set.
func (s ZoneSet) Has(z Zone) bool { return s&z.Set() != 0 }

// A Request asks for a footprint to be made usable by a device.
type Request struct {
	*Footprint
	Device  int
	Purpose policy.Purpose
	Threads int64 // of a launch, which thrash handling takes as a hint of how much the kernel reads
	// Hurried is for work that the pager has refused for some time, because other calls keep holding its memory.
	// Whatever those calls are busy with is then used in place.
	Hurried bool
	// Checked says that a device's checker sees each write of the work. The heap does not look at it.
	Checked bool
	// ByHost is for work that the host does itself. It may have no room for the cached parts of the named accesses, and
	// touches those as any program does. The claim then keeps conflicting work off them.
	ByHost bool
}
