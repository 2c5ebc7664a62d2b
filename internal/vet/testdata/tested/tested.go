// Package tested has kernels in its tests alone.
package tested
