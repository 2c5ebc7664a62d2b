// Package wasm adds the device "wasm32" to package unimem. It runs WebAssembly modules as sandboxed
// kernels on all cores, and their linear memory is the device's window, so nothing is copied.
//
//	import _ "github.com/unimem/unimem/wasm"
//
// Kernels in C include include/unimem_wasm.h, which says how to compile them.
//
// Each wasm32 device starts the program's executable again as its worker. Neither main nor the
// initialisers of the program's packages run there.
//
// The package compiles on every 64-bit system. The device needs Linux on x86-64 and cgo, and elsewhere Open says so.
package wasm

import _ "embed"

// go mod vendor copies a file in another folder only if it is embedded.
//
//go:embed include/unimem_wasm.h
var _ string
