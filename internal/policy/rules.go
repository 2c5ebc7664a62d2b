package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rules switches each of the pager's guesses and shortcuts on or off, so that what it earns can be measured.
type Rules struct {
	// Streaks follows sequential readers and writers. The next six rules act only on a streak.
	Streaks bool
	// WriteRuns and ReadRuns open several blocks with one fault.
	WriteRuns, ReadRuns bool
	// FetchAhead fetches blocks beyond those that a fault opens.
	FetchAhead bool
	// UploadBehind uploads the blocks that a writer has left, without waiting for a launch.
	UploadBehind bool
	// Taper shortens a writer's runs towards the end of its share.
	Taper bool
	// LookBack leaves one more block open behind a writer that has returned to the block that it had just left.
	LookBack bool

	// ScatteredWrites opens and uploads single pages of an allocation that is written here and there.
	ScatteredWrites bool
	// LoneReads fetches only a few pages of a block of which the host reads little.
	LoneReads bool
	// Rewrites opens a small result for writing at its first read, if the host usually writes it next.
	Rewrites bool
	// OpenInputs leaves a small input writable, if the host usually writes it between launches, and uploads a snapshot.
	OpenInputs bool
	// PushResults fetches a small result right behind its kernel, if the host usually reads it. It needs FetchBehindWriter.
	PushResults bool

	// FirstTouch fetches only a few pages for a lone read of a chunk that is not pinned yet, and leaves it unpinned.
	FirstTouch bool

	// Sweep uploads the rest of an allocation when the host begins to write another.
	Sweep bool

	// BackOff stops the early uploads of a block that keeps being written again.
	BackOff bool
	// OpenDirty lets a fault on a dirty block open it for writing, and its dirty neighbours with it.
	OpenDirty bool
	// FetchBehindWriter queues a fault's fetch on the stream of the kernel that writes the block.
	FetchBehindWriter bool
	// Gather uploads the dirty pages of many blocks as one piece of work.
	Gather bool
	// DeferFences leaves out a launch's fence if the next launch uses the same bytes, where fences are costly.
	DeferFences bool
}

func (r *Rules) byName() map[string]*bool {
	return map[string]*bool{
		"streaks":             &r.Streaks,
		"write-runs":          &r.WriteRuns,
		"read-runs":           &r.ReadRuns,
		"fetch-ahead":         &r.FetchAhead,
		"upload-behind":       &r.UploadBehind,
		"taper":               &r.Taper,
		"look-back":           &r.LookBack,
		"scattered-writes":    &r.ScatteredWrites,
		"lone-reads":          &r.LoneReads,
		"rewrites":            &r.Rewrites,
		"open-inputs":         &r.OpenInputs,
		"push-results":        &r.PushResults,
		"first-touch":         &r.FirstTouch,
		"sweep":               &r.Sweep,
		"back-off":            &r.BackOff,
		"open-dirty":          &r.OpenDirty,
		"fetch-behind-writer": &r.FetchBehindWriter,
		"gather":              &r.Gather,
		"defer-fences":        &r.DeferFences,
	}
}

func allRules() Rules {
	var rules Rules
	for _, on := range rules.byName() {
		*on = true
	}
	return rules
}

// RuleNames returns the names that [Rules.Without] knows, sorted.
func RuleNames() []string { return slices.Sorted(maps.Keys(new(Rules).byName())) }

// Without switches off the rules in a list of names that commas separate, such as the value of $UNIMEM_PREDICT_OFF.
func (r Rules) Without(list string) (Rules, error) {
	switches := r.byName()
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		on, known := switches[name]
		if !known {
			return Rules{}, fmt.Errorf("there is no rule %q; the rules are %s", name, strings.Join(RuleNames(), ", "))
		}
		*on = false
	}
	return r, nil
}
