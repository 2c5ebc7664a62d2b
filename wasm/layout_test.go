//go:build linux && amd64 && cgo

package wasm

import (
	"strings"
	"testing"

	"github.com/unimem/unimem"
)

func TestStructsAreMatchedByTheirFields(t *testing.T) {
	type floatNode struct {
		Next  unimem.Ptr32[floatNode]
		Value float32
	}
	r := newRig(t)
	walk, sum := r.kernel("walk"), r.words(1)
	for conflict, args := range map[string][]any{
		"argument 3: field Value is a float32 at offset 4 in Go": {sum, inWindow[unimem.Ptr32[node]](r, 1), inWindow[floatNode](r, 1)},
		"argument 2: field Value is a float32 at offset 4 in Go": {sum, inWindow[unimem.Ptr32[floatNode]](r, 1), nil},
	} {
		if err := r.Launch(walk, one, args...); err == nil || !strings.Contains(err.Error(), conflict) {
			t.Errorf("got %v, want %q", err, conflict)
		}
	}
}
