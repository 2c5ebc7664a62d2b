//go:build linux && amd64 && cgo

package engine_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/testkit/must"
)

func FuzzDeviceNames(f *testing.F) {
	for _, list := range []string{"cpu", " sim , sim,cpu\r\n", "sim,", "cuda:-1", "cuda:65536", "CPU", "sim#2"} {
		f.Add(list)
	}
	elsewhere := regexp.MustCompile(`^(cuda(:\d+)?|wasm32)$`)
	f.Fuzz(func(t *testing.T, list string) {
		if strings.TrimSpace(list) == "" || strings.Contains(list, "\x00") {
			t.Skip("an empty list means the default, and no variable can hold a NUL")
		}
		names := strings.Split(list, ",")
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
		t.Setenv("UNIMEM_DEVICES", list)
		devices, err := engine.OpenDevices(nil)
		switch {
		case slices.ContainsFunc(names, elsewhere.MatchString): // the machine decides
		case len(names) > 16:
			must.Fail(t, err, nil, "a Runtime can have 16")
		case slices.ContainsFunc(names, func(name string) bool { return name != "cpu" && name != "sim" }):
			must.Fail(t, err, unimem.ErrNoDevice, "in $UNIMEM_DEVICES")
		default:
			must.Succeed(t, err)
			must.Equal(t, "devices", len(devices), len(names))
			for i, d := range devices {
				must.Equal(t, "the kind", d.Info().Kind, names[i])
				must.Equal(t, "the first with its name", slices.IndexFunc(devices, func(o heap.Device) bool { return o.Name == d.Name }), i)
			}
		}
	})
}
