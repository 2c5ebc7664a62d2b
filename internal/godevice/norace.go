//go:build !race

package godevice

// These have nothing to do without the race detector. race.go describes them.

func hideOrder() {}
func showOrder() {}

type mark struct{}

func (*mark) release() {}
func (*mark) acquire() {}
