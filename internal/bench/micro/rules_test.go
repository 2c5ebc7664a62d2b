package micro

import (
	"slices"
	"testing"

	"github.com/unimem/unimem/internal/policy"
)

func TestEveryRuleHasATrial(t *testing.T) {
	var tried []string
	for _, trial := range ruleTrials {
		tried = append(tried, trial.rule)
	}
	if slices.Sort(tried); !slices.Equal(tried, policy.RuleNames()) {
		t.Errorf("the trials are of %v, and the rules are %v", tried, policy.RuleNames())
	}
}
