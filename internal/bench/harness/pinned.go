package harness

import "github.com/unimem/unimem/internal/device/cuda"

// A Pinning is a way to get pinned memory for a baseline. Which is the faster depends on the machine and on the work,
// so a case tries each of [Pinnings].
type Pinning string

// The ways to pin.
const (
	HostAlloc       Pinning = "cuMemHostAlloc"
	PinnedHugePages Pinning = "huge pages" // with cuMemHostRegister, which is unimem's own way
)

// Pinnings lists all ways.
var Pinnings = []Pinning{HostAlloc, PinnedHugePages}

// Name names a variant that uses such memory.
func (p Pinning) Name(variant string) string { return variant + ", " + string(p) }

// Pinned returns memory that lasts until the case ends. The GPU is closed then.
func (t *Trial) Pinned(gpu *cuda.Direct, p Pinning, bytes int) ([]byte, error) {
	if p == HostAlloc {
		return gpu.HostAlloc(bytes)
	}
	memory, err := t.HugePages(bytes)
	if err != nil {
		return nil, err
	}
	// Closing the GPU unpins, which has to come before the unmapping.
	t.AtEnd(gpu.Close)
	return memory, gpu.Pin(memory)
}
