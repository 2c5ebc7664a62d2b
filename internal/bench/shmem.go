package bench

import (
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/shmem"
)

//go:embed shmem.cu
var shmemSource string

const (
	putsInARun = 20
	putOfBlock = 16 << 10 // bytes
)

// A player is one of two PEs on one device. Both run the whole case, and PE 0 reports it.
type player struct {
	*shmem.PE
	module *unimem.Module
	err    error // the first, after which calls do nothing

	flag                  []int32
	source, target, wrong []uint32
	rounds                int
}

func (p *player) launch(name string, g unimem.Grid, args ...any) {
	var k *unimem.Kernel
	if p.err == nil {
		k, p.err = p.module.Kernel(name)
	}
	if p.err == nil {
		p.err = p.Launch(k, g, args...)
	}
}

func (p *player) barrier() {
	if p.err == nil {
		p.err = p.Barrier()
	}
}

func symmetric[T any](p *player, n int) (s []T) {
	if p.err == nil {
		s, p.err = shmem.Make[T](p.PE, n)
	}
	return s
}

// timed includes the launches of f and the wait for them.
func (p *player) timed(count int, f func()) float64 {
	p.barrier()
	start := time.Now()
	if f(); p.err == nil {
		p.err = p.Stream().Sync()
	}
	seconds := time.Since(start).Seconds() / float64(count)
	p.barrier()
	return seconds
}

func (p *player) roundTrip(trips int) (float64, error) {
	p.rounds++
	seconds := p.timed(trips, func() {
		p.launch("ping_pong", unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}, p.flag, p.rounds*trips, trips)
	})
	if p.err == nil && int(p.flag[0]) != (p.rounds+1)*trips-1 {
		return 0, fmt.Errorf("the flag is %d after round %d", p.flag[0], p.rounds)
	}
	return seconds, p.err
}

func (p *player) putBlocks() (float64, error) {
	const ofBlock = putOfBlock / 4
	p.rounds++
	n := len(p.source)
	p.launch("number", unimem.Over(n), p.source, n, p.rounds)
	seconds := p.timed(putsInARun, func() {
		for i := 0; i < putsInARun && p.Rank() == 0; i++ {
			p.launch("put_blocks", unimem.Grid{Blocks: [3]int{(n + ofBlock - 1) / ofBlock}, Threads: [3]int{256}}, p.target, p.source, n, ofBlock)
		}
	})
	if p.Rank() == 1 {
		p.launch("count_wrong", unimem.Over(n), p.wrong, p.target, n, p.rounds)
	}
	if p.barrier(); p.err == nil && p.wrong[0] != 0 {
		return 0, fmt.Errorf("%d elements of a put are wrong", p.wrong[0])
	}
	return seconds, p.err
}

func (p *player) copy(copyOnGPU func() error) (float64, error) {
	seconds := p.timed(putsInARun, func() {
		if p.Rank() == 0 && p.err == nil {
			p.err = copyOnGPU()
		}
	})
	return seconds, p.err
}

// copier returns what makes and waits for as many device-to-device copies as a run has puts.
func (t *trial) copier(bytes int) (func() error, error) {
	gpu, err := t.openGPU()
	if err != nil {
		return nil, err
	}
	t.atEnd(gpu.Close)
	var ends [2]cuda.Address
	for i := range ends {
		if ends[i], err = gpu.Alloc(bytes); err != nil {
			return nil, err
		}
	}
	stream, err := gpu.NewStream()
	return func() (err error) {
		for i := 0; i < putsInARun && err == nil; i++ {
			err = stream.Copy(ends[0], ends[1], bytes)
		}
		return errors.Join(err, stream.Sync())
	}, err
}

func shmemOnDevice(t *trial) error {
	bytes := t.SliceBytes / 4
	if err := t.needRoom(0, 6*bytes); err != nil {
		return err
	}
	var copyOnGPU func() error
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if err != nil {
		return err
	}
	t.atEnd(rt.Close)
	if t.needGPU() == nil {
		if copyOnGPU, err = t.copier(bytes); err != nil {
			return err
		}
	}
	follower := &trial{Setup: t.Setup}
	return shmem.Run(shmem.Options{PEs: 2, Runtime: rt, HeapBytes: int64(2*bytes + 2*largePutBytes)}, func(pe *shmem.PE) error {
		p := &player{PE: pe}
		p.module, p.err = pe.Compile(shmemSource)
		p.flag, p.wrong = symmetric[int32](p, 1), symmetric[uint32](p, 1)
		p.source, p.target = symmetric[uint32](p, bytes/4), symmetric[uint32](p, bytes/4)
		if p.err != nil {
			return p.err
		}
		return p.play([]*trial{t, follower}[pe.Rank()], copyOnGPU)
	})
}

func (p *player) play(t *trial, copyOnGPU func() error) error {
	trips, err := interleave(t, variant[float64]{"round trip", func() (float64, error) { return p.roundTrip(20 * t.HostOperations) }})
	if err != nil {
		return err
	}
	t.report("round trip between two kernels", Seconds, trips[0], t.onGPU(atMost(1.5e-6)))

	put := variant[float64]{"block-wide put of " + Bytes.format(float64(4*len(p.source))), p.putBlocks}
	if copyOnGPU == nil {
		times, err := interleave(t, put)
		if err != nil {
			return err
		}
		t.report(put.name, Seconds, times[0], nil)
	} else if err := t.compare("rate of the put / rate of the copy", atLeast(0.9), [2]variant[float64]{put, {"device-to-device copy", func() (float64, error) {
		return p.copy(copyOnGPU)
	}}}); err != nil {
		return err
	}

	runs, err := interleave(t, variant[hostTimes]{"host", func() (hostTimes, error) {
		return timeHost(p.PE, repeats{t.HostOperations, t.HostOperations / 50})
	}})
	if err != nil {
		return err
	}
	for i, target := range [...]*Target{atMost(25e-6), nil, atMost(25e-6), nil} {
		t.report("host: "+hostOperations[i], Seconds, column(runs[0], func(times hostTimes) float64 { return times[i] }), t.onGPU(target))
	}
	return nil
}
