package random

import (
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image/imagetest"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

var soakTime = flag.Duration("soak", time.Second, "how long TestSoak runs on each kind of device")

// One Runtime lives through rounds of the stress test, each with new slices, streams and modules, beside a busy
// collector and other Runtimes that come and go. What the process holds between rounds may not grow, however many there are.
// For the long run: go test ./internal/tests/random -run Soak -soak=10m -timeout=0 -v
func TestSoak(t *testing.T) {
	seed := testmode.Seed(t)
	for name, list := range map[string]string{"sim": "sim-exposed,sim-exposed", "cuda": "cuda:0,cuda:0"} {
		t.Run(name, func(t *testing.T) {
			options := unimem.Options{Devices: strings.Split(list, ","), MemoryLimit: 24 * BlockBytes}
			r := NewRig(t, options)
			watchdog := time.AfterFunc(time.Hour, func() { panic("a round of the soak test hangs") })
			defer watchdog.Stop()
			var first, now footprint
			var history []int64
			round := uint64(0)
			for start := time.Now(); !t.Failed() && (round < 2 || time.Since(start) < *soakTime); round++ {
				watchdog.Reset(3 * time.Minute)
				soakRound(t, r, options, seed<<32+round)
				// On a GPU each stream takes a while to make all the events that it will ever have.
				if now = footprintOf(t, r); round == 0 || time.Since(start) < *soakTime/5 {
					first = now
				} else if now.exceeds(first) {
					t.Errorf("after round %d the process has grown", round)
				}
				if time.Since(start) >= time.Duration(len(history))**soakTime/10 {
					history = append(history, int64(now.Program.PrivateKiB)>>10)
				}
			}
			t.Logf("%d rounds, %+v\nwarm %+v\nlast %+v\nprivate MiB over time: %v", round, r.Stats(), first, now, history)
		})
	}
}

func soakRound(t *testing.T, r *Rig, options unimem.Options, seed uint64) {
	const teams, steps = 4, 30
	var owners []*owner
	var shared [][]uint32
	for team := range uint64(teams) {
		members, theirs := newTeam(t, r, seed*teams+team)
		owners, shared = append(owners, members...), append(shared, theirs...)
	}
	stop := Meanwhile(t, func() error {
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
		return nil
	})
	defer stop()
	var all sync.WaitGroup
	defer all.Wait()
	for _, o := range owners {
		all.Go(func() {
			o.work(steps)
			o.leave()
		})
	}
	CheckVersion1(t, r.Runtime, imagetest.Version1)
	must.Succeed(t, TryOut(t, r.Devices()[0].Info().Kind, CompileKernels))
	all.Wait()
	for _, s := range shared {
		must.Succeed(t, unimem.Free(s))
	}
	must.Succeed(t, r.Sync())
}

type footprint struct {
	Program, Workers           testproc.Holdings
	Goroutines, Processes      int
	GoBytes, HostBytes         int64
	DeviceBytes, BlockMappings int64
}

func footprintOf(t *testing.T, r *Rig) footprint {
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var workers []int
	for _, p := range testproc.Descendants(os.Getpid()) {
		workers = append(workers, p.ID)
	}
	return footprint{
		testproc.HoldingsOf(os.Getpid()), testproc.HoldingsOf(workers...), runtime.NumGoroutine(), len(workers),
		int64(memory.HeapAlloc), MemfdBytes(t), r.Stats().DeviceBytes, pager.Mappings(),
	}
}

// idleHostBytes is the most that a Runtime keeps with everything freed: the pool, the buffers of transfers to and from
// OnDevice memory, and the page for staging and snapshots.
const idleHostBytes = policy.PoolBytes + policy.IdleCacheBytes + mem.HugePageBytes

// Pools and threads grow to the most that was ever needed at once. The allowances for that do not depend on time.
func (f footprint) exceeds(first footprint) bool {
	grown := func(now, first testproc.Holdings) bool {
		spareKiB := (32 + 2*now.Threads) << 10 // each thread comes to have a heap of its own in C
		return now.Files-now.StackFiles > first.Files-first.StackFiles || now.StackFiles > first.StackFiles+64+runtime.NumCPU() ||
			now.Threads > first.Threads+64+runtime.NumCPU() || now.Mappings > first.Mappings+600 ||
			(now.PrivateKiB > first.PrivateKiB+spareKiB && !Sanitized())
	}
	return grown(f.Program, first.Program) || grown(f.Workers, first.Workers) ||
		f.Goroutines > first.Goroutines+2 || f.Processes != first.Processes || f.GoBytes > first.GoBytes+4*MiB ||
		f.HostBytes > idleHostBytes || f.BlockMappings > 0
}
