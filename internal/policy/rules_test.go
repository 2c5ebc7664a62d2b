package policy

import (
	"reflect"
	"strings"
	"testing"
)

func TestEachRuleIsSwitchedOffByItsNameAlone(t *testing.T) {
	names := RuleNames()
	if fields := reflect.TypeFor[Rules]().NumField(); len(names) != fields {
		t.Fatalf("%d rules have names, of %d", len(names), fields)
	}
	for _, name := range names {
		rules, err := Rolling.Rules.Without(name)
		if err != nil {
			t.Fatal(err)
		}
		for field, on := range reflect.ValueOf(rules).Fields() {
			named := strings.EqualFold(field.Name, strings.ReplaceAll(name, "-", ""))
			if on.Bool() == named {
				t.Errorf("without %s, %s is %t", name, field.Name, on.Bool())
			}
		}
	}
}

func TestListsOfRules(t *testing.T) {
	for list, want := range map[string]Rules{
		"":                {Sweep: true, Taper: true},
		"taper":           {Sweep: true},
		" sweep , taper,": {},
		"gather":          {Sweep: true, Taper: true},
	} {
		got, err := Rules{Sweep: true, Taper: true}.Without(list)
		if err != nil || got != want {
			t.Errorf("without %q: %+v and %v, want %+v", list, got, err, want)
		}
	}
	_, err := Rolling.Rules.Without("sweep,tapir")
	if err == nil || !strings.Contains(err.Error(), `no rule "tapir"; the rules are back-off, `) {
		t.Errorf("an unknown rule gives %v", err)
	}
}
