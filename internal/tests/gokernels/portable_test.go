//go:build !(linux && amd64 && cgo)

package gokernels

var devices = []string{"go"}
