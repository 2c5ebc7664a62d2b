package unimem

import (
	"fmt"
	"testing"
	"time"
)

var replicating = append([]string{"sim,sim,sim", "cuda,sim,cuda"}, anyTwo...)

func (r *rig) readMostly(n int, seed uint32) []uint32 {
	r.t.Helper()
	s := r.filled(n, seed)
	must(r.t, Advise(s, ReadMostly(true)))
	return s
}

// wantEverywhere checks element i of s as each device sees it.
func (r *rig) wantEverywhere(s []uint32, i int, value uint32) {
	r.t.Helper()
	for _, d := range r.Devices() {
		out := r.make(1)
		r.runOn(d.Stream(), "peek", 1, Out(out), In(s), i)
		want(r.t, "the element", out[0], value)
		must(r.t, Free(out))
	}
}

func (r *rig) uploaded(s []uint32) int64 {
	r.t.Helper()
	stats, err := StatsOf(s)
	must(r.t, err)
	return stats.BytesToDevice
}

func TestReadMostlyDataIsUploadedOnceToEachDevice(t *testing.T) {
	on(t, replicating, Options{}, func(t *testing.T, r *rig) {
		for _, n := range []int{5, block / 4, chunk + block + 1} {
			s := r.readMostly(n, 1)
			for round := range 10 {
				r.wantEverywhere(s, n-1, uint32(n))
				want(t, "the host's element", s[round%n], uint32(1+round%n))
				want(t, "bytes uploaded", r.uploaded(s), int64(4*n*len(r.Devices())))
			}
			extents, err := Where(s)
			must(t, err)
			want(t, "extents, and devices with a copy", [2]int{len(extents), len(extents[0].OnDevices)}, [2]int{1, len(r.Devices())})
		}
	})
}

func TestAWriteDropsTheReplicasOfItsBlock(t *testing.T) {
	on(t, anyTwo, Options{}, func(t *testing.T, r *rig) {
		const n, i = 4 * block, 2*block + 5
		a, b := r.both()
		writers := map[string]func(s []uint32) uint32{
			"the host":  func(s []uint32) uint32 { s[i] = 7; return 7 },
			"the home":  func(s []uint32) uint32 { r.runOn(a, "fill", 1, s[i:i+1], 1, 8); return 8 },
			"a replica": func(s []uint32) uint32 { r.runOn(b, "fill", 1, s[i:i+1], 1, 9); return 9 },
			"Copy":      func(s []uint32) uint32 { must(t, Copy(s[i:i+1], []uint32{10}, nil)); return 10 },
			"Discard":   func(s []uint32) uint32 { must(t, Discard(s[2*block:3*block], nil)); return 0 },
			"a hold":    func(s []uint32) uint32 { defer r.hold(s[i : i+1])(); s[i] = 11; return 11 },
			"Concurrent": func(s []uint32) uint32 {
				r.runOn(b, "fill", 1, Concurrent(s[i:i+1]), 1, 12)
				must(t, b.Sync())
				return 12
			},
		}
		for name, write := range writers {
			t.Log(name)
			s := r.readMostly(n, 1)
			r.wantEverywhere(s, i, 1+i)
			r.wantEverywhere(s, i, write(s))
			r.wantEverywhere(s, 3, 4)
			if name == "the host" {
				want(t, "bytes uploaded", r.uploaded(s), 2*(4*n+blockBytes))
			}
			must(t, Free(s))
		}
	})
}

func TestAWriteDoesNotReachAnEarlierReaderOfAReplica(t *testing.T) {
	on(t, anyTwo, Options{}, func(t *testing.T, r *rig) {
		const n = 2 * block
		_, b := r.both()
		other, err := b.Device().NewStream()
		must(t, err)
		s, outs := r.readMostly(n, 0), [][]uint32{}
		r.peek(s, 0)
		for round := range uint32(4) {
			st, out := []*Stream{b, other}[round%2], r.make(n)
			hostFill(s, round)
			r.runOn(st, "dawdle", 1, 30_000_000>>(4*(round%2)))
			r.runOn(st, "add", n, Out(out), s, s, n)
			outs = append(outs, out)
		}
		r.wantAt(s, "on1")
		for round, out := range outs {
			wantEach(t, out, func(i uint32) uint32 { return 2 * (uint32(round) + i) })
		}
	})
}

func TestReplicasChangeNoPointerThatAKernelCanKeepOrCompare(t *testing.T) {
	on(t, anyTwo, Options{}, func(t *testing.T, r *rig) {
		const n = chunk + block
		_, b := r.both()
		s, out := r.readMostly(n, 1), r.make(1)
		r.wantEverywhere(s, 0, 1)
		must(t, Advise(s[chunk:], ReadMostly(false)))
		r.runOn(b, "distance", 1, out, s[:1], s[chunk:])
		want(t, "distance", out[0], chunk)

		pointers, err := Make[Ptr[uint32]](r.Runtime, 1)
		must(t, err)
		r.runOn(b, "point_at", 1, pointers, s[5:6], Reaches())
		want(t, "stored pointer", pointers[0].Get(), &s[5])

		r.runOn(b, "add", block, s[:block], s[:block], s[:block], block)
		r.wantEverywhere(s[:block], 3, 8)
	})
}

func TestPrefetchMakesAReplica(t *testing.T) {
	on(t, anyTwo, Options{}, func(t *testing.T, r *rig) {
		const n = 3 * block
		s := r.readMostly(n, 1)
		for _, d := range r.Devices() {
			r.wantMoved(4*n, 0, func() { must(t, Prefetch(s, d, nil)) })
		}
		r.wantAt(s, "on0 on1")
		r.wantEverywhere(s, 9, 10)
		want(t, "bytes uploaded", r.uploaded(s), 2*4*n)
	})
}

func TestReplicasStayWithinTheLimitAndGiveWay(t *testing.T) {
	const limit = 9 * blockBytes
	on(t, anyTwo, Options{MemoryLimit: limit}, func(t *testing.T, r *rig) {
		_, b := r.both()
		for _, blocks := range []int{3, 8, 12} {
			s := r.readMostly(blocks*block, 1)
			for range 4 {
				r.wantEverywhere(s, 5, 6)
				want(t, fmt.Sprint(blocks, " blocks are within the limit"), b.Device().Stats().DeviceBytes <= limit, true)
			}
			newcomer := r.filled(9*block, 2)
			must(t, Prefetch(newcomer, b.Device(), nil))
			r.wantAt(newcomer, "on1")
			r.wantEverywhere(s, 5, 6)
			must(t, Free(s))
			must(t, Free(newcomer))
		}
	})
}

func TestDiscardGivesReplicasBack(t *testing.T) {
	on(t, anyTwo, Options{}, func(t *testing.T, r *rig) {
		s := r.readMostly(3*block, 1)
		r.wantEverywhere(s, 0, 1)
		deviceBytes := func() int64 {
			stats, err := StatsOf(s)
			must(t, err)
			return stats.DeviceBytes
		}
		want(t, "device bytes", deviceBytes(), 2*3*blockBytes)
		must(t, Discard(s, nil))
		must(t, r.Sync())
		want(t, "device bytes", deviceBytes(), 0)
		r.wantEverywhere(s, 0, 0)
	})
}

// A reader is given a replica, and then waits. The concurrent kernel starts meanwhile, writes after the replica is
// filled, and has ended when the call that fills it goes on.
func TestAReplicaFilledBesideAConcurrentKernelIsNotKept(t *testing.T) {
	for _, name := range discrete {
		t.Run(name, func(t *testing.T) {
			r, _ := wrappedRig(t, 100*time.Millisecond, name, name)
			replicateBesideAConcurrentKernel(t, r)
		})
	}
}

func replicateBesideAConcurrentKernel(t *testing.T, r *rig) {
	a, b := r.both()
	s, out := r.readMostly(2, 1), r.makeWith(1, OnHost())
	// These place the chunks, so that no later launch waits for that, and leave the replicas out of date.
	r.runOn(b, "peek", 1, out, In(s), 0)
	r.runOn(a, "fill", 1, Concurrent(s[:1]), 1, 6)
	must(t, r.Sync())

	r.delay(a)
	r.runOn(a, "fill", 1, out, 1, 0)
	read := make(chan error, 1)
	go func() { read <- b.Launch(r.kernels["peek"], one, out, In(s[1:]), 0) }()
	time.Sleep(10 * time.Millisecond)
	r.delay(a)
	r.runOn(a, "fill", 1, Concurrent(s[:1]), 1, 7)
	must(t, <-read)
	must(t, r.Sync())
	r.runOn(b, "peek", 1, out, In(s), 0)
	want(t, "the element", out[0], 7)
}
