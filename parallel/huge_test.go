//go:build linux

package parallel_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/sysmem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/parallel"
)

func TestMoreElementsThan32BitsCount(t *testing.T) {
	testmode.OnlyLong(t, "it takes many GiB")
	const n, needed = 1<<32 + 1001, 24 << 30
	r := newRig(t, "cuda", unimem.Options{})
	if free := min(r.st.Device().Info().Free, sysmem.Spare()); free < needed {
		testneed.Missing(t, "memory", fmt.Errorf("%d bytes are free", free))
	}
	s, err := unimem.Make[uint8](r.rt, n)
	must.Succeed(t, err)
	other, err := unimem.Make[uint8](r.rt, n)
	must.Succeed(t, err)
	results := func(values ...uint8) []uint8 { return values }
	valueOf := func(v uint8, err error) uint8 {
		must.Succeed(t, err)
		return v
	}

	must.Succeed(t, parallel.Fill(r.rt, s, 3))
	s[7], s[n-2], s[n-1] = 200, 0, 1
	const sum = (3*(n-3) + 201) % 256
	want(r, "Sum, Min and Max",
		results(valueOf(parallel.Sum(r.st, s)), valueOf(parallel.Min(r.st, s)), valueOf(parallel.Max(r.st, s))), results(sum, 0, 200))

	must.Succeed(t, parallel.Scan(r.rt, other, s))
	want(r, "the end of the scan", other[n-3:], results(sum-1, sum-1, sum))

	counts := share(r, make([]uint32, 4))
	must.Succeed(t, parallel.Histogram(r.rt, counts, s))
	want(r, "the counts", counts, []uint32{1, 1, 0, (n - 3) % (1 << 32)})

	kept, err := parallel.Filter(r.st, other, s, notZero{})
	must.Succeed(t, err)
	want(r, "the end of what is kept", other[n-4:kept], results(3, 3, 1))

	must.Succeed(t, parallel.Sort(r.rt, s))
	want(r, "the ends after Sort", results(s[0], s[1], s[n-1]), results(0, 1, 200))
	must.Equal(t, "the threes between them", bytes.Count(s[2:n-1], []byte{3}), n-3)
}
