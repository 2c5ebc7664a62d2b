package image

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// A Target is what a program is built for.
type Target struct {
	Arch     int  // 90 for compute capability 9.0; 0 for CPU
	PTX      bool // compute_90, which the driver compiles, and not sm_90
	Specific bool // sm_90a, which may use what only that architecture has
	Checked  bool // for the checker; see [Checked]
}

// CPU is the target of the cpu and sim devices: Linux on any x86-64.
var CPU = Target{}

// Checked is the target of sim with its checker on.
var Checked = Target{Checked: true}

// IsGPU reports whether the target is neither [CPU] nor [Checked].
func (t Target) IsGPU() bool { return t.Arch != 0 }

var gpuTarget = regexp.MustCompile(`^(sm|compute)_([1-9][0-9]{1,2})(a?)$`)

// ParseTarget undoes [Target.String].
func ParseTarget(name string) (Target, error) {
	for _, t := range []Target{CPU, Checked} {
		if name == t.String() {
			return t, nil
		}
	}
	match := gpuTarget.FindStringSubmatch(name)
	if match == nil {
		return Target{}, fmt.Errorf("%q is no target; the forms are sm_90, sm_90a, compute_80 (PTX), cpu, which serves sim too, and checked, for sim's checker", name)
	}
	arch, err := strconv.Atoi(match[2])
	return Target{Arch: arch, PTX: match[1] == "compute", Specific: match[3] != ""}, err
}

func (t Target) String() string {
	switch t {
	case CPU:
		return "cpu"
	case Checked:
		return "checked"
	}
	family, suffix := "sm_", ""
	if t.PTX {
		family = "compute_"
	}
	if t.Specific {
		suffix = "a"
	}
	return family + strconv.Itoa(t.Arch) + suffix
}

// runsOn reports whether code for t runs on a GPU of that architecture. Machine code runs on later GPUs of the same
// major version, and PTX on all later ones.
func (t Target) runsOn(arch int) bool {
	switch {
	case !t.IsGPU():
		return false
	case t.Specific:
		return t.Arch == arch
	}
	return t.Arch <= arch && (t.PTX || t.Arch/10 == arch/10)
}

// byPreference sorts machine code before PTX. Within each, the newest and most specific architecture comes first.
func byPreference(a, b Target) int {
	return cmp.Or(cmp.Compare(count(a.PTX), count(b.PTX)), cmp.Compare(b.Arch, a.Arch), cmp.Compare(count(b.Specific), count(a.Specific)))
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
