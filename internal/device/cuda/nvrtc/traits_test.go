package nvrtc

import (
	"slices"
	"testing"
)

// These kernels keep only the instructions by which nvcc's output for each case differs.
const gridsPTX = `
.func barrier(.param .b64 counter) { trap; atom.add.release.gpu.u32 %r1,[%rd1],%r2; }
.visible .entry syncs() { mov.u32 %r1, %envreg2; trap; atom.add.release.gpu.u32 %r1,[%rd1],%r2; }
.visible .entry syncs_in_a_call() { mov.u32 %r1, %envreg2; call.uni barrier, (param0); }
.visible .entry syncs_any_group() { call.uni barrier, (param0); }
.visible .entry syncs_if_valid() { mov.u32 %r1, %envreg2; atom.add.release.gpu.u32 %r1,[%rd1],%r2; }
.visible .entry asks_if_valid() { mov.u32 %r1, %envreg2; trap; }
.visible .entry asks_for_its_rank() { mov.u32 %r1, %ctaid.x; // %envreg2
	trap; atom.global.add.u32 %r1,[%rd1],1; }
`

func TestOnlyAnUnguardedBarrierSynchronisesTheGrid(t *testing.T) {
	if got, want := GridSyncers([]byte(gridsPTX)), []string{"syncs", "syncs_in_a_call"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
