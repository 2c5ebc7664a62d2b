package hidden

func min(a, b int) int { return a * b } // want `^kernel least uses this min, .* Go's own min instead; give gpu.Register others.go too`

// Only the host uses this one.
func max(a, b int) int { return a + b }

func (outer) Of(x int) int { return -x } // want `^kernel Apply\[outer\] uses this Of, .* of an embedded field`

func (outer) String() string { return "outer" }
