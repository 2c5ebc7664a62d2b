//go:build !faulty

package main

func twice(x int) int { return 2 * x }
