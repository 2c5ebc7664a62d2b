package random

import (
	"testing"

	. "github.com/unimem/unimem/internal/testkit"
)

// These take the cuda device through a driver that needs no GPU. Package process has more.
func TestOnStandInDriver(t *testing.T) {
	RerunOnStandIn(t, StandInEnvironment(t),
		"TestLaunchesThatImplyEverything",
		"TestModelOfBatches",
		"TestModelUnderHostLimits",
		"TestReachesOfManyRowsIsOrderedToTheByte",
	)
}
