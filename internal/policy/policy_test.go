package policy

import (
	"cmp"
	"slices"
	"testing"
	"time"
)

// A cache has room for some chunks of 8 bytes, and counts how often one moves in.
type cache struct {
	room, moves int
	now         Tick
	chunks      [32]History
	resident    []int
}

// launch uses the bytes [lo, hi), counted across all chunks.
func (c *cache) launch(lo, hi int64) {
	c.now++
	first, last := int(lo/8), int((hi-1)/8)
	for i := first; i <= last; i++ {
		if start := int64(8 * i); slices.Contains(c.resident, i) {
			c.chunks[i].Hit(c.now, 1)
		} else {
			c.chunks[i].Miss(c.now, max(lo-start, 0), min(hi-start, 8), 8)
		}
	}
	for i := first; i <= last; i++ {
		if slices.Contains(c.resident, i) {
			continue
		}
		if len(c.resident) == c.room {
			slices.SortFunc(c.resident, func(a, b int) int { return cmp.Compare(c.chunks[a].Touched, c.chunks[b].Touched) })
			victim := &c.chunks[c.resident[0]]
			if !Yields(Ordinary, victim.Touched, Ordinary, c.chunks[i].Horizon(c.now)) {
				continue
			}
			victim.Displaced()
			c.resident = c.resident[1:]
		}
		c.chunks[i].Hit(c.now, 1)
		c.resident = append(c.resident, i)
		c.moves++
	}
}

func TestAScanSettles(t *testing.T) {
	for _, c := range []struct{ piece, repeats, settling int64 }{{192, 1, 1}, {8, 1, 1}, {3, 1, 1}, {12, 1, 1}, {8, 2, 4}} {
		cache := cache{room: 8}
		for pass := range int64(10) {
			if pass == c.settling {
				cache.moves = 0
			}
			for lo := int64(0); lo < 192; lo += c.piece {
				for range c.repeats {
					cache.launch(lo, lo+c.piece)
				}
			}
		}
		if cache.moves != 0 {
			t.Errorf("%+v: %d chunks moved after the scan should have settled", c, cache.moves)
		}
	}
}

func TestAHotRangeMovesInOnItsSecondUse(t *testing.T) {
	cache := cache{room: 8}
	for round := range int64(12) {
		lo := round % 4 * 51 // no chunk's edge
		cache.launch(lo, lo+51)
		cache.launch(lo, lo+51)
		for chunk := lo / 8; chunk <= (lo+50)/8; chunk++ {
			if !slices.Contains(cache.resident, int(chunk)) {
				t.Fatalf("round %d: chunk %d is not among %v", round, chunk, cache.resident)
			}
		}
		cache.launch(lo, lo+51)
	}
}

func TestAdviceOfNeighbours(t *testing.T) {
	host, device, readMostly := Advice{Preferred: Host}, Advice{Preferred: FirstDevice}, Advice{ReadMostly: true, Preferred: Host}
	for _, c := range []struct {
		a, b Advice
		want Location
	}{{host, Advice{}, Host}, {host, device, FirstDevice}, {host, readMostly, Nowhere}, {readMostly, device, FirstDevice}, {readMostly, Advice{}, Nowhere}} {
		if got, reversed := c.a.Merge(c.b).Preference(), c.b.Merge(c.a).Preference(); got != c.want || reversed != c.want {
			t.Errorf("%+v with %+v: got %d and %d, want %d", c.a, c.b, got, reversed, c.want)
		}
	}
}

func TestABudgetAsksAgainEverMoreRarely(t *testing.T) {
	var now time.Duration
	clock := func() time.Duration { return now }
	b := Budget{Limit: 100}
	var refusals []time.Duration
	for ; now < 100*time.Second; now += time.Second / 4 {
		if b.Bytes(clock) > 40 {
			refusals = append(refusals, now/time.Second)
			b.RanOut(now, 40)
		}
	}
	if want := []time.Duration{0, 1, 3, 7, 15, 31, 61, 91}; !slices.Equal(refusals, want) {
		t.Errorf("ran out at %d, want %d", refusals, want)
	}
}

// A loop moves a block each way in every resident turn, which takes 90 µs beside its kernel.
func loopTime(turns int, kernel, kernelInPlace time.Duration) time.Duration {
	var thrash Thrash
	now, inPlace := time.Second, false
	for range turns {
		thrash.Turn(now, Turn{Moved: 4 << 20, Chunks: 1, LinkSpeed: 25e9})
		thrash.Launches(1, 1024)
		if thrash.InPlace() != inPlace {
			inPlace = !inPlace
			now += remapCost / 2
			thrash.Moved(now)
		}
		if inPlace {
			now += kernelInPlace
		} else {
			now += kernel + 90*time.Microsecond
		}
	}
	return now - time.Second
}

func TestThrashHandlingGainsMuchAndLosesLittle(t *testing.T) {
	const turns = 5000
	left := func(kernel time.Duration) time.Duration { return turns * (kernel + 90*time.Microsecond) }
	if kernel := 20 * time.Microsecond; loopTime(turns, kernel, kernel) > left(kernel)/5 {
		t.Errorf("a few words take %v, against %v left alone", loopTime(turns, kernel, kernel), left(kernel))
	}
	for kernel := 5 * time.Microsecond; kernel < time.Second; kernel += kernel / 4 {
		if took := loopTime(turns, kernel, slowInPlace*kernel); took > left(kernel)*105/100 {
			t.Errorf("a kernel of %v that reads much takes %v, against %v left alone", kernel, took, left(kernel))
		}
	}
}

func TestVisitsMoveAChunkEverMoreRarely(t *testing.T) {
	var v Visits
	now := Tick(1)
	visitsUntilEarned := func(device int) (n int) {
		for ; n == 0 || !v.Earned(device); n++ {
			now++
			v.Visit(device, now-1, now)
		}
		v.Moved(device)
		return n
	}
	for move, want := range []int{3, 6, 12, 24, 48, 96, 192, 384, 768, 768} {
		if got := visitsUntilEarned(move % 2); got != want {
			t.Fatalf("move %d took %d visits, want %d", move, got, want)
		}
	}
}

func TestVisitsInTurnEarnNothing(t *testing.T) {
	var betweenVisitors, withTheHome, first Visits
	for now := Tick(2); now < 100; now += 2 {
		betweenVisitors.Visit(int(now/2%2), now-2, now)
		withTheHome.Visit(1, now-1, now)
		if now > 2 && (betweenVisitors.Earned(0) || betweenVisitors.Earned(1) || withTheHome.Earned(1)) {
			t.Fatalf("a move was earned at %d", now)
		}
	}
	if first.Visit(1, 0, 5); !first.Earned(1) {
		t.Error("the first user of a chunk did not earn it")
	}
}

func TestCacheShare(t *testing.T) {
	const mib, plenty = 1 << 20, 1 << 50
	for _, c := range []struct {
		rule                               string
		limit, underLimit, onMachine, want int64
	}{
		{"a sixteenth of the limit is left", 1024 * mib, 1024 * mib, plenty, 960 * mib},
		{"half of the machine's room is left", 0, plenty, 4096 * mib, 2048 * mib},
		{"the reserve comes before both", 1024 * mib, 256 * mib, 300 * mib, 256 * mib},
		{"but only as far as there is room", 0, plenty, 20 * mib, 20 * mib},
	} {
		if got := CacheShare(c.limit, c.underLimit, c.onMachine); got != c.want {
			t.Errorf("%s: got %d, want %d", c.rule, got, c.want)
		}
	}
}
