//go:build linux && amd64 && cgo

package shmem

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unimem/unimem/internal/goroutines"
)

// A run is deadlocked when every PE waits, and nothing is left that could end one of the waits. A put is
// complete when it returns, so that leaves three things: a kernel, a barrier that all PEs have come to, and
// a goroutine that is not among the waiters.
//
// A process is stalled while each of its PEs has a waiter, and no kernel but a barrier runs. No process can
// see all others at one moment, so a probe goes round them three times, and starts again if any has changed.
// After the second lap nothing can store a word any more unless some wait ends first. The third finds that none has.

type lap int

const (
	findStalls      lap = iota // each process has been stalled for long, and remembers how
	checkGoroutines            // none of its other goroutines can act
	confirm                    // its waiters still look in vain
)

// A stall is the state of a stalled process. Two that are equal show that nothing has happened in between.
type stall struct {
	changes uint64 // of its waiters
	arrived uint64 // the last barrier that all its PEs have come to
	awaited uint64 // the first barrier that one of its waiters or streams waits in
}

// A probe sums up the processes that it has passed in this lap.
type probe struct {
	Lap              lap
	Stalled          bool
	Arrived, Awaited uint64
	Waits            []waitingPEs
	More             bool // than Waits has room for
}

// waitingPEs are consecutive, and do the same.
type waitingPEs struct {
	First, Last int
	Activity    string // a sentence fragment, of which a PE is the subject
}

// A detector looks for a deadlock on behalf of one process.
type detector struct {
	*job
	ticksToStall atomic.Int64      // how many ticks a stall must last
	before       goroutines.Census // from before any goroutine had a PE
	current      stall
	ticks        atomic.Int64 // that current has lasted; 0 while the process is not stalled
	probed       stall        // what the probe's first lap found
}

const detectorTick = 50 * time.Millisecond

// detectors are those of all runs in this process.
var detectors sync.Map

// detectDeadlocks comes before the PEs start.
func (j *job) detectDeadlocks() (stop func()) {
	d := &detector{job: j}
	j.detector = d
	if j.timeout > 0 {
		// The time is for a timer of the program's, which no census shows.
		d.ticksToStall.Store(int64(j.timeout / 2 / detectorTick))
		d.before = goroutines.Take()
	}
	detectors.Store(d, nil)
	stopped := make(chan struct{})
	ended := inBackground(func() { d.run(stopped) })
	return func() {
		close(stopped)
		<-ended
		detectors.Delete(d)
	}
}

// run counts ticks and not time, so that a job which was suspended as a whole goes on.
func (d *detector) run(stopped <-chan struct{}) {
	d.markOwnGoroutine()
	ticker := time.NewTicker(detectorTick)
	defer ticker.Stop()
	leads := d.cluster.Index == 0 // this process starts each probe, and judges it
	probing := false
	for {
		select {
		case <-stopped:
			return
		case <-d.cluster.Failed():
			return
		case <-ticker.C:
			d.tick()
			if leads && !probing && d.stalledForLong() {
				probing = true
				d.beginLap(findStalls)
			}
		case message := <-d.cluster.FromPrevious():
			var p probe
			if err := json.Unmarshal(message, &p); err != nil {
				d.cluster.Fail(fmt.Errorf("a message makes no sense (%w); all processes must be built with one release of unimem", err))
			} else if leads {
				probing = d.endLap(p)
			} else {
				d.passOn(p)
			}
		}
	}
}

func (d *detector) tick() {
	now, _, stalled := d.look()
	if !stalled || now != d.current {
		d.ticks.Store(0)
	}
	if stalled {
		d.current = now
		d.ticks.Add(1)
	}
}

func (d *detector) stalledForLong() bool {
	needed := d.ticksToStall.Load()
	return needed > 0 && d.ticks.Load() > needed
}

// look returns the state of this process and its waiters, if it is stalled.
func (d *detector) look() (s stall, all []*waiter, stalled bool) {
	s = stall{arrived: math.MaxUint64, awaited: math.MaxUint64}
	all, s.changes = d.waiters.list()
	for _, w := range all {
		if w.barrier > 0 {
			s.awaited = min(s.awaited, w.barrier)
		}
	}
	for _, pe := range d.pes {
		if !slices.ContainsFunc(all, func(w *waiter) bool { return w.pe == pe }) {
			return s, nil, false
		}
		arrived := d.memory.BarrierSlots[pe.barrierSlot].Latest()
		s.arrived = min(s.arrived, arrived)
		if pe.queue.Past(pe.queue.Tail()) {
			continue
		}
		// A stream that has made the PE's latest arrival runs nothing else until that barrier is over.
		if arrived > pe.queuedBarrier.Load() {
			return s, nil, false
		}
		s.awaited = min(s.awaited, arrived)
	}
	return s, all, true
}

func (d *detector) beginLap(l lap) {
	d.passOn(probe{Lap: l, Stalled: true, Arrived: math.MaxUint64, Awaited: math.MaxUint64})
}

// endLap reports whether another has begun.
func (d *detector) endLap(p probe) bool {
	switch {
	case !p.Stalled || p.Awaited <= p.Arrived:
		return false
	case p.Lap < confirm:
		d.beginLap(p.Lap + 1)
		return true
	}
	d.cluster.Fail(p.deadlock())
	return false
}

func (d *detector) passOn(p probe) {
	p.Stalled = p.Stalled && d.addTo(&p)
	message, err := json.Marshal(p)
	if err != nil {
		d.cluster.Fail(err)
		return
	}
	d.cluster.SendToNext(message)
}

// addTo reports whether this process is as the lap requires.
func (d *detector) addTo(p *probe) bool {
	switch p.Lap {
	case findStalls:
		d.probed = d.current
		if !d.stalledForLong() {
			return false
		}
	case checkGoroutines:
		d.ticks.Store(1) // a census stops the program, so the next one has to wait as long again
		if d.othersMayAct() {
			return false
		}
	}
	// A kernel that had ended by this first look has left its stores for the waiters to see.
	first, all, stalled := d.look()
	if !stalled || first != d.probed {
		return false
	}
	slices.SortStableFunc(all, func(a, b *waiter) int { return a.pe.rank - b.pe.rank })
	for _, w := range all {
		activity, ok := w.lookAgain()
		if !ok {
			return false
		}
		p.add(w.pe.rank, activity)
	}
	p.Arrived = min(p.Arrived, first.arrived)
	p.Awaited = min(p.Awaited, first.awaited)
	second, _, stalled := d.look()
	return stalled && second == first
}

// markOwnGoroutine says that the caller runs none of the program's code until the run ends.
func (j *job) markOwnGoroutine() { j.ownGoroutines.Store(goroutines.Current(), nil) }

// The goroutines of these packages never use a PE.
var internalPackages = strings.TrimSuffix(reflect.TypeFor[PE]().PkgPath(), "shmem") + "internal/"

// othersMayAct reports whether a goroutine of the program might yet use a PE. One that waits for a channel
// may be waiting for a timer, and so counts unless it has been at that place since before there were PEs.
func (d *detector) othersMayAct() bool {
	census := goroutines.Take()
	for key := range detectors.Range {
		// Two runs that are both deadlocked must not excuse each other.
		if other := key.(*detector); other == d || other.ticks.Load() > 0 && len(other.cluster.Members) == 1 {
			other.removeOwnFrom(census)
		}
	}
	for id, g := range census {
		if !g.NeedsAnother() && !g.StillReceives(d.before[id]) && !strings.HasPrefix(g.Creator, internalPackages) {
			return true
		}
	}
	return false
}

// removeOwnFrom leaves out the goroutines that serve the run, or wait in it.
func (j *job) removeOwnFrom(census goroutines.Census) {
	for id := range j.ownGoroutines.Range {
		delete(census, id.(goroutines.ID))
	}
	all, _ := j.waiters.list()
	for _, w := range all {
		delete(census, w.goroutine)
	}
}

func (p *probe) add(rank int, activity string) {
	const most = 12 // so that the probe fits in one message, and the error on a screen
	last := len(p.Waits) - 1
	switch {
	case last >= 0 && p.Waits[last].Last >= rank-1 && p.Waits[last].Activity == activity:
		p.Waits[last].Last = rank
	case len(p.Waits) < most:
		p.Waits = append(p.Waits, waitingPEs{rank, rank, activity})
	default:
		p.More = true
	}
}

func (p *probe) deadlock() error {
	var parts []string
	for _, w := range p.Waits {
		subject := fmt.Sprint("PE ", w.First)
		if w.Last > w.First {
			subject = fmt.Sprintf("each of PEs %d to %d", w.First, w.Last)
		}
		parts = append(parts, subject+" "+w.Activity)
	}
	if p.More {
		parts = append(parts, "the others wait too")
	}
	return fmt.Errorf("deadlock, with no kernel or goroutine left to end a wait: %s. If a timer is to end one, raise $UNIMEM_SHMEM_TIMEOUT",
		strings.Join(parts, "; "))
}
