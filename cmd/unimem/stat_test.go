//go:build linux && amd64 && cgo

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

const actAsSubject = "UNIMEM_TEST_ACT_AS_SUBJECT"

// A subject is a child that runs the current test's steps, one for each line of its input.
type subject struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	pid    string
}

// startSubject returns once the first step is done. In the child it never returns.
func startSubject(t *testing.T, steps ...func()) *subject {
	if os.Getenv(actAsSubject) != "" {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); steps = steps[1:] {
			steps[0]()
			fmt.Println("done")
		}
		os.Exit(0)
	}
	s := &subject{t: t, cmd: exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")}
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), actAsSubject+"=1"), os.Stderr
	output, err := s.cmd.StdoutPipe()
	must.Succeed(t, err)
	s.input, err = s.cmd.StdinPipe()
	must.Succeed(t, err)
	must.Succeed(t, s.cmd.Start())
	t.Cleanup(func() {
		_ = s.input.Close()
		must.Succeed(t, s.cmd.Wait())
	})
	s.output, s.pid = bufio.NewReader(output), strconv.Itoa(s.cmd.Process.Pid)
	s.step()
	return s
}

func (s *subject) step() {
	s.t.Helper()
	fmt.Fprintln(s.input)
	if line, _ := s.output.ReadString('\n'); line != "done\n" {
		rest, _ := io.ReadAll(s.output)
		s.t.Fatalf("the child says %s%s", line, rest)
	}
}

// end leaves the child a zombie until the test is over.
func (s *subject) end() {
	must.Succeed(s.t, s.input.Close())
	must.Succeed(s.t, unix.Waitid(unix.P_PID, s.cmd.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil))
}

func statCommand(t *testing.T, args ...string) *exec.Cmd {
	// This path works for a user who cannot reach the test's directory.
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", append([]string{"stat"}, args...)...)
	cmd.Env = append(os.Environ(), actAsCommand+"=1", "TERM=xterm")
	return cmd
}

func openLedger(t *testing.T) *ledger.Ledger {
	l, err := ledger.Open()
	must.Succeed(t, err)
	return l
}

func TestStatShowsEachRuntime(t *testing.T) {
	s := startSubject(t, func() {
		l := openLedger(t)
		l.HostBytes().Store(3 << 30)
		l.SetDMA(2048, 100)
		l.SetHostLimit(4 << 30)
		l.SetHostCache(1<<30, 9<<30)
		l.AddDevice(0, "cuda:0", 1<<30).BytesToDevice.Store(5 << 20)
		l.AddDevice(1, "cpu", 0).BytesToDevice.Store(2 << 20)
		l.AddAllocation("idle", 1<<30)
		l.AddAllocation("", 100).BytesToDevice.Store(1 << 20)
		l.AddAllocation("a\"\x1b[2J\n\t\xff\u009b\u202eé", 2048).BytesToHost.Store(6 << 20)
		l.RemoveAllocation(l.AddAllocation("freed", 1))
		openLedger(t).AddDevice(0, "sim", 0).Launches.Store(77)
	})
	shell(t, "unimem stat "+s.pid).expect(t, 0,
		`^Runtime 1: 3 GiB on the host, allocations: 3\nhost limit: 4 GiB\ncached: 9 GiB that only devices have room for, with a cache of 1 GiB on the host\nDMA: 2 KiB into scratchpads, 100 B out of them$`,
		`^ +1 GiB +0 B +5 MiB .*  cuda:0\n +none .* cpu\n +0 B +7 MiB .* total$`,
		`allocation\n +2 KiB +0 B +0 B +6 MiB .*  a"\\x1b\[2J\\n\\t\\xff\\u009b\\u202eé\n +100 B .*  #2\n.*  idle\n\nRuntime 2`,
		` 77 +0  sim$`)
	shell(t, "unimem stat -n 1 "+s.pid).expect(t, 0, `é\n  and 2 more; --all shows them$`)
	shell(t, "unimem stat --json "+s.pid).expect(t, 0, `"a\\"\\u001b\[2J\\n\\t\\ufffd\\u009b\\u202eé"`)
	for flag, want := range map[string]int{"--top 0": 0, "--top 2": 2, "--all": 3} {
		var report statReport
		must.Succeed(t, json.Unmarshal([]byte(shell(t, "unimem stat --json "+flag+" "+s.pid).stdout), &report))
		if rt := report.Runtimes[0]; len(rt.Allocations) != want || rt.LiveAllocations != 3 || rt.DMAPutBytes != 100 || rt.BytesToDevice != 7<<20 || rt.Devices[0].Limit != 1<<30 {
			t.Errorf("with %s the first Runtime is %+v", flag, rt)
		}
	}
}

func TestStatAgreesWithStats(t *testing.T) {
	const n = 1 << 20
	s := startSubject(t, func() {
		rt, err := unimem.Open(unimem.Options{Devices: []string{"sim"}, MemoryLimit: 64 << 20})
		must.Succeed(t, err)
		x, err := unimem.Make[int32](rt, n, unimem.Name("x"))
		must.Succeed(t, err)
		for i := range x {
			x[i] = 1
		}
		must.Succeed(t, unimem.Prefetch(x, rt.Devices()[0], nil))
		must.Succeed(t, rt.Sync())
		output, err := statCommand(t, "--json", strconv.Itoa(os.Getpid())).Output()
		must.Succeed(t, err)
		var report statReport
		must.Succeed(t, json.Unmarshal(output, &report))
		got, want := report.Runtimes[0], rt.Stats()
		if got.HostBytes != want.HostBytes || got.statCounters != (statCounters{
			want.BytesToDevice, want.BytesToHost, want.ReadFaults, want.WriteFaults, want.Launches, want.Evictions, want.DeviceBytes,
		}) {
			t.Fatalf("stat shows %+v, and Stats %+v", got, want)
		}
	})
	shell(t, "unimem stat "+s.pid).expect(t, 0, `^ +64 MiB +\S+ MiB +4 MiB .*  sim$`, `^ +4 MiB +\S+ MiB +4 MiB .*  x$`)
}

func TestStatFollowsAProcessToItsEnd(t *testing.T) {
	var l *ledger.Ledger
	s := startSubject(t, func() {}, func() { l = openLedger(t) }, func() { l.HostBytes().Store(5) }, func() { l.Close() })
	cmd := statCommand(t, "--json", "--every", "5ms", s.pid)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	for i, want := range []string{`"runtimes":[]`, `"host_bytes":0`, `"host_bytes":5`, `"runtimes":[]`} {
		if i > 0 {
			s.step()
		}
		for seen := false; !seen; seen = strings.Contains(lines.Text(), want) {
			if !lines.Scan() || !json.Valid(lines.Bytes()) {
				t.Fatalf("got %q while waiting for %s", lines.Text(), want)
			}
		}
	}
	s.end()
	_, err = io.Copy(io.Discard, stdout)
	must.Succeed(t, err)
	if err := cmd.Wait(); err != nil || stderr.String() != "process "+s.pid+" has ended\n" {
		t.Errorf("stat ended with %v and %q", err, stderr.String())
	}
}

func TestStatRedrawsWithinATerminal(t *testing.T) {
	const height = 12
	s := startSubject(t, func() {
		for l, i := openLedger(t), 0; i < 50; i++ {
			l.AddAllocation("x", 1)
		}
	})
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		testneed.Missing(t, "terminal", err)
	}
	defer func() { _ = screen.Close() }()
	must.Succeed(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	must.Succeed(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: height, Col: 80}))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	must.Succeed(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must.Succeed(t, err)
	cmd := statCommand(t, "--all", "--every", "1h", s.pid)
	cmd.Stdout = terminal
	must.Succeed(t, cmd.Start())
	must.Succeed(t, terminal.Close())
	frame, err := bufio.NewReader(screen).ReadString('J')
	must.Succeed(t, err)
	if !strings.HasPrefix(frame, "\x1b[H") || strings.Count(frame, "\n") != height-1 {
		t.Errorf("a terminal of %d lines got %q", height, frame)
	}
	s.end()
	must.Succeed(t, cmd.Wait())
}

func TestStatRefusesAnotherUser(t *testing.T) {
	// Only root can be two users. The kernel gives an undumpable process's files to root.
	s := startSubject(t, func() {
		openLedger(t)
		if os.Getuid() != 0 {
			must.Succeed(t, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
		}
	})
	cmd := statCommand(t, s.pid)
	if os.Getuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		testneed.Missing(t, "other-user", err)
	}
	outcome{stderr: string(output), status: cmd.ProcessState.ExitCode()}.expect(t, 1, `\AError: process \d+ is another user's`)
}

func TestStatErrors(t *testing.T) {
	s := startSubject(t, func() {}, func() {
		fd, err := unix.MemfdCreate("unimem-stats", unix.MFD_CLOEXEC)
		must.Succeed(t, err)
		must.Succeed(t, unix.Ftruncate(fd, 4096))
	})
	for args, want := range map[string]string{
		"":                    "give the ID of one process",
		s.pid + " " + s.pid:   "give the ID of one process",
		"self":                `"self" is not a process ID`,
		"0":                   `"0" is not a process ID`,
		"99999999999":         `"99999999999" is not a process ID`,
		"2147483647":          "process 2147483647: no such process",
		"--every 0 " + s.pid:  "--every is 0s",
		"--every 1 " + s.pid:  "missing unit",
		"--top -1 " + s.pid:   "--top is -1",
		"--all -n 1 " + s.pid: `\[all top\] were all set`,
		s.pid:                 "has no open Runtime",
	} {
		shell(t, "unimem stat "+args).expect(t, 1, `\AError: .*`+want)
	}
	s.step()
	shell(t, "unimem stat "+s.pid).expect(t, 1, "from another release of unimem")
	s.end()
	shell(t, "unimem stat --every 1s "+s.pid).expect(t, 1, "no such process")
}
