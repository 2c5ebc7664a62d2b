//go:build linux && amd64 && cgo

package shmem

import (
	"testing"

	"github.com/unimem/unimem/internal/symmetric/cluster"
)

func TestAsManyPEsAsAMachineMayHave(t *testing.T) {
	rt := open(t, "cpu")
	must(run(Options{PEs: cluster.MaxLocalPEs, Runtime: rt}, func(r *rig) error {
		x := must1(Make[int32](r.PE, 1))
		must(Put(r.PE, x, []int32{int32(r.Rank())}, r.next()))
		if r.barrier(); int(x[0]) != r.previous() {
			t.Errorf("PE %d got %d", r.Rank(), x[0])
		}
		return nil
	}))
	wantError(Run(Options{PEs: 1 << 50, Runtime: rt}, func(*PE) error { return nil }), nil, "may host 1 to 128")
}
