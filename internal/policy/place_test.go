package policy

import (
	"testing"

	"github.com/unimem/unimem/internal/trace"
)

// In these tests the work runs on the device here.
const (
	here  = FirstDevice
	other = FirstDevice + 1
)

var (
	unchanged         = Decision{Mapping: Unchanged}
	asPeer            = Decision{Mapping: Peer}
	residentOrInPlace = Decision{ResidentIfRoom: true, Mapping: InPlace, Cause: trace.Limit}
	residentOrNothing = Decision{ResidentIfRoom: true, Mapping: Unchanged}
)

func inPlaceFor(cause trace.Cause) Decision { return Decision{Mapping: InPlace, Cause: cause} }

type placementCase struct {
	rule  string
	facts Facts
	want  Decision
}

func checkPlacement(t *testing.T, cases []placementCase) {
	t.Helper()
	for _, c := range cases {
		f := c.facts
		f.Device = here
		f.HomeTakesAddress = f.HomeTakesAddress || f.Home == here
		f.UnpinningBlocked = f.UnpinningBlocked || f.KernelAwaitsHost
		if got := Place(&f); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.rule, got, c.want)
		}
	}
}

func TestPlaceMeetsRequirementsFirst(t *testing.T) {
	concurrent := Decision{Mapping: Concurrent, Cause: trace.Concurrent}
	checkPlacement(t, []placementCase{
		{"a Concurrent argument leaves its preferred home", Facts{Requirement: MustHaveNoHome, Home: here, Preferred: here}, concurrent},
		{"it does so beside a waiting kernel too", Facts{Requirement: MustHaveNoHome, Home: here, KernelAwaitsHost: true}, concurrent},
		{"held memory leaves its preferred home", Facts{Requirement: MustBeInPlace, Home: here, Preferred: here}, inPlaceFor(trace.Held)},
	})
}

func TestPlaceForOneDevice(t *testing.T) {
	checkPlacement(t, []placementCase{
		{"a launch takes a new chunk if there is room", Facts{}, residentOrInPlace},
		{"it tries again for a chunk that had no room", Facts{InPlaceHere: true}, residentOrInPlace},
		{"a resident chunk stays", Facts{Home: here}, unchanged},
		{"advice takes a chunk off its home", Facts{Home: here, Preferred: Host}, inPlaceFor(trace.Advice)},
		{"thrashing does too", Facts{Home: here, Thrashing: true}, inPlaceFor(trace.Thrashing)},
		{"advice is the cause where both apply", Facts{Preferred: Host, Thrashing: true}, inPlaceFor(trace.Advice)},
		{"a former Concurrent argument stays in place", Facts{WasConcurrent: true, InPlaceHere: true}, inPlaceFor(trace.OtherDevice)},
		{"it moves after enough ordinary launches", Facts{WasConcurrent: true, InPlaceHere: true, EarnedMove: true}, residentOrInPlace},
		{"a prefetch does without what does not fit", Facts{Purpose: ToPrefetch}, residentOrNothing},
		{"a prefetch follows advice", Facts{Purpose: ToPrefetch, Preferred: Host}, inPlaceFor(trace.Advice)},
	})
}

func TestPlaceForPreparing(t *testing.T) {
	checkPlacement(t, []placementCase{
		{"a new chunk takes free room", Facts{Purpose: ToPrepare}, residentOrNothing},
		{"a peer's chunk is mapped", Facts{Purpose: ToPrepare, Home: other, HomeIsPeer: true, Preferred: here}, asPeer},
		{"another device's chunk stays", Facts{Purpose: ToPrepare, Home: other}, unchanged},
		{"a chunk in place here stays", Facts{Purpose: ToPrepare, InPlaceHere: true}, unchanged},
		{"a chunk in place elsewhere stays", Facts{Purpose: ToPrepare, InPlaceElsewhere: true}, unchanged},
		{"a former Concurrent argument stays", Facts{Purpose: ToPrepare, WasConcurrent: true}, unchanged},
		{"a chunk that prefers the host is not mapped", Facts{Purpose: ToPrepare, Preferred: Host}, unchanged},
	})
}

func TestPlaceAmongSeveralDevices(t *testing.T) {
	checkPlacement(t, []placementCase{
		{"an occasional user maps a peer's chunk", Facts{Home: other, HomeIsPeer: true}, asPeer},
		{
			"a regular user takes it, unless it is busy", Facts{Home: other, HomeIsPeer: true, EarnedMove: true},
			Decision{PeerIfBusy: true, ResidentIfRoom: true, Mapping: Peer},
		},
		{
			"the preferred device takes it at once, even if it is busy", Facts{Home: other, HomeIsPeer: true, Preferred: here},
			Decision{ResidentIfRoom: true, Mapping: Peer},
		},
		{"no launch takes it from its preferred home", Facts{Home: other, HomeIsPeer: true, Preferred: other, EarnedMove: true}, asPeer},
		{"a prefetch does", Facts{Purpose: ToPrefetch, Home: other, HomeIsPeer: true, Preferred: other}, residentOrNothing},
		{"without peer access the chunk moves", Facts{Home: other, Preferred: other}, residentOrInPlace},
		{"a lost peer is not mapped", Facts{Home: other, HomeIsPeer: true, HomeIsLost: true}, residentOrInPlace},
		{"an occasional user joins those who use it in place", Facts{InPlaceElsewhere: true}, inPlaceFor(trace.OtherDevice)},
		{"a regular user takes it from them", Facts{InPlaceElsewhere: true, EarnedMove: true}, residentOrInPlace},
		{"so does the preferred device", Facts{InPlaceElsewhere: true, Preferred: here}, residentOrInPlace},
		{"and a prefetch", Facts{Purpose: ToPrefetch, InPlaceElsewhere: true}, residentOrNothing},
	})
}

func TestPlaceBesideAKernelThatWaitsForTheHost(t *testing.T) {
	checkPlacement(t, []placementCase{
		{"a resident chunk stays, against advice", Facts{KernelAwaitsHost: true, Home: here, Preferred: Host}, unchanged},
		{"a chunk in place stays, against advice", Facts{KernelAwaitsHost: true, InPlaceHere: true, Preferred: here}, unchanged},
		{"a peer keeps its chunk", Facts{KernelAwaitsHost: true, Home: other, HomeIsPeer: true, Preferred: here}, asPeer},
		{"others keep it in place", Facts{KernelAwaitsHost: true, InPlaceElsewhere: true, Preferred: here}, inPlaceFor(trace.OtherDevice)},
		{"a former Concurrent argument may be the kernel's", Facts{KernelAwaitsHost: true, WasConcurrent: true, Preferred: here}, inPlaceFor(trace.OtherDevice)},
		{"a new chunk still takes free room", Facts{KernelAwaitsHost: true}, residentOrInPlace},
	})
}

func TestPlaceBesideSuchAKernelOfAnotherRuntimeOnlyAvoidsUnpinning(t *testing.T) {
	checkPlacement(t, []placementCase{
		{"a chunk in place stays", Facts{UnpinningBlocked: true, InPlaceHere: true, Preferred: here}, unchanged},
		{"others keep it in place", Facts{UnpinningBlocked: true, InPlaceElsewhere: true, Preferred: here}, inPlaceFor(trace.OtherDevice)},
		{"a resident chunk follows advice", Facts{UnpinningBlocked: true, Home: here, Preferred: Host}, inPlaceFor(trace.Advice)},
		{"a prefetch takes a peer's chunk", Facts{UnpinningBlocked: true, Purpose: ToPrefetch, Home: other, HomeIsPeer: true}, residentOrNothing},
		{"a chunk that no device has pinned moves", Facts{UnpinningBlocked: true, WasConcurrent: true, Preferred: here}, residentOrInPlace},
	})
}

func TestPlaceForFixedMemory(t *testing.T) {
	checkPlacement(t, []placementCase{
		{"a new allocation must fit", Facts{Purpose: ToFix, Fixed: here}, Decision{ResidentIfRoom: true, Refusal: NoRoom}},
		{"it stays, whatever the advice", Facts{Fixed: here, Home: here, Preferred: Host, Thrashing: true}, unchanged},
		{"a peer maps it", Facts{Fixed: other, Home: other, HomeIsPeer: true, Preferred: here, EarnedMove: true}, asPeer},
		{"an unrelated device uses the host's copy", Facts{Fixed: other, Home: other}, inPlaceFor(trace.Fixed)},
		{"its prefetch does nothing", Facts{Purpose: ToPrefetch, Fixed: other, Home: other}, unchanged},
		{"a device with the same driver needs peer access", Facts{Fixed: other, Home: other, HomeTakesAddress: true}, Decision{Refusal: HomeOutOfReach}},
		{
			"and a home that is not lost", Facts{Fixed: other, Home: other, HomeTakesAddress: true, HomeIsPeer: true, HomeIsLost: true},
			Decision{Refusal: HomeOutOfReach},
		},
		{"OnHost memory is used in place", Facts{Fixed: Host, Preferred: here}, inPlaceFor(trace.Fixed)},
		{"a prefetch maps it", Facts{Purpose: ToPrefetch, Fixed: Host}, inPlaceFor(trace.Fixed)},
		{"preparing does not", Facts{Purpose: ToPrepare, Fixed: Host}, unchanged},
	})
}

func TestPlacementOfCachedChunks(t *testing.T) {
	needsHost := Decision{Refusal: NeedsHost}
	checkPlacement(t, []placementCase{
		{"advice and thrashing do not move it", Facts{Cached: true, Home: here, Preferred: Host, Thrashing: true}, unchanged},
		{"nor does a hold", Facts{Cached: true, Home: here, Requirement: MustBeInPlace}, unchanged},
		{"a Concurrent argument needs the host", Facts{Cached: true, Home: here, Requirement: MustHaveNoHome}, needsHost},
		{"a peer never takes it", Facts{Cached: true, Home: other, HomeIsPeer: true, EarnedMove: true}, asPeer},
		{"another device needs the host", Facts{Cached: true, Home: other}, needsHost},
		{"but not for a prefetch", Facts{Cached: true, Home: other, Purpose: ToPrefetch}, unchanged},
		{"the host is no help with one driver's OnDevice memory", Facts{Cached: true, Home: other, Fixed: other, HomeTakesAddress: true}, Decision{Refusal: HomeOutOfReach}},
	})
}
