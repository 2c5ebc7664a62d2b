//go:build linux && amd64 && cgo

package wasm

import (
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/wasm32"
)

func init() { device.Register("wasm32", wasm32.Open) }
