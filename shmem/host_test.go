//go:build linux && amd64 && cgo

package shmem

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
)

// Each kind of local memory is a source and a destination.
func putAndGet(r *rig) {
	const most = 2<<20 + 4099
	target, shared := newSlice[byte](r, most+1)[1:], must1(unimem.Make[byte](r.Runtime(), most))
	for kind, local := range [][]byte{make([]byte, most), shared, newSlice[byte](r, most)} {
		for _, n := range []int{0, 1, 8, 4097, most} {
			must(Put(r.PE, target[:n], fill(local[:n], r.Rank()+kind+n), r.next()))
			clear(local[:n])
			r.barrier()
			wantFilled("the target", target[:n], r.previous()+kind+n)
			must(Get(r.PE, local[:n], target[:n], r.next()))
			wantFilled("what was got", local[:n], r.Rank()+kind+n)
			r.barrier()
		}
	}
	must(unimem.Free(shared))

	must(Put(r.PE, target[100:9100], fill(target[:9000], 5), r.Rank()))
	must(r.Quiet())
	wantFilled("a put that overlaps its source", target[100:9100], 5)
}

// C may be given such bytes only in a way that cgo does not check.
func bytesBesideGoPointers(r *rig) {
	holder := &struct {
		*rig
		out, in [256 << 10]byte
	}{rig: r}
	x := newSlice[byte](r, len(holder.out))
	must(Put(r.PE, x, fill(holder.out[:], r.Rank()), r.next()))
	r.barrier()
	must(Get(r.PE, holder.in[:], x, r.next()))
	wantFilled("what came back", holder.in[:], r.Rank())
}

// Some of these make the heap grow.
func putRightAfterMake(r *rig) {
	for i := range 12 {
		x := newSlice[int64](r, 1<<(i+8))
		must(Put(r.PE, x[len(x)-1:], []int64{int64(i + 1)}, r.next()))
		must(WaitUntil(r.PE, &x[len(x)-1], Equal, int64(i+1)))
		must(Free(r.PE, x))
	}
}

func storesAndPutsShareBlocks(r *rig) {
	x := newSlice[byte](r, 64)
	for i := 0; i < len(x); i += 2 {
		x[i] = 1
	}
	for i := 1; i < len(x); i += 2 {
		must(Put(r.PE, x[i:i+1], []byte{2}, r.next()))
		x[i-1]++
	}
	r.barrier()
	wantSlice("the block", x, slices.Repeat([]byte{2}, len(x))...)
}

func freedMemoryIsZeroAgain(r *rig) {
	for _, n := range []int{5, 3 << 20, 70000, 9 << 20} {
		x := newSlice[byte](r, n)
		want("the alignment", uintptr(unsafe.Pointer(&x[0]))%256, 0)
		wantZeros("new memory", x)
		fill(x[:min(n, 100000)], 1)
		must(Free(r.PE, x))
	}
	want("the length", len(newSlice[struct{}](r, 7)), 7)
	must(Free(r.PE, newSlice[int](r, 0)))
}

func hostAtomics(r *rig) {
	const each = 20
	counter, words := newSlice[int32](r, 1), newSlice[int64](r, 1)
	tickets, all := make([]int32, each), make([]int32, each*r.Size())
	for i := range tickets {
		tickets[i] = -must1(FetchAdd(r.PE, &counter[0], -1, r.Size()-1))
	}
	must(AllGather(r.PE, all, tickets))
	wantEachOnce(all)

	want("a swap", must1(Swap(r.PE, &words[0], math.MinInt64, r.next())), 0)
	want("a failing compare and swap", must1(CompareAndSwap(r.PE, &words[0], 0, 1, r.next())), math.MinInt64)
	want("a compare and swap", must1(CompareAndSwap(r.PE, &words[0], math.MinInt64, -7, r.next())), math.MinInt64)
	r.barrier()
	want("the word", words[0], -7)
	for cmp, value := range []int64{Equal: -7, NotEqual: 7, Greater: -8, LessOrEqual: -7, Less: 0, GreaterOrEqual: -7} {
		must(WaitUntil(r.PE, &words[0], Comparison(cmp), value))
	}
}

func wantEachOnce(tickets []int32) {
	for i, ticket := range slices.Sorted(slices.Values(tickets)) {
		want("a ticket", int(ticket), i)
	}
}

func hostSignals(r *rig) {
	data, signals := newSlice[byte](r, 50000), newSlice[uint64](r, 2)
	for round := range uint64(6) {
		op, value := SignalAdd, uint64(1)
		if round%2 == 0 {
			op, value = SignalSet, round+1
		}
		must(PutSignal(r.PE, data, fill(make([]byte, len(data)), int(round)), &signals[0], value, op, r.next()))
		must(WaitUntil(r.PE, &signals[0], Equal, round+1))
		wantFilled("signalled data", data, int(round))
		must(PutSignal(r.PE, data[:0], nil, &signals[1], 1, SignalAdd, r.previous()))
		must(WaitUntil(r.PE, &signals[1], Greater, round))
	}
}

func peers(r *rig) {
	x := newSlice[int32](r, 4)
	theirs, err := Peer(r.PE, x[1:3], r.next())
	mapped := []int32{0}
	if err == nil {
		theirs[0] = 11
		must(r.Quiet())
		r.launch("add", single, theirs[1:], 1, 22)
		mapped[0] = 1
	} else {
		wantError(err, nil, "is on another machine")
	}
	must(Put(r.PE, x[3:], mapped, r.next()))
	x[0] = int32(r.Rank())
	r.barrier()
	wantSlice("the slice", x[1:3], 11*x[3], 22*x[3])
	if err == nil {
		want("the peer's own store", must1(Peer(r.PE, x, r.next()))[0], int32(r.next()))
	}
}

// Each goroutine's calls take the view away under the others' stores.
func goroutinesShareAPE(r *rig) {
	const goroutines, each = 4, 25
	x, counter := newSlice[int64](r, goroutines*each), newSlice[int](r, 1)
	var running sync.WaitGroup
	problems := make([]error, goroutines)
	for g := range goroutines {
		running.Go(func() {
			for i := 0; i < each && problems[g] == nil; i++ {
				x[i*goroutines+g] = int64(i*goroutines + g)
				_, problems[g] = FetchAdd(r.PE, &counter[0], 1, r.next())
			}
		})
	}
	running.Wait()
	r.barrier()
	wantSlice("the errors", problems, make([]error, goroutines)...)
	want("the counter", counter[0], goroutines*each)
	for i := range x {
		want("a store", x[i], int64(i))
	}
}

// All PEs draw the same history, and keep a model of every heap. Between two barriers each writes another
// stripe of each heap, in one of the ways that there are.
func randomHistory(r *rig) {
	const n = 40000
	random, x := rand.New(rand.NewPCG(5, uint64(r.Size()))), newSlice[int32](r, n)
	model := make([]int32, n)
	for range 12 {
		cuts := []int{0, n}
		for range 7 {
			cuts = append(cuts, random.IntN(n))
		}
		slices.Sort(cuts)
		for i := range len(cuts) - 1 {
			lo, hi, way, value, writer := cuts[i], cuts[i+1], random.IntN(5), random.Int32N(1<<20), random.IntN(r.Size())
			stripe, values := x[lo:hi], slices.Repeat([]int32{value}, hi-lo)
			switch way {
			case 0:
				copy(stripe, values)
			case 1:
				must(Put(r.PE, stripe, values, (r.Rank()+writer)%r.Size()))
			case 2:
				r.launch("add", unimem.Over(len(stripe)), stripe, len(stripe), int(value))
				for j := range values {
					values[j] += model[lo+j]
				}
			default:
				values = model[lo:hi]
				if way == 3 {
					must(Get(r.PE, stripe, stripe, r.Rank()))
				}
				want("a stripe that nobody writes being as it was", slices.Equal(stripe, values), true)
			}
			copy(model[lo:hi], values)
		}
		r.barrier()
		want("the heap being as the model", slices.Equal(x, model), true)
		r.barrier()
	}
}

func broadcast(r *rig) {
	for _, s := range [][]byte{nil, make([]byte, 3), newSlice[byte](r, 1<<20+5)} {
		root := len(s) % r.Size()
		must(Broadcast(r.PE, fill(s, r.Rank()), root))
		wantFilled("a broadcast", s, root)
	}
}

func allGather(r *rig) {
	for _, n := range []int{0, 3, 600000} {
		all := newSlice[byte](r, n*r.Size())
		must(AllGather(r.PE, all, fill(all[n*r.Rank():][:n], r.Rank())))
		for rank := range r.Size() {
			wantFilled("a gathered part", all[n*rank:][:n], rank)
		}
	}
}

func allReduce(r *rig) {
	size := int64(r.Size())
	product := int64(1)
	for i := range size {
		product *= i + 2
	}
	for op, wanted := range []int64{Sum: size * (size + 3) / 2, Product: product, Min: 2, Max: size + 1} {
		got := make([]int64, 1)
		must(AllReduce(r.PE, got, []int64{int64(r.Rank() + 2)}, Op(op)))
		want("a reduction", got[0], wanted)
	}

	// These sums depend on their order.
	term := func(rank, i int) float32 { return float32(i%1000) / float32(3+rank) }
	x := newSlice[float32](r, 140000)
	for i := range x {
		x[i] = term(r.Rank(), i)
	}
	must(AllReduce(r.PE, x, x, Sum))
	for i := 0; i < len(x); i += 7 {
		var sum float32
		for rank := range r.Size() {
			sum += term(rank, i)
		}
		want("a sum", x[i], sum)
	}
}

func badCalls(r *rig) {
	x, freed, words := newSlice[int32](r, 8), newSlice[int32](r, 8), newSlice[uint64](r, 2)
	must(Free(r.PE, freed))
	ones := slices.Repeat([]int32{1}, 8)
	for _, rank := range []int{-1, r.Size()} {
		wantError(Put(r.PE, x, ones, rank), nil, "shmem: put: there is no PE")
		wantError(Get(r.PE, ones, x, rank), nil, "there is no PE")
		wantError(errorOf(Swap(r.PE, &x[0], 1, rank)), nil, "there is no PE")
		wantError(errorOf(Peer(r.PE, x, rank)), nil, "there is no PE")
	}
	wantError(Put(r.PE, x, ones[1:], 0), nil, "has 8 elements and the source has 7")
	wantError(Put(r.PE, ones, x, 0), unimem.ErrNotShared, "the destination is not symmetric memory")
	wantError(Get(r.PE, x, ones, 0), unimem.ErrNotShared, "the source is not symmetric memory")
	wantError(Put(r.PE, freed, ones, 0), unimem.ErrNotShared, "the destination has been freed")
	wantError(Put(r.PE, x, freed, 0), unimem.ErrNotShared, "the source has been freed")
	wantError(Put(r.PE, unsafe.Slice(&x[1], 8), ones, 0), unimem.ErrNotShared, "runs past the end")
	wantError(WaitUntil(r.PE, &ones[0], Equal, 2), unimem.ErrNotShared, "the word is not symmetric")
	wantError(WaitUntil(r.PE, &x[0], 6, 2), nil, "6 is no Comparison")
	wantError(errorOf(FetchAdd[int32](r.PE, nil, 1, 0)), unimem.ErrNotShared)
	wantError(errorOf(FetchAdd(r.PE, (*int64)(unsafe.Pointer(&x[1])), 1, 0)), nil, "not aligned to its 8 bytes")
	wantError(PutSignal(r.PE, x, ones, new(uint64), 1, SignalSet, r.Rank()), unimem.ErrNotShared, "the signal is not symmetric")
	wantError(PutSignal(r.PE, x, ones, &words[0], 1, 2, r.Rank()), nil, "neither SignalSet nor SignalAdd")
	if theirs, err := Peer(r.PE, x, r.next()); err == nil && r.Size() > 1 {
		wantError(Put(r.PE, theirs, ones, 0), unimem.ErrNotShared, "is another PE's")
	}

	add := r.kernel("add")
	wantError(r.Launch(add, single, freed, 1, 1), unimem.ErrNotShared, "argument 1 has been freed")
	wantError(r.Runtime().Launch(add, single, nil, 0, 1), nil, "only on that PE's stream")
	wantError(r.Stream().Device().Stream().Do(func(unimem.Native) error { return nil }, x), unimem.ErrNotShared, "is symmetric memory")
	wantError(unimem.Free(x), unimem.ErrNotShared, "is symmetric memory")
	wantError(r.Stream().Close(), nil, "closes when shmem.Run returns")
	wantError(r.Runtime().Close(), nil, "in use by shmem.Run")
	r.barrier()
	wantSlice("the slice after calls that failed", x, make([]int32, 8)...)
}

// In each of these the last PE differs from the others, or is wrong alone.
func badCollectives(r *rig) {
	x, y := newSlice[int32](r, 8), newSlice[int32](r, 8)
	odd, last := 0, r.Rank() == r.Size()-1
	if last {
		odd = 1
	}
	if r.Size() > 1 {
		wantError(errorOf(Make[int32](r.PE, 8+odd)), ErrMismatch, "makes 8 elements of 4 bytes", "makes 9 elements of 4 bytes")
		wantError(Free(r.PE, [][]int32{x, y}[odd]), ErrMismatch, "frees the 32 bytes at offset 256")
		wantError(Broadcast(r.PE, x, odd), ErrMismatch, "from PE 0", "from PE 1")
		wantError(AllReduce(r.PE, x, x, Op(odd)), ErrMismatch, "of int32 by Sum", "by Product")
	}
	alone := func(err, target error, text string) {
		if !last {
			text = "the call failed on PE"
		}
		wantError(err, target, text)
	}
	alone(errorOf(Make[int32](r.PE, -odd)), nil, "the length is negative")
	alone(Free(r.PE, x[odd:]), nil, "part of an allocation")
	alone(Free(r.PE, [][]int32{x, {1}}[odd]), unimem.ErrNotShared, "is not symmetric")
	alone(Broadcast(r.PE, x, -odd), nil, "there is no PE -1")
	alone(AllReduce(r.PE, x[odd:], y, Sum), nil, "has 7 elements")
	alone(AllReduce(r.PE, x, y, Op(-odd)), nil, "-1 is no Op")
	alone(AllReduce(r.PE, x[odd:][:4], x[:4], Sum), nil, "overlaps")
	alone(AllGather(r.PE, make([]int32, r.Size()+odd), x[:1]), nil, "needs 1 from each")
	wantError(errorOf(Make[*int](r.PE, 1)), nil, "holds Go pointers")
	wantError(Broadcast(r.PE, []string{"a"}, 0), nil, "holds Go pointers")
	must(Free(r.PE, x))
	must(Free(r.PE, y))
}

func fullHeap(r *rig) {
	wantError(errorOf(Make[int64](r.PE, math.MaxInt)), unimem.ErrOutOfMemory, "HeapBytes")
	small := newSlice[byte](r, 1)
	wantError(errorOf(Make[byte](r.PE, testHeap)), unimem.ErrOutOfMemory, "the symmetric heap of 67108864 bytes")
	must(Free(r.PE, small))
	whole := newSlice[byte](r, testHeap)
	must(Put(r.PE, whole[testHeap-1:], []byte{9}, r.next()))
	wantError(errorOf(Make[byte](r.PE, 1)), unimem.ErrOutOfMemory)
	want("the last byte", whole[testHeap-1], 9)
}

// Each PE stores its flag and then loads the other's, so they cannot both find it unset.
func TestQuietOrdersAStoreBeforeALoad(t *testing.T) {
	const rounds, apart = 20000, 16
	var missed [2][rounds]bool
	must(run(Options{PEs: 2, Runtime: open(t, "cpu")}, func(r *rig) error {
		flags := newSlice[int32](r, rounds*apart)
		theirs := must1(Peer(r.PE, flags, r.next()))
		for i := range rounds {
			if i%100 == 0 {
				r.barrier()
			}
			flags[i*apart] = 1
			must(r.Quiet())
			missed[r.Rank()][i] = theirs[i*apart] == 0
		}
		return nil
	}))
	for i := range rounds {
		if missed[0][i] && missed[1][i] {
			t.Fatalf("in round %d neither PE saw the other's store", i)
		}
	}
}
