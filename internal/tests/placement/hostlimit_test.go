package placement

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

const hostAllowance = 16 * MiB // as the manual states it

func withHostBlocks(blocks int64) unimem.Options {
	return unimem.Options{HostMemoryLimit: blocks * BlockBytes}
}

func wantWithinHostLimit(r *Rig, allowance int64) {
	r.T.Helper()
	if used := r.Stats().HostBytes; used > r.HostLimit+allowance {
		r.T.Fatalf("%d bytes are on the host, with a limit of %d", used, r.HostLimit)
	}
}

// residentSharedBytes counts a page once for each mapping of it.
func residentSharedBytes(t *testing.T) (bytes int64) {
	status, err := os.ReadFile("/proc/self/status")
	must.Succeed(t, err)
	_, rest, _ := strings.Cut(string(status), "RssShmem:")
	must.Succeed(t, ErrorOf(fmt.Sscan(rest, &bytes)))
	return bytes << 10
}

// hostFileBytes is what Linux has given to the file of the host's copy.
func hostFileBytes(t *testing.T) (bytes int64) {
	for _, file := range ArenaFiles(t) {
		var stat unix.Stat_t
		must.Succeed(t, unix.Fstat(file, &stat))
		if name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file)); !strings.Contains(name, "unimem-sim") {
			bytes += 512 * stat.Blocks
		}
	}
	return bytes
}

func TestDataBeyondTheHostLimitIsAnOrdinarySlice(t *testing.T) {
	On(t, Discrete, withHostBlocks(12), func(t *testing.T, r *Rig) {
		const n = 2*Chunk + 5
		before := residentSharedBytes(t)
		small, s := r.Filled(3*Block, 9), r.Make(n)
		must.Equal(t, "device bytes after Make", r.Stats().DeviceBytes, 2*ChunkBytes+BlockBytes)
		r.WantLayout(s[:Chunk], "d16")
		InShares(s, 8, func(share []uint32, offset uint32) { HostFill(share, 1+offset) })
		r.Run("scramble", n, s, n, 0)
		r.WantMoved(0, 0, func() { r.Run("scramble", n, s, n, 0) })
		WantEach(t, s, Tripled(1, 2))
		WantEach(t, small, From(9))
		r.WantLayout(s[:Chunk], "d16")
		r.WantLayout(s[2*Chunk-Block:2*Chunk], "b1")

		must.Succeed(t, unimem.Prefetch(s, unimem.Host, nil))
		must.Equal(t, "faults after a prefetch", r.During(func() { WantEach(t, s[:2*Block], Tripled(1, 2)) }).ReadFaults, 0)

		wantWithinHostLimit(r, 0)
		must.Equal(t, "the system agrees with HostBytes", hostFileBytes(t) <= r.Stats().HostBytes, true)
		if t.Name() == "TestDataBeyondTheHostLimitIsAnOrdinarySlice/sim" { // a driver has shared memory of its own
			must.Equal(t, "resident memory is within the limit", residentSharedBytes(t)-before <= r.HostLimit+MiB, true)
		}
	})
}

func TestMakeTakesTheHostAndTheDevicesTogether(t *testing.T) {
	options := unimem.Options{HostMemoryLimit: 12 * BlockBytes, MemoryLimit: ChunkBytes}
	On(t, Discrete, options, func(t *testing.T, r *Rig) {
		must.Fail(t, ErrorOf(unimem.Make[uint32](r.Runtime, Chunk+13*Block)), unimem.ErrOutOfMemory, "host memory limit is 24 MiB")
		const n = Chunk + 6*Block
		s := r.Filled(n, 1)
		r.Run("scramble", n, s, n, 0)
		WantEach(t, s, Tripled(1, 1))
		r.WantLayout(s[Chunk:], "p6") // a full device evicts nothing that the host has no room for
		wantWithinHostLimit(r, 0)
		must.Fail(t, ErrorOf(unimem.Make[uint32](r.Runtime, 7*Block)), unimem.ErrOutOfMemory, "devices have room for 0 MiB")
		rest := r.Filled(6*Block, 2)
		WantEach(t, s, Tripled(1, 1))
		wantWithinHostLimit(r, hostAllowance)
		must.Succeed(t, errors.Join(unimem.Free(s), unimem.Free(rest)))
		WantEach(t, r.Make(n), Zero)
	})
	On(t, Peers, options, func(t *testing.T, r *Rig) {
		s := r.Filled(2*Chunk, 1)
		r.WantEverywhere(s, 5, 6)
		r.WantEverywhere(s, Chunk+5, Chunk+6)
	})
	On(t, []string{"cpu"}, options, func(t *testing.T, r *Rig) {
		r.Make(12 * Block)
		must.Fail(t, ErrorOf(unimem.Make[uint32](r.Runtime, 1)), unimem.ErrOutOfMemory, "host memory limit")
	})
}

func TestEarlierMemoryYieldsToWhatNeedsItsRoom(t *testing.T) {
	On(t, Discrete, unimem.Options{HostMemoryLimit: 24 * BlockBytes, MemoryLimit: 24 * BlockBytes}, func(t *testing.T, r *Rig) {
		first := r.Filled(14*Block, 1)
		onHost := r.MakeWith(14*Block, unimem.OnHost())
		HostFill(onHost, 2)
		r.WantLayout(first, "d14")
		WantEach(t, first, From(1))
		wantWithinHostLimit(r, 0)

		must.Succeed(t, unimem.Free(onHost))
		r.MakeWith(20*Block, unimem.OnDevice(r.Devices()[0]))
		r.WantLayout(first, "h14")
		WantEach(t, first, From(1))
		wantWithinHostLimit(r, 0)
	})
}

func TestOnDeviceMemoryLeavesTheHostsRoomToOthers(t *testing.T) {
	On(t, Discrete, withHostBlocks(24), func(t *testing.T, r *Rig) {
		weights := r.MakeWith(14*Block, unimem.OnDevice(r.Devices()[0]))
		r.Run("fill", len(weights), unimem.Out(weights), len(weights), 1)
		must.Succeed(t, r.Sync())
		r.WantLayout(r.Filled(14*Block, 2), "h14")
		must.Equal(t, "device bytes", r.Stats().DeviceBytes, 14*BlockBytes)
		WantEach(t, weights, From(1))
		wantWithinHostLimit(r, 0)
	})
}

func TestWorkInPlaceGetsRoomOrSaysWhyNot(t *testing.T) {
	On(t, Discrete, withHostBlocks(6), func(t *testing.T, r *Rig) {
		small, large := r.Filled(Block, 1), r.Filled(7*Block, 2)
		r.Run("scramble", Block, unimem.Concurrent(small), Block, 0)
		err := r.Launch(r.Kernels["scramble"], OneThread, unimem.Concurrent(large), 1, 0)
		must.Fail(t, err, unimem.ErrOutOfMemory, "must be in the host's memory")
		must.Succeed(t, r.Sync())
		WantEach(t, small, Tripled(1, 1))
		WantEach(t, large, From(2))
	})
	// Each chunk passes through the host on its way to a device that is no peer.
	On(t, []string{"sim-apart,sim-apart", "cuda-apart,cuda-apart"}, withHostBlocks(24), func(t *testing.T, r *Rig) {
		s := r.Filled(2*Chunk, 1)
		r.WantEverywhere(s, Chunk+5, Chunk+6)
		must.Equal(t, "bytes on the second device", r.Devices()[1].Stats().DeviceBytes >= 2*ChunkBytes, true)
		wantWithinHostLimit(r, 0)
	})
}

// With REP MOVSB, as copy has it, one instruction needs several blocks at once.
func TestManyGoroutinesShareAFewBlocks(t *testing.T) {
	On(t, Discrete, withHostBlocks(1), func(t *testing.T, r *Rig) {
		const goroutines, n = 12, 2000
		from, to := r.Computed((goroutines+1)*Block, 1), r.Make((goroutines+1)*Block)
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(goroutines))
		stop := Meanwhile(t, func() error {
			runtime.GC()
			return nil
		})
		var all sync.WaitGroup
		for g := range goroutines {
			edge := (g + 1) * Block
			all.Go(func() { copy(to[edge-n/2:][:n], from[edge-n/2+1:][:n]) })
		}
		all.Wait()
		stop()
		for g := range goroutines {
			lo := (g+1)*Block - n/2
			WantEach(t, to[lo:lo+n], From(uint32(lo+2)))
		}
		wantWithinHostLimit(r, 3*BlockBytes)
	})
}

func TestHoldsTakeNoMoreThanTheHostsRoom(t *testing.T) {
	On(t, Discrete, withHostBlocks(12), func(t *testing.T, r *Rig) {
		other, s := r.Filled(4*Block, 7), r.Computed(Chunk, 1)
		must.Fail(t, ErrorOf(unimem.Hold(s)), unimem.ErrOutOfMemory, "no room to hold")
		release := r.Hold(s[:12*Block])
		must.Fail(t, ErrorOf(unimem.Hold(s[13*Block:][:1])), unimem.ErrOutOfMemory, "no room to hold")
		r.Hold(s[5:10])()
		r.Run("scramble", Chunk, s, Chunk, 0)
		faults := r.During(func() { WantEach(t, s[:12*Block], Tripled(1, 1)) })
		must.Equal(t, "faults under the hold", faults.ReadFaults, 0)
		file := TempFile(t)
		must.Succeed(t, ErrorOf(file.Write(mem.BytesOf(s[12*Block:]))))
		WantEach(t, s, Tripled(1, 1))
		WantEach(t, other, From(7))
		wantWithinHostLimit(r, hostAllowance)

		must.Succeed(t, r.Close())
		WantEach(t, s[:12*Block], Tripled(1, 1))
		release()
	})
}

func TestMakeLeavesTheRoomThatHoldsHave(t *testing.T) {
	On(t, Discrete, withHostBlocks(6), func(t *testing.T, r *Rig) {
		s := r.Computed(Chunk, 1)
		defer r.Hold(s[:4*Block])()
		must.Fail(t, ErrorOf(unimem.Make[uint32](r.Runtime, 6*Block, unimem.OnHost())), unimem.ErrOutOfMemory, "host memory limit")
		rest, err := unimem.Make[uint32](r.Runtime, 2*Block, unimem.OnHost())
		must.Succeed(t, err)
		HostFill(rest, 2)
		var written bytes.Buffer
		must.Succeed(t, ErrorOf(unimem.Write(&written, s[4*Block:][:2*Block])))
		must.Equal(t, "Write gives the slice's bytes", bytes.Equal(written.Bytes(), mem.BytesOf(s[4*Block:][:2*Block])), true)
		wantWithinHostLimit(r, hostAllowance)
	})
}

func TestSystemCallsComeUpShort(t *testing.T) {
	On(t, Discrete, withHostBlocks(4), func(t *testing.T, r *Rig) {
		const n = 7*Block + 3
		from, to := mem.BytesOf(r.Computed(n, 1)), r.Make(n)
		file := TempFile(t)
		written, err := unix.Pwrite(int(file.Fd()), from, 0)
		must.Succeed(t, err)
		must.Equal(t, "the bytes of one call", written, 2*BlockBytes)
		inThirds := func(call func(int, [][]byte, int64) (int, error), b []byte) {
			for done := 0; done < len(b); {
				rest := b[done:]
				n, err := call(int(file.Fd()), [][]byte{nil, rest[:len(rest)/3], rest[len(rest)/3:]}, int64(done))
				must.Succeed(t, err)
				must.Equal(t, "the call makes progress", n > 0, true)
				done += n
			}
		}
		inThirds(unix.Pwritev, from)
		inThirds(unix.Preadv, mem.BytesOf(to))
		WantEach(t, to, From(1))
		wantWithinHostLimit(r, 0)

		// A datagram stays whole, although its parts take more than a call may otherwise have.
		sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		must.Succeed(t, err)
		defer func() { must.Succeed(t, errors.Join(unix.Close(sockets[0]), unix.Close(sockets[1]))) }()
		var parts [][]byte
		for block := range 5 {
			parts = append(parts, from[block*BlockBytes:][:4])
		}
		got := make([]uint32, 5)
		must.Succeed(t, errors.Join(ErrorOf(unix.Writev(sockets[0], parts)), ErrorOf(unix.Read(sockets[1], mem.BytesOf(got)))))
		WantEach(t, got, func(i uint32) uint32 { return 1 + i*Block })
	})
}

func TestTransfersLeaveNoHostCopyOfOnDeviceMemory(t *testing.T) {
	const n = 6*Block + 7
	plain := make([]uint32, n)
	HostFill(plain, 1)
	for name, options := range map[string]unimem.Options{"rolling": {}, "limited": withHostBlocks(4)} {
		t.Run(name, func(t *testing.T) {
			On(t, Discrete, options, func(t *testing.T, r *Rig) {
				onDevice := unimem.OnDevice(r.Devices()[0])
				read, copied := r.MakeWith(n, onDevice), r.MakeWith(n, onDevice)
				r.WantMoved(2*4*n, 0, func() {
					must.Succeed(t, ErrorOf(unimem.ReadFull(bytes.NewReader(mem.BytesOf(plain)), read)))
					must.Succeed(t, errors.Join(unimem.Copy(copied[:5], plain[:5], nil), unimem.Copy(copied[5:], plain[5:], nil)))
				})
				r.Run("add", n, read, read, copied, n)
				got := make([]uint32, n)
				r.WantMoved(0, 4*n, func() { must.Succeed(t, ErrorOf(unimem.Write(bytes.NewBuffer(mem.BytesOf(got)[:0]), read))) })
				WantEach(t, got, func(i uint32) uint32 { return 2 * (1 + i) })
				r.WantLayout(read[:6*Block], "d6")
				r.WantLayout(copied[:6*Block], "d6")
				must.Equal(t, "host bytes", r.Stats().HostBytes, 2*BlockBytes)

				count, err := unimem.ReadFull(bytes.NewReader(mem.BytesOf(plain[:Block+3])), read)
				must.Equal(t, "a short read", count == BlockBytes+12 && errors.Is(err, io.ErrUnexpectedEOF), true)
				WantEach(t, read[:Block+3], From(1))
				WantEach(t, read[Block+3:], func(i uint32) uint32 { return got[Block+3+i] })
			})
		})
	}
}

func TestALongUnalignedTransferPassesThroughTheRing(t *testing.T) {
	On(t, Discrete, withHostBlocks(12), func(t *testing.T, r *Rig) {
		const n = 4*Chunk + Block
		s, plain := r.Make(n+5), OffHeap(t, n)
		defer func() { must.Succeed(t, unix.Munmap(mem.BytesOf(plain))) }()
		HostFill(plain, 1)
		count, err := unimem.ReadFull(bytes.NewReader(mem.BytesOf(plain[:n-9])), s[5:])
		must.Equal(t, "a short read", count == 4*(n-9) && errors.Is(err, io.ErrUnexpectedEOF), true)
		clear(plain)
		must.Succeed(t, ErrorOf(unimem.Write(bytes.NewBuffer(mem.BytesOf(plain)[:0]), s[3:n+3])))
		WantEach(t, plain[2:n-7], From(1))
		WantEach(t, plain[n-7:], Zero)
		must.Equal(t, "host bytes", r.Stats().HostBytes, 2*BlockBytes)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestAWritersBytesOutliveTheRuntime(t *testing.T) {
	On(t, Discrete, withHostBlocks(4), func(t *testing.T, r *Rig) {
		_, err := unimem.Write(writerFunc(func(b []byte) (int, error) {
			must.Succeed(t, r.Close())
			must.Equal(t, "the first element", b[0], 7)
			return len(b), nil
		}), r.Computed(5*Block, 7))
		must.Fail(t, err, unimem.ErrClosed, "write")
	})
}

// The blocks that the host has written cannot go back while the kernel reads their old contents.
func TestAFullHostDoesNotHangAKernelThatWaitsForIt(t *testing.T) {
	On(t, Discrete, withHostBlocks(6), func(t *testing.T, r *Rig) {
		box, rounds := r.MakeWith(2, unimem.OnHost()), r.MakeWith(1, unimem.OnHost())
		s, out := r.Filled(7*Block, 1), r.Make(1)
		rounds[0] = 1
		r.Run("peek", 1, unimem.Out(out), unimem.In(s), 0)
		r.Run("rally", 1, unimem.Concurrent(box), 1, rounds)
		r.Run("peek", 1, unimem.Out(out), unimem.In(s), 0)
		HostFill(s, 2)
		box[0] = 1
		must.Succeed(t, r.Sync())
		must.Equal(t, "rounds", rounds[0], 1)
		must.Equal(t, "what the kernel has read", out[0], 1)
		WantEach(t, s, From(2))
	})
}

func TestAFullHostDoesNotHangTheFunctionOfADo(t *testing.T) {
	On(t, []string{"sim", "sim-exposed", "cuda"}, withHostBlocks(4), func(t *testing.T, r *Rig) {
		s, other := r.Filled(5*Block, 1), r.Computed(2*Block, 2)
		must.Succeed(t, r.Devices()[0].Stream().Do(func(unimem.Native) error {
			WantEach(t, other, From(2))
			return nil
		}, unimem.Out(s)))
	})
}

func TestGrowCopiesWhereTheDataIs(t *testing.T) {
	for name, options := range map[string]unimem.Options{"no limit": {}, "limited": withHostBlocks(2)} {
		t.Run(name, func(t *testing.T) {
			On(t, Discrete, options, func(t *testing.T, r *Rig) {
				s := r.Computed(3*Block, 1)
				r.WantMoved(0, 0, func() {
					var err error
					s, err = unimem.Grow(s, 1)
					must.Succeed(t, err)
				})
				must.Equal(t, "host bytes", r.Stats().HostBytes, 0)
				WantEach(t, s, From(1))
				WantEach(t, s[len(s):cap(s)], Zero)
			})
		})
	}
}

func TestALostDeviceTakesWhatOnlyItHad(t *testing.T) {
	IsolatedOn(t, []string{"sim"}, func(t *testing.T, r *Rig) {
		s := r.Filled(6*Block, 1)
		r.Run("crash", 1, r.Make(1), s[5*Block:], 8)
		must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "crash")
		// The cache has room for four blocks at most. Timing decides which it has besides the last.
		lost := 0
		for at := 0; at < 5*Block; at += Block {
			if err := unimem.Copy(make([]uint32, 1), s[at:][:1], nil); err != nil {
				must.Fail(t, err, unimem.ErrDeviceLost, "crash")
				WantPanic(t, func() { Sink = s[at] })
				lost++
			} else {
				WantEach(t, s[at:][:Block], From(uint32(1+at)))
			}
		}
		if lost < 2 {
			t.Errorf("%d of 6 blocks are lost, want at least 2", lost)
		}
		WantEach(t, s[5*Block:], From(1+5*Block))
	}, "UNIMEM_HOST_MEMORY_LIMIT=8MiB")
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

// Each reader keeps its buffers until all have theirs, so they compete for the room that each one adds to the cache.
func TestManyReadersAtOnceLeaveNoHostCopy(t *testing.T) {
	const readers, n = 12, 2 * Block
	On(t, Discrete, unimem.Options{}, func(t *testing.T, r *Rig) {
		for round := range uint32(4) {
			var started, done sync.WaitGroup
			started.Add(readers)
			shards := make([][]uint32, readers)
			for i := range shards {
				shards[i] = r.MakeWith(n, unimem.OnDevice(r.Devices()[0]))
			}
			plain := make([]uint32, n)
			HostFill(plain, round)
			for _, shard := range shards {
				file := bytes.NewReader(mem.BytesOf(plain))
				meet := sync.OnceFunc(func() { started.Done(); started.Wait() })
				done.Go(func() {
					if _, err := unimem.ReadFull(readerFunc(func(b []byte) (int, error) { meet(); return file.Read(b) }), shard); err != nil {
						t.Error(err)
					}
				})
			}
			done.Wait()
			for _, shard := range shards {
				r.WantLayout(shard, "d2")
				WantEach(t, shard, From(round))
				must.Succeed(t, unimem.Free(shard))
			}
			must.Succeed(t, r.Sync())
		}
	})
}
