package api

import (
	"context"
	"testing"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestWaitRefusesANilContext(t *testing.T) {
	var none context.Context
	must.Fail(t, NewRig(t, unimem.Options{Devices: []string{"sim"}}).NewStream().Wait(none), nil, "the Context is nil")
}
