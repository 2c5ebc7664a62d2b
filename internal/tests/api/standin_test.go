package api

import (
	"testing"

	. "github.com/unimem/unimem/internal/testkit"
)

// These tests are quick, and take the cuda device through a driver that needs no GPU. Package process has more.
func TestOnStandInDriver(t *testing.T) {
	RerunOnStandIn(t, StandInEnvironment(t, gridsSource, resultsSource),
		"TestKernelSeesTheHostsAddress",
		"TestOutOnPartOfABlockKeepsTheRest",
		"TestLaunchReturnsAtOnceAndOnlyConflictsWait",
		"TestKernelsFollowStoredPointers",
		"TestCopyMovesOnlyWhatItMust",
		"TestSparedFencesDelayNobody",
		"TestTraceOfARoundTrip",
		"TestABatchRunsAtEachSubmit",
		"TestABatchIsRecordedAnew",
		"TestABatchOverlapsOnlyWhatIsIndependent",
		"TestABatchWithFreedMemoryRunsNothing",
		"TestABatchMovesWhatItsCallsWould",
		"TestABatchFollowsItsModules",
		"TestDoInABatch",
		"TestABatchBesideAKernelThatWaits",
		"TestABatchHoldsUpNoResultBehindAKernelThatWaits",
		"TestABatchReadsReplicas",
		"TestALongBatch",
		"TestADoThatCannotBeCaptured",
		"TestACooperativeGridRunsAtOnce",
		"TestAGridBarrierNeedsACooperativeLaunch",
		"TestCooperativeLaunchesInABatch",
		"TestABlockGetsAllOfAnH100sSharedMemory",
		"TestGlobal",
		"TestTime",
	)
}
