package portable

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
)

func collect() {
	runtime.GC()
	runtime.GC()
}

func TestMake(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		for _, option := range []unimem.AllocOption{{}, unimem.OnHost(), unimem.OnDevice(r.device), unimem.Name("x")} {
			x, err := unimem.Make[int32](r.Runtime, 3, option)
			must.Succeed(t, err)
			want(t, x, 0, 0, 0)
			must.Equal(t, "the capacity", cap(x), 3)
		}
		must.Succeed(t, unimem.Free(mustMake[int32](r, 0)))
		must.Fail(t, errorOf(unimem.Make[int32](r.Runtime, -1)), nil, "the length is negative")
		must.Fail(t, errorOf(unimem.Make[*int](r.Runtime, 1)), nil, "holds Go pointers")
		must.Fail(t, errorOf(unimem.Make[int32](r.Runtime, math.MaxInt)), unimem.ErrOutOfMemory)
		must.Fail(t, errorOf(unimem.Make[byte](r.Runtime, math.MaxInt/2)), unimem.ErrOutOfMemory)
		must.Fail(t, errorOf(unimem.Make[byte](r.Runtime, 1, unimem.OnDevice(open(t, "go").device))), nil, "another Runtime")
	})
}

func TestFree(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x := r.shared(1, 2, 3)
		must.Fail(t, unimem.Free(make([]int32, 3)), unimem.ErrNotShared, "is Go memory")
		must.Fail(t, unimem.Free(x[1:]), nil, "is part of an allocation")
		release, err := unimem.Hold(x[:1])
		must.Succeed(t, err)
		must.Fail(t, unimem.Free(x), nil, "is held")
		release()
		release()
		must.Succeed(t, unimem.Free(x[:0]))
		collect()
		must.Fail(t, unimem.Free(x), unimem.ErrNotShared, "has been freed")
		must.Fail(t, errorOf(unimem.Hold(x)), unimem.ErrNotShared, "has been freed")
	})
}

func TestOnlyFreeAndCloseLeaveMemoryToTheCollector(t *testing.T) {
	r := open(t, "go")
	kept := weak.Make(&r.shared(7)[0])
	freed := func() weak.Pointer[int32] {
		x := r.shared(1)
		must.Succeed(t, unimem.Free(x))
		return weak.Make(&x[0])
	}()
	collect()
	must.Equal(t, "the freed slice", freed.Value(), nil)
	must.Equal(t, "the live slice is gone", kept.Value() == nil, false)
	must.Equal(t, "the bytes in use", r.Stats().HostBytes, 4)
	must.Succeed(t, r.Close())
	collect()
	must.Equal(t, "the slice of a closed Runtime", kept.Value(), nil)
}

// The collector cannot see a Ptr, so it must not give the target's memory to some other object.
func TestTheFreedTargetOfAPtrServesOnlyLaterAllocations(t *testing.T) {
	r := open(t, "go")
	dangling := func() unimem.Ptr[int32] {
		x := r.shared(1, 2, 3)
		defer func() { must.Succeed(t, unimem.Free(x)) }()
		return unimem.PtrTo(&x[0])
	}()
	collect()
	next := mustMake[int32](r, 3)
	must.Equal(t, "the next allocation", &next[0], dangling.Get())
	want(t, next, 0, 0, 0)
}

func TestPtrToRefusesGoMemory(t *testing.T) {
	defer func() {
		err, _ := recover().(error)
		must.Fail(t, err, unimem.ErrNotShared, "the target is Go memory")
	}()
	unimem.PtrTo(new(int))
}

func TestTheHostLimitBoundsTheGoDevice(t *testing.T) {
	t.Setenv("UNIMEM_HOST_MEMORY_LIMIT", "1MiB")
	r := open(t, "go")
	s := mustMake[byte](r, 1<<20)
	must.Fail(t, errorOf(unimem.Make[byte](r.Runtime, 1)), unimem.ErrOutOfMemory, "limit is 1 MiB")
	must.Succeed(t, unimem.Free(s))
	mustMake[byte](r, 1)

	t.Setenv("UNIMEM_HOST_MEMORY_LIMIT", "much")
	must.Fail(t, errorOf(unimem.Open(unimem.Options{})), nil, "$UNIMEM_HOST_MEMORY_LIMIT")
	must.Fail(t, errorOf(unimem.Open(unimem.Options{HostMemoryLimit: -1})), nil, "host memory limit is -1")
}

func TestGrowNearTheLimitFailsAfterAFewMoves(t *testing.T) {
	t.Setenv("UNIMEM_HOST_MEMORY_LIMIT", "16M")
	s := mustMake[byte](open(t, "go"), 5<<20)
	for range 20 {
		grown, err := unimem.Grow(s, 1)
		if err != nil {
			must.Fail(t, err, unimem.ErrOutOfMemory)
			must.Equal(t, "the slice has come near half of the limit", len(s) > 7<<20, true)
			return
		}
		s = grown[:cap(grown)]
	}
	t.Fatalf("Grow goes on moving the slice, now for a capacity of %d", cap(s))
}

func TestGrow(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		s := r.shared(1, 2, 3)
		same, err := unimem.Grow(s[:1], 2)
		must.Succeed(t, err)
		must.Equal(t, "a slice with room stays", &same[0] == &s[0] && len(same) == 1, true)

		must.Succeed(t, unimem.Advise(s, unimem.ReadMostly(true)))
		grown, err := unimem.Grow(s[:2], 5)
		must.Succeed(t, err)
		want(t, grown, 1, 2)
		want(t, grown[:7], 1, 2, 3, 0, 0, 0, 0)
		must.Fail(t, unimem.Free(s), nil, "freed")
		extents, err := unimem.Where(grown)
		must.Succeed(t, err)
		must.Equal(t, "the advice", extents[0].ReadMostly, true)

		moves := 0
		for i := range int32(5000) {
			before := cap(grown)
			grown, err = unimem.Grow(grown, 1)
			must.Succeed(t, err)
			if grown = append(grown, i); cap(grown) != before {
				moves++
			}
		}
		must.Equal(t, "moves in a loop of appends", moves, 10)
		want(t, grown[5000:], 4998, 4999)

		release, err := unimem.Hold(grown)
		must.Succeed(t, err)
		kept, err := unimem.Grow(grown, cap(grown))
		must.Fail(t, err, nil, "held")
		must.Equal(t, "a failure returns the slice", &kept[0] == &grown[0], true)
		release()
		must.Fail(t, errorOf(unimem.Grow(grown[1:], cap(grown))), nil, "grow")
		must.Fail(t, errorOf(unimem.Grow(grown, -1)), nil, "negative")
		must.Fail(t, errorOf(unimem.Grow(grown, 1<<50)), unimem.ErrOutOfMemory, "grow")
		must.Fail(t, errorOf(unimem.Grow([]int32{1}, 1)), unimem.ErrNotShared, "grow")
		must.Fail(t, errorOf(unimem.Grow([]int32(nil), 1)), nil, "no Runtime")
		must.Succeed(t, unimem.Free(grown))
	})
}

func TestCopyAndDiscard(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, y, plain := r.shared(0, 0, 0, 0), r.shared(0, 0, 0, 0), make([]int32, 4)
		must.Succeed(t, unimem.Copy(x, []int32{1, 2, 3, 4}, nil))
		must.Succeed(t, unimem.Copy(y, x, r.stream))
		must.Succeed(t, unimem.Discard(y[1:3], nil))
		must.Succeed(t, unimem.Copy(plain, y, r.stream))
		want(t, plain, 1, 0, 0, 4)

		other := open(t, "go")
		z := other.shared(0, 0, 0, 0)
		must.Succeed(t, unimem.Copy(z, x, nil))
		must.Succeed(t, unimem.Copy(y, z, nil))
		want(t, y, 1, 2, 3, 4)
		must.Fail(t, unimem.Copy(z, x, r.stream), unimem.ErrNotShared, "the destination belongs to another Runtime")
		must.Fail(t, unimem.Copy(z, x, other.stream), unimem.ErrNotShared, "the source belongs to another Runtime")
		must.Fail(t, unimem.Discard(x, other.stream), nil, "the Stream belongs to another Runtime")
		must.Fail(t, unimem.Discard(z, r.stream), nil, "the Stream belongs to another Runtime")
		must.Fail(t, unimem.Copy(x[:1], y, nil), nil, "has 1 elements")
		must.Succeed(t, unimem.Free(x))
		must.Fail(t, unimem.Copy(y, x, nil), unimem.ErrNotShared, "the source has been freed")
	})
}

func TestReadFullAndWrite(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x := mustMake[uint16](r, 2)
		n, err := unimem.ReadFull(strings.NewReader("abcdef"), x)
		must.Succeed(t, err)
		must.Equal(t, "the bytes read", n, 4)
		var out bytes.Buffer
		must.Succeed(t, errorOf(unimem.Write(&out, x)))
		must.Equal(t, "the bytes written", out.String(), "abcd")
		must.Equal(t, "the error of a short reader", errorOf(unimem.ReadFull(strings.NewReader("a"), x)), io.ErrUnexpectedEOF)
		must.Equal(t, "the error of an empty reader", errorOf(unimem.ReadFull(strings.NewReader(""), x)), io.EOF)
		must.Fail(t, errorOf(unimem.Write(&out, []byte{1})), unimem.ErrNotShared, "is Go memory")
	})
}

func TestHintsAreCheckedAndKeepTheData(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, plain := r.shared(1, 2), make([]int32, 2)
		must.Succeed(t, unimem.Prefetch(x, r.device, nil))
		must.Succeed(t, unimem.Prefetch(x, unimem.Host, r.stream))
		must.Succeed(t, unimem.Advise(x, unimem.ReadMostly(true), unimem.Prefer(r.device)))
		want(t, x, 1, 2)
		extents, err := unimem.Where(x)
		must.Succeed(t, err)
		if len(extents) != 1 || extents[0].End != 2 || !extents[0].OnHost || !extents[0].ReadMostly || extents[0].Preferred != r.device {
			t.Errorf("got the extents %+v", extents)
		}
		must.Fail(t, unimem.Prefetch(plain, r.device, nil), unimem.ErrNotShared)
		must.Fail(t, unimem.Prefetch(x, nil, nil), nil, "the Location is nil")
		must.Fail(t, unimem.Prefetch(x, open(t, "go").device, nil), nil, "another Runtime")
		must.Fail(t, unimem.Advise(x, unimem.Advice{}), nil, "an Advice is zero")
		must.Fail(t, errorOf(unimem.Where(plain)), unimem.ErrNotShared)
	})
}

func TestAdviceAppliesToWholeChunks(t *testing.T) {
	const chunk = 32 << 20
	r := open(t, "go")
	x := mustMake[byte](r, chunk+10)
	must.Succeed(t, unimem.Advise(x[chunk+5:], unimem.ReadMostly(true)))
	extents, err := unimem.Where(x[1:])
	must.Succeed(t, err)
	if len(extents) != 2 || extents[0].ReadMostly || !extents[1].ReadMostly || extents[1].Start != chunk-1 ||
		!slices.Equal(extents[0].InPlace, r.Devices()) {
		t.Errorf("got the extents %+v", extents)
	}
}
