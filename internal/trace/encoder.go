//go:build linux

package trace

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/unimem/unimem/internal/printable"
)

// An outcome says how far the times of a bar can be trusted.
type outcome string

const (
	finished   outcome = ""
	untimed    outcome = "time lost"  // its Reached event was dropped
	unfinished outcome = "unfinished" // its fence was not reached when the trace ended
)

var kindNames = [...]string{
	ReadFault: "read fault", WriteFault: "write fault", Eviction: "eviction", MapInPlace: "map in place", HostEviction: "host eviction",
	Upload: "upload", Fetch: "fetch", Zero: "zero", Copy: "copy", Kernel: "kernel",
}

var causeNames = [...]string{
	Launch: "launch", Fault: "fault", Rolling: "rolling", Call: "call", Held: "held", Prefetch: "prefetch",
	Evicted: "evicted", Limit: "limit", Advice: "advice", Thrashing: "thrashing", OtherDevice: "other device",
	Fixed: "fixed", Concurrent: "concurrent", HostLimit: "host limit",
}

// An encoder appends the JSON of one process's events to a buffer, each after a comma.
type encoder struct {
	text    []byte
	origin  int64
	process int64
}

// take returns the text so far, and empties the buffer. The result is valid until the next event is encoded.
func (c *encoder) take() []byte {
	text := c.text
	c.text = text[:0]
	return text
}

func (c *encoder) nameProcess(name string) { c.metadata("process_name", 0, name) }

func (c *encoder) nameTrack(track int64, name string) { c.metadata("thread_name", track, name) }

func (c *encoder) metadata(key string, track int64, name string) {
	c.begin("M", track)
	c.raw(`,"name":"` + key + `","args":{"name":"`)
	c.escape([]byte(name))
	c.raw(`"}}`)
}

func (c *encoder) dropped(track, events, at int64) {
	c.begin("i", track)
	c.micros(`,"ts":`, at-c.origin)
	c.number(`,"s":"t","cat":"dropped","name":"events dropped","args":{"events":`, events)
	c.raw("}}")
}

// bar writes e as a bar on a track. If e is a kernel, fence is all the work under its fence, with its arguments.
func (c *encoder) bar(track int64, e *Event, fence []Event, start, end int64, how outcome) {
	c.begin("X", track)
	c.micros(`,"ts":`, start-c.origin)
	c.micros(`,"dur":`, end-start)
	c.raw(`,"cat":"`)
	c.raw(kindNames[e.Kind])
	c.raw(`","name":"`)
	if e.Kind == Kernel {
		c.describeKernel(e, fence)
	} else {
		c.describeMemoryEvent(e)
	}
	if how != finished {
		c.raw(`,"state":"`)
		c.raw(string(how))
		c.raw(`"`)
	}
	c.raw("}}")
}

// describeKernel writes a kernel's name and details, and leaves the object "args" open.
func (c *encoder) describeKernel(e *Event, fence []Event) {
	if e.Name[0] == 0 {
		c.raw(kindNames[Kernel])
	}
	c.escape(e.name())
	c.arguments(`","args":{"reads":[`, fence, Reads)
	c.arguments(`],"writes":[`, fence, Writes)
	c.raw("]")
}

// describeMemoryEvent writes the name and details of any other event, and leaves the object "args" open.
func (c *encoder) describeMemoryEvent(e *Event) {
	c.raw(kindNames[e.Kind])
	c.raw(" ")
	from := len(c.text)
	c.allocation(e)
	allocation := c.text[from:]
	c.raw(`","args":{"allocation":"`)
	c.text = append(c.text, allocation...)
	c.number(`","offset":`, e.Offset)
	c.number(`,"bytes":`, e.Bytes)
	if int(e.Cause) < len(causeNames) && e.Cause != NoCause {
		c.raw(`,"cause":"`)
		c.raw(causeNames[e.Cause])
		c.raw(`"`)
	}
}

// arguments writes key, and then the allocations that a kernel uses in one way.
func (c *encoder) arguments(key string, fence []Event, use Cause) {
	c.raw(key)
	opening := `"`
	for i := range fence {
		if e := &fence[i]; e.Kind == Argument && e.Cause == use && !repeats(e, fence[:i]) {
			c.raw(opening)
			c.allocation(e)
			c.raw(`"`)
			opening = `,"`
		}
	}
}

// repeats reports whether an argument is another slice of an earlier one's allocation. It looks only
// so far back, because a launch that follows pointers can have every allocation for an argument.
func repeats(e *Event, earlier []Event) bool {
	const lookBack = 32
	for i := max(len(earlier)-lookBack, 0); i < len(earlier); i++ {
		if o := &earlier[i]; o.Kind == Argument && o.Allocation == e.Allocation && o.Cause == e.Cause {
			return true
		}
	}
	return false
}

func (c *encoder) allocation(e *Event) {
	switch {
	case e.Name[0] != 0:
		c.escape(e.name())
	case e.Allocation != 0:
		c.number("#", e.Allocation)
	default:
		c.raw("(small allocations)")
	}
}

func (e *Event) name() []byte {
	if n := bytes.IndexByte(e.Name[:], 0); n >= 0 {
		return e.Name[:n]
	}
	return printable.WholeRunes(e.Name[:]) // it may have been cut
}

func (c *encoder) begin(phase string, track int64) {
	c.raw(",\n" + `{"ph":"`)
	c.raw(phase)
	c.number(`","pid":`, c.process)
	c.number(`,"tid":`, track)
}

func (c *encoder) raw(s string) { c.text = append(c.text, s...) }

func (c *encoder) number(prefix string, n int64) {
	c.text = strconv.AppendInt(append(c.text, prefix...), n, 10)
}

func (c *encoder) micros(prefix string, nanos int64) {
	c.number(prefix, nanos/1000)
	rest := nanos % 1000
	c.text = append(c.text, '.', '0'+byte(rest/100), '0'+byte(rest/10%10), '0'+byte(rest%10))
}

// escape writes the inside of a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func (c *encoder) escape(s []byte) {
	for len(s) > 0 {
		size := 1
		switch b := s[0]; {
		case b == '"' || b == '\\':
			c.text = append(c.text, '\\', b)
		case ' ' <= b && b <= '~':
			c.text = append(c.text, b)
		default:
			var r rune
			r, size = utf8.DecodeRune(s)
			c.text = printable.AppendJSON(c.text, r)
		}
		s = s[size:]
	}
}
