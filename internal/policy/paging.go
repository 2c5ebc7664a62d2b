// Package policy holds the runtime's decisions about speed. None of them can change a result.
// It does no I/O and reads no clock.
package policy

import "time"

// Paging is how the pager runs ahead of the host and shares blocks with it. The decisions themselves are in C, because
// a page fault makes them: internal/pager/predict.h describes streaks, habits and sweeps. The pager has a twin of this
// struct, in paging.h.
//
// Every number is at least 1. A rule is switched off in Rules, and not by its numbers.
type Paging struct {
	Rules Rules

	// WriteRun and ReadRun are the most blocks that one fault opens for a sequential writer or reader.
	// Longer runs take fewer faults, and move more that a loop never touches.
	WriteRun, ReadRun int
	// FetchAhead is the most blocks that are fetched beyond a run. More hide more latency, but
	// a block that waits long for its reader has left the cache that the transfer put it in.
	FetchAhead int
	// Taper is the share of what a writer has left, as 1 in Taper, that a run may take. Longer runs leave
	// the link idle at first, and then leave more for the launch to wait for.
	Taper int
	// MaxWasted is how often a block's early upload may be undone by a write before the block waits
	// for the launch instead. One copy dirties its first block twice, so 1 would be too few.
	MaxWasted int

	// These are the thresholds of the habits: how often the host must have done something before the pager expects it
	// again. Lower numbers adapt sooner, and guess wrong more often.
	ScatteredWrites, LoneReads, Rewrites, Turns int
	// Recycled is how many freed allocations of a slab must have been inputs or results, before new ones count as such.
	Recycled int
	// HabitDepth is how many times its threshold a habit's score may reach. A deeper habit survives more exceptions,
	// and takes longer to unlearn. A score must fit in a byte.
	HabitDepth int
	// MaxDirtyPages is how many pages of a block are opened singly before the whole block is. Each costs a fault,
	// and together they cost about what an upload of the block does. It is at most 128.
	MaxDirtyPages int
	// A lone read fetches FetchedPages pages, and FetchedPagesBehind of them lie before the touched one.
	FetchedPages, FetchedPagesBehind int
	// MaxRewriteBytes is the largest result whose rewrite is guessed, since a wrong guess uploads all of it.
	MaxRewriteBytes int
	// RewriteGuesses is how many rewrites are guessed in a row before one fault checks that the write still comes.
	RewriteGuesses int
	// MaxSnapshotBytes is the largest input that stays open. Copying a larger one takes longer than protecting it twice.
	MaxSnapshotBytes int
	// MaxComparedBytes is how much of an open input is compared in vain, over several launches, before it is protected.
	// That takes about as long as a fault and two changes of protection. Each comparison counts a page more than it has.
	MaxComparedBytes int
	// UnpinnedFaults is how many faults a chunk has before even a lone read pins it. Pinning takes about as long as it
	// would have saved that many faults.
	UnpinnedFaults int

	// FewQueues is the most queues that a device may have for Rules.FetchBehindWriter to apply. More of them share
	// the hardware's queues, where a fetch that waits for a kernel would hold up other streams.
	FewQueues int
	// FewestGathered is the fewest partly dirty blocks that Rules.Gather applies to. Fewer go faster as copies.
	FewestGathered int
	// MaxSkippedFences is how many fences in a row Rules.DeferFences may leave out. A full queue can wait for room only
	// at a fence that was placed, so this must be small beside the 512 launches that fill a queue.
	MaxSkippedFences int

	// Grace keeps launches off a block whose fault has just been served. If it is too short, the access faults again
	// before it has run. If it is too long, a launch from another thread is delayed.
	Grace time.Duration
	// LeaseTimeout keeps launches off a block that a goroutine is waiting for, while that goroutine is not running.
	// It must outlast the time slices that Go gives other goroutines meanwhile.
	LeaseTimeout time.Duration
}

var defaults = Paging{
	WriteRun: 8, ReadRun: 2, FetchAhead: 2, Taper: 4, MaxWasted: 2,
	ScatteredWrites: 16, LoneReads: 2, Rewrites: 2, Turns: 2, Recycled: 4, HabitDepth: 4,
	MaxDirtyPages: 4, FetchedPages: 16, FetchedPagesBehind: 4, MaxRewriteBytes: 64 << 10, RewriteGuesses: 16,
	MaxSnapshotBytes: 128 << 10, MaxComparedBytes: 256 << 10, UnpinnedFaults: 256,
	FewQueues: 8, FewestGathered: 4, MaxSkippedFences: 32,
	Grace: 30 * time.Microsecond, LeaseTimeout: 100 * time.Millisecond,
}

func withRules(rules Rules) Paging {
	paging := defaults
	paging.Rules = rules
	return paging
}

// Lazy moves a block only when a launch or the host needs it.
var Lazy = withRules(Rules{BackOff: true, OpenDirty: true, FetchBehindWriter: true, Gather: true, DeferFences: true})

// Rolling also uploads behind writers, fetches ahead of readers, and learns from earlier cycles. It has every rule.
var Rolling = withRules(allRules())

// PoolBytes is how much freed memory a Runtime keeps backed. Backing costs about 200 ms for each
// GiB, which a program that makes and frees scratch slices in a loop would pay every time.
const PoolBytes = 256 << 20

// PieceBytes is how much an API call moves at a time when it overlaps host work with transfers.
// Smaller copies no longer fill the link.
const PieceBytes = 8 << 20
