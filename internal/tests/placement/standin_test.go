package placement

import (
	"testing"

	. "github.com/unimem/unimem/internal/testkit"
)

// These tests are quick, and take the cuda device through a driver that needs no GPU. Package process has more.
func TestOnStandInDriver(t *testing.T) {
	RerunOnStandIn(t, StandInEnvironment(t),
		"TestScatteredWritesUploadPages",
		"TestLoneReadsFetchPages",
		"TestAFirstTouchFetchesPagesAndBacksNoChunk",
		"TestAnInputThatKeepsChangingTakesNoFault",
		"TestEachKernelSeesTheInputOfItsLaunch",
		"TestNoSnapshotMissesAResultThatIsOnItsWay",
		"TestASnapshotDoesNotWaitBehindAnotherStreamsKernel",
		"TestRequestsInheritTheHabitsOfEarlierOnes",
		"TestAResultThatWasReadIsClosedAgain",
		"TestDoIsOrderedLikeALaunch",
		"TestAdvice",
		"TestDataBeyondTheHostLimitIsAnOrdinarySlice",
		"TestTransfersLeaveNoHostCopyOfOnDeviceMemory",
		"TestMakeTakesTheHostAndTheDevicesTogether",
		"TestAFrameOutlastsTheCopiesOfAHeldBlock",
		"TestDiscardZerosAndGivesMemoryBack",
		"TestEvictionTakesAnIdleChunkAndCopiesNothingUnwritten",
		"TestPeersCopyDirectly",
		"TestPrefetchMakesAReplica",
		"TestNothingIsUnpinnedBesideAnotherRuntimesKernelThatWaits",
		"TestAKernelThatWaitsDoesNotStartWhileAnotherRuntimeUnpins",
	)
}
