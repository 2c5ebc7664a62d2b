//go:build linux

package trace

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

type shown struct {
	Ph, Cat, Name string
	Pid, Tid      int
	Ts, Dur       float64
	Args          struct {
		Name, Allocation, Cause, State string
		Offset, Bytes, Events          int64
		Reads, Writes                  []string
	}
	track string
}

// parse returns all but the metadata, having checked that every track has a name and no overlap.
func parse(t rapid.TB, text []byte) []shown {
	t.Helper()
	var all, events []shown
	if err := json.Unmarshal(text, &all); err != nil || !utf8.Valid(text) {
		t.Fatalf("%v in %q", err, text)
	}
	names, free := map[int]string{}, map[int]float64{}
	for _, e := range all {
		if e.Ph == "M" {
			names[e.Tid] = e.Args.Name
			continue
		}
		if e.track = names[e.Tid]; e.track == "" || e.Dur < 0 || math.Round(1000*e.Ts) < free[e.Tid] {
			t.Fatalf("%+v is out of place in %s", e, text)
		}
		free[e.Tid] = math.Round(1000*(e.Ts+e.Dur)) + 1
		events = append(events, e)
	}
	return events
}

const us = 1000

// layOut ends the trace at 1000 µs.
func layOut(t rapid.TB, events ...Event) []shown {
	t.Helper()
	line := newTimeline(&sharedScale{}, []string{"gpu", "sim", "sim"})
	for i := range events {
		line.add(&events[i])
	}
	line.finish(1000 * us)
	return parse(t, fmt.Appendf(nil, "[%s]", line.take()[1:]))
}

func named(name string) (padded [56]byte) {
	copy(padded[:], name)
	return padded
}

func TestLayout(t *testing.T) {
	for name, c := range map[string]struct {
		events []Event
		want   []string
	}{
		"transfers share a fence by bytes": {[]Event{
			{Kind: Upload, Seq: 1, Start: 1 * us, Bytes: 100, Name: named("a")},
			{Kind: Zero, Seq: 1, Start: 2 * us, Bytes: 300, Allocation: 7},
			{Kind: Reached, Seq: 1, Start: 10 * us, End: 50 * us},
		}, []string{"gpu uploads: upload a 10-20", "gpu uploads: zero #7 20-50"}},
		"work starts when it is queued, or after the fence before": {[]Event{
			{Kind: Fetch, Queue: 1, Seq: 2, Start: 5 * us},
			{Kind: Fetch, Queue: 1, Seq: 3, Start: 6 * us, Allocation: 1},
			{Kind: Reached, Queue: 1, Seq: 1, End: 8 * us},
			{Kind: Reached, Queue: 1, Seq: 2, End: 10 * us},
			{Kind: Reached, Queue: 1, Seq: 3, End: 20 * us},
			{Kind: Fetch, Queue: 1, Seq: 4, Start: 30 * us, Allocation: 2},
			{Kind: Reached, Queue: 1, Seq: 4, End: 40 * us},
		}, []string{"gpu fetches: fetch (small allocations) 8-10", "gpu fetches: fetch #1 10-20", "gpu fetches: fetch #2 30-40"}},
		"a kernel takes all of a fence": {[]Event{
			{Kind: Copy, Queue: 3, Seq: 1, Bytes: 9, Allocation: 1},
			{Kind: Kernel, Queue: 3, Seq: 1, Name: named("add")},
			{Kind: Reached, Queue: 3, Seq: 1, Start: 3 * us, End: 9 * us},
		}, []string{"gpu stream 1: copy #1 3-3", "gpu stream 1: add 3-9"}},
		"a fence was dropped": {[]Event{
			{Kind: Upload, Seq: 1, Start: 1 * us, Allocation: 1},
			{Kind: Upload, Seq: 2, Start: 2 * us, Allocation: 2},
			{Kind: Reached, Seq: 2, End: 9 * us},
		}, []string{"gpu uploads: upload #1 1-1 time lost", "gpu uploads: upload #2 2-9"}},
		"one of two devices was lost": {[]Event{
			{Kind: Kernel, Device: 1, Queue: 2, Seq: 1, Start: 1 * us, Name: named("crash")},
			{Kind: Kernel, Device: 1, Queue: 2, Seq: 2, Start: 2 * us, Name: named("next")},
			{Kind: Kernel, Device: 2, Queue: 2, Seq: 1, Start: 3 * us, Name: named("fine")},
			{Kind: Reached, Device: 2, Queue: 2, Seq: 1, End: 9 * us},
		}, []string{"sim [2] stream 0: fine 3-9", "sim [1] stream 0: crash 1-1000 unfinished", "sim [1] stream 0: next 1000-1000 unfinished"}},
		"host events that overlap keep their times": {[]Event{
			{Kind: ReadFault, Thread: 5, Start: 1 * us, End: 5 * us, Allocation: 1},
			{Kind: WriteFault, Thread: 5, Start: 3 * us, End: 8 * us, Allocation: 1},
			{Kind: Eviction, Thread: 5, Start: 4 * us, End: 6 * us, Allocation: 1},
			{Kind: ReadFault, Thread: 5, Start: 6 * us, End: 7 * us, Allocation: 1},
		}, []string{
			"host thread 5: read fault #1 1-5", "host thread 5 (2): write fault #1 3-8",
			"gpu placement: eviction #1 4-6", "host thread 5: read fault #1 6-7",
		}},
	} {
		var got []string
		for _, e := range layOut(t, c.events...) {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s: %s %.0f-%.0f %s", e.track, e.Name, e.Ts, e.Ts+e.Dur, e.Args.State)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestDetails(t *testing.T) {
	events := layOut(t,
		Event{Kind: Eviction, Cause: Limit, Allocation: 4, Offset: 32, Bytes: 64},
		Event{Kind: Argument, Queue: 2, Cause: Reads, Name: named("a")},
		Event{Kind: Kernel, Queue: 2, Name: named("add")},
		Event{Kind: Argument, Queue: 2, Cause: Writes, Name: named("c")},
		Event{Kind: Argument, Queue: 2, Cause: Reads, Allocation: 2},
		Event{Kind: Argument, Queue: 2, Cause: Reads, Allocation: 2, Offset: 8},
		Event{Kind: Reached, Queue: 2})
	if a := events[0].Args; a.Allocation != "#4" || a.Cause != "limit" || a.Offset != 32 || a.Bytes != 64 {
		t.Errorf("the eviction has %+v", a)
	}
	if a := events[1].Args; !slices.Equal(a.Reads, []string{"a", "#2"}) || !slices.Equal(a.Writes, []string{"c"}) {
		t.Errorf("the kernel has %+v", a)
	}
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{`"},{"\`, "a\nb\t\x1b\x7f", "größe 日本", "\xff\xfe cut \xe6\x97", strings.Repeat("x", 56)} {
		events := layOut(t, Event{Kind: ReadFault, Name: named(name)}, Event{Kind: Kernel, Name: named(name)},
			Event{Kind: Argument, Cause: Reads, Name: named(name)})
		want := string([]rune(name))
		if got := []string{events[0].Args.Allocation, events[1].Name, events[1].Args.Reads[0]}; !slices.Equal(got, []string{want, want, want}) {
			t.Errorf("%q became %q", name, got)
		}
	}
}

// A trace may go to a terminal, and JSON alone would let these through.
func TestNamesCannotSteerATerminal(t *testing.T) {
	var c encoder
	c.escape([]byte("é\x1b\x7f\u009b\u202e"))
	if want := `é\u001b\u007f\u009b\u202e`; string(c.text) != want {
		t.Errorf("got %q, want %q", c.text, want)
	}
}

func TestAnyEventIsShownOnceWithoutOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Event {
			small, times := rapid.IntRange(0, 3), rapid.Int64Range(-us, 2000*us)
			return Event{
				Kind: Kind(rapid.IntRange(0, int(Reached)).Draw(t, "kind")), Cause: Cause(rapid.Byte().Draw(t, "cause")),
				Start: times.Draw(t, "start"), End: times.Draw(t, "end"), Bytes: rapid.Int64Range(0, 1<<40).Draw(t, "bytes"),
				Seq: uint64(small.Draw(t, "seq")), Queue: uint32(small.Draw(t, "queue")), Device: uint8(small.Draw(t, "device")),
			}
		})).Draw(t, "events")
		got := len(layOut(t, events...))
		if want := len(slices.DeleteFunc(events, func(e Event) bool { return e.Kind >= Argument })); got != want {
			t.Fatalf("%d of %d events are shown", got, want)
		}
	})
}

func TestDroppedFencesLeakNothing(t *testing.T) {
	line := newTimeline(&sharedScale{}, nil)
	for seq := range uint64(2 * maxWaiting) {
		line.add(&Event{Kind: Upload, Seq: seq})
	}
	line.drop(1, 0)
	if n := len(line.queues[0].waiting); n != maxWaiting {
		t.Errorf("%d events wait after a drop", n)
	}
	line.add(&Event{Kind: Reached, Seq: 2 * maxWaiting})
	if n := len(line.queues[0].waiting); n != 0 {
		t.Errorf("%d events wait after a later fence", n)
	}
}

// addLaunch adds the 6 events of a launch with one upload.
func addLaunch(line *timeline, seq uint64) {
	at, name := int64(seq)*10*us, named("weights")
	line.add(&Event{Kind: WriteFault, Start: at, End: at + us, Name: name})
	line.add(&Event{Kind: Upload, Seq: seq, Start: at, Bytes: 1 << 21, Cause: Launch, Name: name})
	line.add(&Event{Kind: Kernel, Queue: 2, Seq: seq, Start: at, Name: name})
	line.add(&Event{Kind: Argument, Queue: 2, Seq: seq, Cause: Reads, Name: name})
	line.add(&Event{Kind: Reached, Seq: seq, End: at + 2*us})
	line.add(&Event{Kind: Reached, Queue: 2, Seq: seq, End: at + 4*us})
	line.take()
}

func TestEventsAllocateNothing(t *testing.T) {
	line := newTimeline(&sharedScale{}, nil)
	var seq uint64
	if n := testing.AllocsPerRun(100, func() { seq++; addLaunch(line, seq) }); n != 0 {
		t.Errorf("a launch allocates %v times", n)
	}
}

func BenchmarkTimeline(b *testing.B) {
	line := newTimeline(&sharedScale{}, nil)
	for seq := uint64(1); b.Loop(); seq++ {
		addLaunch(line, seq)
	}
	b.ReportMetric(6*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
