//go:build !(linux && amd64 && cgo)

package portable

import (
	"errors"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/shmem"
	_ "github.com/unimem/unimem/wasm"
)

var devices = []string{"go"}

const needs = "Linux on x86-64, and a build with cgo"

func TestGoIsTheDefault(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "")
	rt, err := unimem.Open(unimem.Options{})
	must.Succeed(t, err)
	must.Equal(t, "the device", rt.Devices()[0].String(), "go")
	must.Fail(t, errorOf(rt.Compile("")), unimem.ErrNoCompiler, needs)
	must.Succeed(t, rt.Close())
}

func TestWhatTheBuildLacksSaysWhy(t *testing.T) {
	for _, name := range []string{"cuda", "cuda:1", "cpu", "sim", "wasm32"} {
		must.Fail(t, errorOf(unimem.Open(unimem.Options{Devices: []string{name}})), unimem.ErrNoDevice, name, needs)
	}
	must.Fail(t, errorOf(unimem.Build("", []string{"sm_90"})), unimem.ErrNoCompiler, needs)
	must.Fail(t, shmem.Run(shmem.Options{}, func(*shmem.PE) error { return nil }), errors.ErrUnsupported, needs)
}
