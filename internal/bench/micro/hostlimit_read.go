package micro

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bytesize"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/policy"
)

// A repeatedFile stands for a large file in the system's cache, and takes less of that. It holds the sums of two inputs.
type repeatedFile struct {
	file          *os.File
	floats, times int
	inputs        harness.Inputs
}

func (f repeatedFile) bytes() int { return f.times * f.floats * harness.FloatBytes }

func (f repeatedFile) reader() io.Reader {
	var parts []io.Reader
	for range f.times {
		parts = append(parts, io.NewSectionReader(f.file, 0, int64(f.floats*harness.FloatBytes)))
	}
	return io.MultiReader(parts...)
}

func (f repeatedFile) check(right uint64, err error) error {
	if want := uint64(f.times * f.floats); err == nil && right != want {
		return fmt.Errorf("wrong result: %d of %d elements are right", right, want)
	}
	return err
}

// hostLimitRead loads a file into memory that stays on the device.
func hostLimitRead(t *harness.Trial) error {
	limit, times := hostLimitSizes(t)
	if err := cmp.Or(t.NeedDeviceMemory(), t.NeedRoom(3*limit, 2*times*limit)); err != nil {
		return err
	}
	f := repeatedFile{floats: limit / harness.FloatBytes, times: times, inputs: t.NewInputs()}
	contents := make([]float32, f.floats)
	for i := range contents {
		contents[i] = f.inputs.A.At(i) + f.inputs.B.At(i)
	}
	var err error
	if f.file, err = t.ScratchFile(harness.Cast[byte](contents)); err != nil {
		return err
	}
	side, err := openHostLimited(t)
	if err != nil {
		return err
	}
	data, err := unimem.Make[float32](side.Runtime, times*f.floats, unimem.OnDevice(side.Devices()[0]))
	if err != nil {
		return err
	}
	var hostBytes report.Samples
	onUnimem, byHand := "ReadFull of "+bytesize.Format(f.bytes()), "two pinned buffers"
	variants := []harness.Variant[float64]{{Name: onUnimem, Run: func() (float64, error) {
		defer func() { hostBytes = append(hostBytes, float64(side.Stats().HostBytes)) }()
		return side.load(f, data)
	}}}
	if t.HasGPU() {
		loops, err := loadingLoops(t, f, byHand)
		if err != nil {
			return err
		}
		variants = append(variants, loops...)
	}
	seconds, err := t.Times(variants...)
	if err != nil {
		return err
	}
	t.ReportRatioOnGPU(seconds, onUnimem, byHand, report.AtMost(1.05))
	// The check of the result has a block too.
	t.Report("on the host afterwards", report.Bytes, hostBytes[1:], report.AtMost(policy.RingBytes+blockBytes))
	return nil
}

func (s *unimemSide) load(f repeatedFile, data []float32) (seconds float64, err error) {
	if err := errors.Join(s.launchPattern(data, 0), s.Sync()); err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = unimem.ReadFull(f.reader(), data)
	elapsed := time.Since(start)
	count, makeErr := unimem.Make[uint64](s.Runtime, 1)
	if err := errors.Join(err, makeErr); err != nil {
		return 0, err
	}
	for i := 0; i < f.times && err == nil; i++ {
		err = s.Launch(s.countRight, countingGrid, count, data[i*f.floats:][:f.floats], f.floats, int(f.inputs.A), int(f.inputs.B))
	}
	if err := errors.Join(err, s.Sync()); err != nil {
		return 0, err
	}
	right := count[0]
	return elapsed.Seconds(), f.check(right, unimem.Free(count))
}

// loadingLoops returns the loop by hand with each kind and size of buffer. They share a name, so the fastest counts.
func loadingLoops(t *harness.Trial, f repeatedFile, name string) (variants []harness.Variant[float64], err error) {
	side, err := openDriver(t)
	if err != nil {
		return nil, err
	}
	loop := loadingLoop{driverSide: side}
	var failures [4]error
	loop.data, failures[0] = side.Alloc(f.bytes())
	loop.count, failures[1] = side.newCounter(8)
	loop.sent[0], failures[2] = side.NewEvent()
	loop.sent[1], failures[3] = side.NewEvent()
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	for _, pinning := range harness.Pinnings {
		memory, err := t.Pinned(side.Direct, pinning, 2*policy.PieceBytes)
		if err != nil {
			return nil, err
		}
		for _, size := range []int{blockBytes, policy.PieceBytes} {
			variants = append(variants, harness.Variant[float64]{Name: name, Run: func() (float64, error) {
				return loop.run(f, [2][]byte{memory[:size], memory[size : 2*size]})
			}})
		}
	}
	return variants, nil
}

type loadingLoop struct {
	*driverSide
	data, count cuda.Address
	sent        [2]cuda.Event
}

func (l loadingLoop) run(f repeatedFile, buffers [2][]byte) (seconds float64, err error) {
	if err := errors.Join(l.stream.Zero(l.data, f.bytes()), l.stream.Zero(l.count, 8), l.stream.Sync()); err != nil {
		return 0, err
	}
	start, r := time.Now(), f.reader()
	for done, turn := 0, 0; done < f.bytes(); turn = 1 - turn {
		piece := buffers[turn][:min(len(buffers[turn]), f.bytes()-done)]
		if err := l.sent[turn].Sync(); err != nil {
			return 0, err
		}
		if _, err := io.ReadFull(r, piece); err != nil {
			return 0, err
		}
		if err := errors.Join(l.stream.Upload(l.data+cuda.Address(done), piece), l.stream.Record(l.sent[turn])); err != nil {
			return 0, err
		}
		done += len(piece)
	}
	err = l.stream.Sync()
	elapsed := time.Since(start)
	for i := 0; i < f.times && err == nil; i++ {
		part := l.data + cuda.Address(i*f.floats*harness.FloatBytes)
		var launch cuda.Launch
		launch, err = l.prepare("count_right", countingGrid, uint64(l.count), uint64(part), uint64(f.floats), uint64(f.inputs.A), uint64(f.inputs.B))
		if err == nil {
			err = l.launch(launch)
		}
	}
	if err != nil {
		return 0, err
	}
	return elapsed.Seconds(), f.check(l.readCounter(l.count))
}
