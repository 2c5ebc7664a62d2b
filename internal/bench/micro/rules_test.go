package micro

import (
	"slices"
	"testing"

	"github.com/unimem/unimem/internal/policy"
)

func TestEveryRuleHasAProgram(t *testing.T) {
	var tried []string
	for _, r := range rulePrograms {
		tried = append(tried, r.rule)
	}
	if slices.Sort(tried); !slices.Equal(tried, policy.RuleNames()) {
		t.Errorf("the programs are for %v, and the rules are %v", tried, policy.RuleNames())
	}
}
