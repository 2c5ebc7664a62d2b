package hidden

func min(a, b int) int { return a * b }

// Only the host uses this one.
func max(a, b int) int { return a + b }

func (outer) Of(x int) int { return -x }

func (outer) String() string { return "outer" }

type int32 = rune
