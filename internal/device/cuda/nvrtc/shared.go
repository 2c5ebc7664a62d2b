package nvrtc

import (
	"regexp"
	"strconv"
)

// ptxShared matches a __shared__ variable that is not extern. It captures the bits of an element, the name, and the count.
var ptxShared = regexp.MustCompile(`(?m)^\s*(?:\.visible |\.weak )?\.shared \.align \d+ \.[a-z]+(\d+) ([\w$]+)(?:\[(\d+)\])?;`)

// sharedSizes returns the size of each such variable, by its symbol.
func sharedSizes(ptx []byte) map[string]int {
	sizes := map[string]int{}
	for _, match := range ptxShared.FindAllSubmatch(ptx, -1) {
		bits, _ := strconv.Atoi(string(match[1]))
		count, _ := strconv.Atoi(string(match[3]))
		sizes[string(match[2])] = bits / 8 * max(count, 1)
	}
	return sizes
}
