//go:build linux

package trace

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/testkit/must"
)

// A script is a Source.
type script struct {
	mu      sync.Mutex
	events  []Event
	dropped int64
	empty   chan struct{} // closed when a Drain next finds nothing
}

func (s *script) Drain(buffer []Event) (n int, dropped int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, dropped = copy(buffer, s.events), s.dropped
	s.events, s.dropped = s.events[n:], 0
	if n == 0 && s.empty != nil {
		close(s.empty)
		s.empty = nil
	}
	return n, dropped
}

// fault adds n events, and returns a channel that is closed once they are written.
func (s *script) fault(n int) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range n {
		at := now()
		s.events = append(s.events, Event{Kind: ReadFault, Start: at, End: at})
	}
	s.empty = make(chan struct{})
	return s.empty
}

func start(t *testing.T, path string) (*Recorder, *script) {
	t.Helper()
	s := &script{}
	r, err := Start(path, []string{"sim"}, s)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = r.Stop() })
	return r, s
}

func wantEvents(t *testing.T, path string, want int) []shown {
	t.Helper()
	text, err := os.ReadFile(path)
	must.Succeed(t, err)
	events := parse(t, text)
	if len(events) != want {
		t.Fatalf("the trace has %d events, want %d", len(events), want)
	}
	return events
}

func TestFileIsValidAfterEveryFlush(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	must.Succeed(t, os.WriteFile(path, []byte(strings.Repeat("old", 1000)), 0o644))
	r, s := start(t, path)
	wantEvents(t, path, 0)
	<-s.fault(3 * batch)
	wantEvents(t, path, 3*batch)
	s.fault(2*batch + 1)
	must.Succeed(t, errors.Join(r.Stop(), r.Stop()))
	wantEvents(t, path, 5*batch+1)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestRuntimesShareAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	must.Succeed(t, os.Symlink(path, path+".link"))
	first, a := start(t, path)
	second, b := start(t, path+".link")
	a.fault(5000)
	b.fault(3000)
	must.Succeed(t, first.Stop())
	b.fault(1)
	must.Succeed(t, second.Stop())
	third, c := start(t, path)
	c.fault(7)
	must.Succeed(t, third.Stop())
	var counts [4]int
	for _, e := range wantEvents(t, path, 8008) {
		counts[e.Pid]++
	}
	if counts != [4]int{0, 5000, 3001, 7} {
		t.Errorf("the processes have %v events", counts)
	}

	must.Succeed(t, os.WriteFile(path, []byte("replaced"), 0o600))
	fourth, d := start(t, path)
	d.fault(2)
	must.Succeed(t, fourth.Stop())
	wantEvents(t, path, 2)
}

func TestDropsAndUnfinishedWorkAreShown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	r, err := Start(path, nil, &script{events: []Event{{Kind: Kernel, Start: now()}}, dropped: 12})
	must.Succeed(t, err)
	must.Succeed(t, r.Stop())
	if e := wantEvents(t, path, 2); e[0].track != "dropped events" || e[0].Args.Events != 12 || e[1].Args.State != "unfinished" {
		t.Errorf("got %+v", e)
	}
}

func TestPathsThatCannotBeWritten(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, unix.Mkfifo(dir+"/pipe", 0o600))
	must.Succeed(t, os.WriteFile(dir+"/busy", []byte("theirs"), 0o600))
	busy, err := os.Open(dir + "/busy")
	must.Succeed(t, err)
	must.Succeed(t, flock(busy, unix.LOCK_EX))
	for path, want := range map[string]string{
		dir: "is a directory", dir + "/no/trace": "no such file", dir + "/pipe": "nothing is reading it", dir + "/busy": "another process",
	} {
		if _, err := Start(path, nil, &script{}); err == nil || !strings.Contains(err.Error(), path+`": `+want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
	if text, _ := os.ReadFile(dir + "/busy"); string(text) != "theirs" {
		t.Errorf("a trace in use became %q", text)
	}
	must.Succeed(t, busy.Close())
}

func TestFailedWriteLeavesAValidFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	r, s := start(t, path)
	<-s.fault(1)
	var limit unix.Rlimit
	must.Succeed(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must.Succeed(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: limit.Max}))
	<-s.fault(batch)
	must.Succeed(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	s.fault(1)
	if err := r.Stop(); !errors.Is(err, unix.EFBIG) {
		t.Errorf("Stop returns %v", err)
	}
	wantEvents(t, path, 1)
}

func TestPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must.Succeed(t, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	must.Succeed(t, err)
	defer func() { _ = pipe.Close() }()
	var text string
	for reader, runtimes := bufio.NewReader(pipe), 0; runtimes < 2; runtimes++ {
		r, s := start(t, path)
		s.fault(1)
		must.Succeed(t, r.Stop())
		// Each of the two names and the fault ends with two braces.
		for range 6 {
			part, err := reader.ReadString('}')
			must.Succeed(t, err)
			text += part
		}
	}
	if events := parse(t, []byte(text+"]")); len(events) != 2 {
		t.Errorf("got %s", text)
	}
}
