//go:build faulty

package main

func twice(x int) int { return len(make([]int, 2*x)) }
