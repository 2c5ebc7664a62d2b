//go:build linux && amd64 && cgo

package cublas

// LoadFor is Load on a machine with this driver and these GPUs.
func LoadFor(driver int, archs ...int) (*Library, error) { return load(tooOldFor13(driver, archs)) }
