//go:build linux

package trace

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

// maxWaiting bounds the events that a queue keeps once some have been dropped, since the Reached events that
// they wait for may never come. It is far more than a driver lets a program queue.
const maxWaiting = 1 << 16

// A sharedScale is what the timelines in one file have in common: their time 0, and the counters that number them
// and their tracks.
type sharedScale struct {
	origin   int64 // is shown as time 0. Viewers parse times as floats, and would round large ones
	runtimes atomic.Int64
	tracks   atomic.Int64
}

// A track is one row of the viewer.
type track struct {
	id int64
	// nextStart is when the next bar may start. That is 1 ns after the last one, since a viewer that rounds down
	// would see bars that touch as overlapping, and discard one.
	nextStart int64
}

// A trackGroup has the tracks for one source of host events, which may overlap in time. Each event goes on the
// first track where it fits.
type trackGroup struct {
	name   string
	tracks []track
}

// A queue is the track of one of a device's queues. It holds, in order, the work whose fence has not been reached.
type queue struct {
	track
	waiting []Event
}

// A queueID has the device in its high half and the queue's number in its low half, so that queues sort by device.
type queueID uint64

// A timeline lays out the events of one Runtime on tracks.
type timeline struct {
	encoder
	scale     *sharedScale
	devices   []string
	queues    map[queueID]*queue
	threads   map[uint32]*trackGroup
	placement map[uint8]*trackGroup // by device
	drops     track
}

func newTimeline(c *sharedScale, devices []string) *timeline {
	t := &timeline{
		encoder: encoder{origin: c.origin, process: c.runtimes.Add(1)},
		scale:   c, devices: slices.Clone(devices),
		queues: map[queueID]*queue{}, threads: map[uint32]*trackGroup{}, placement: map[uint8]*trackGroup{},
	}
	for i, name := range devices {
		if slices.Contains(devices[:i], name) || slices.Contains(devices[i+1:], name) {
			t.devices[i] = fmt.Sprintf("%s [%d]", name, i)
		}
	}
	t.nameProcess("unimem Runtime")
	return t
}

func (t *timeline) add(e *Event) {
	switch e.Kind {
	case ReadFault, WriteFault, HostEviction:
		if t.threads[e.Thread] == nil {
			t.threads[e.Thread] = &trackGroup{name: fmt.Sprintf("host thread %d", e.Thread)}
		}
		t.drawHostEvent(t.threads[e.Thread], e)
	case Eviction, MapInPlace:
		if t.placement[e.Device] == nil {
			t.placement[e.Device] = &trackGroup{name: t.device(e.Device) + " placement"}
		}
		t.drawHostEvent(t.placement[e.Device], e)
	case Upload, Fetch, Zero, Copy, Kernel, Argument:
		q := t.queue(e)
		q.waiting = append(q.waiting, *e)
	case Reached:
		t.drawReached(t.queue(e), e)
	}
}

func (t *timeline) drawHostEvent(group *trackGroup, e *Event) {
	start := max(e.Start, t.origin)
	i := slices.IndexFunc(group.tracks, func(tr track) bool { return tr.nextStart <= start })
	if i < 0 {
		i = len(group.tracks)
		name := group.name
		if i > 0 {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		group.tracks = append(group.tracks, t.newTrack(name))
	}
	t.draw(&group.tracks[i], e, nil, start, e.End, finished)
}

func (t *timeline) draw(on *track, e *Event, fence []Event, start, end int64, how outcome) {
	start = max(start, on.nextStart)
	end = max(end, start)
	on.nextStart = end + 1
	t.bar(on.id, e, fence, start, end, how)
}

// drawReached draws the waiting work up to the fence that the device has reached.
func (t *timeline) drawReached(q *queue, reached *Event) {
	rest := q.waiting
	for len(rest) > 0 && rest[0].Seq <= reached.Seq {
		var fence []Event
		fence, rest = cutFence(rest)
		switch {
		case fence[0].Seq < reached.Seq: // this fence's own Reached event was dropped
			t.drawUntimed(q, fence)
		case reached.Start != 0:
			t.drawFence(q, fence, reached.Start, reached.End, finished)
		default:
			t.drawFence(q, fence, fence[0].Start, reached.End, finished)
		}
	}
	q.nextStart = max(q.nextStart, reached.End)
	if len(rest) == 0 {
		rest = q.waiting[:0]
	}
	q.waiting = rest
}

// cutFence splits off the work under the first fence.
func cutFence(work []Event) (fence, rest []Event) {
	n := 1
	for n < len(work) && work[n].Seq == work[0].Seq {
		n++
	}
	return work[:n], work[n:]
}

// drawFence draws the work under one fence, of which only the start and the end are known. Transfers share that time
// in proportion to their bytes. If there are kernels, those share all of it equally, since they have no such measure.
func (t *timeline) drawFence(q *queue, fence []Event, start, end int64, how outcome) {
	var kernels, bytes int64
	for i := range fence {
		if e := &fence[i]; e.Kind == Kernel {
			kernels++
		} else if e.Kind != Argument {
			bytes += max(e.Bytes, 1)
		}
	}
	start = max(start, q.nextStart)
	length := float64(max(end-start, 0))
	var done int64
	for i, from := 0, start; i < len(fence); i++ {
		e, total := &fence[i], kernels
		switch {
		case e.Kind == Argument:
			continue
		case e.Kind == Kernel:
			done++
		case kernels == 0:
			done += max(e.Bytes, 1)
			total = bytes
		}
		to := start + int64(length*(float64(done)/float64(total)))
		t.draw(&q.track, e, fence, from, to, how)
		from = to
	}
}

// drawUntimed shows work of which only the time of queueing is known.
func (t *timeline) drawUntimed(q *queue, fence []Event) {
	for i := range fence {
		if e := &fence[i]; e.Kind != Argument {
			t.draw(&q.track, e, fence, e.Start, e.Start, untimed)
		}
	}
}

// drop marks that events were lost shortly before now.
func (t *timeline) drop(events, now int64) {
	if t.drops.id == 0 {
		t.drops = t.newTrack("dropped events")
	}
	t.dropped(t.drops.id, events, now)
	for _, q := range t.queues {
		for len(q.waiting) > maxWaiting {
			var fence []Event
			fence, q.waiting = cutFence(q.waiting)
			t.drawUntimed(q, fence)
		}
	}
}

// finish draws the work whose fence was never reached. The first such work on each queue is shown as lasting until now.
func (t *timeline) finish(now int64) {
	for _, id := range slices.Sorted(maps.Keys(t.queues)) {
		for q := t.queues[id]; len(q.waiting) > 0; {
			var fence []Event
			fence, q.waiting = cutFence(q.waiting)
			t.drawFence(q, fence, fence[0].Start, now, unfinished)
		}
	}
}

func (t *timeline) queue(e *Event) *queue {
	id := queueID(e.Device)<<32 | queueID(e.Queue)
	q := t.queues[id]
	if q == nil {
		var name string
		switch e.Queue {
		case UploadQueue:
			name = "uploads"
		case FetchQueue:
			name = "fetches"
		default:
			name = fmt.Sprintf("stream %d", e.Queue-FetchQueue-1)
		}
		q = &queue{track: t.newTrack(t.device(e.Device) + " " + name)}
		t.queues[id] = q
	}
	return q
}

func (t *timeline) newTrack(name string) track {
	// A viewer takes a track with its process's number for the main thread.
	const firstTrack = 1000
	id := firstTrack + t.scale.tracks.Add(1)
	t.nameTrack(id, name)
	return track{id: id, nextStart: t.origin}
}

func (t *timeline) device(index uint8) string {
	if int(index) < len(t.devices) {
		return t.devices[index]
	}
	return fmt.Sprintf("device %d", index)
}
