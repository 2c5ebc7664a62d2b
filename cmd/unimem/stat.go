//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/printable"
)

type statFlags struct {
	every     time.Duration
	top       int
	all, json bool
}

func newStatCommand() *cobra.Command {
	var f statFlags
	cmd := &cobra.Command{
		Use:   "stat PID",
		Short: "Show the counters of a running program",
		Long: `Show what a running program has moved, for each of its Runtimes, devices and allocations.

The program needs no setting and takes no part: its counters are read through /proc, which
the kernel allows to the same user and to root.`,
		Example: "  unimem stat 4242\n  unimem stat --every 1s $(pgrep -n outofcore)",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the ID of one process; see unimem stat --help")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			pid, err := strconv.ParseInt(args[0], 10, 32)
			switch {
			case err != nil || pid <= 0:
				return fmt.Errorf("%q is not a process ID; pgrep NAME finds one", args[0])
			case cmd.Flags().Changed("every") && f.every <= 0:
				return fmt.Errorf("--every is %v; give a time such as 1s", f.every)
			case f.top < 0:
				return fmt.Errorf("--top is %d; give 0 or more, or use --all", f.top)
			}
			return f.run(cmd.OutOrStdout(), cmd.ErrOrStderr(), int(pid))
		},
	}
	flags := cmd.Flags()
	flags.DurationVarP(&f.every, "every", "e", 0, "refresh at this `interval`, such as 1s, until the process ends")
	flags.IntVarP(&f.top, "top", "n", 10, "show the `N` allocations that moved most")
	flags.BoolVarP(&f.all, "all", "a", false, "show every allocation")
	flags.BoolVar(&f.json, "json", false, "print JSON, one line for each refresh")
	cmd.MarkFlagsMutuallyExclusive("top", "all")
	return cmd
}

func (f *statFlags) run(stdout, stderr io.Writer, pid int) error {
	process, err := ledger.OpenProcess(pid)
	if err != nil {
		return explainStatError(pid, err)
	}
	defer process.Close()
	for first := true; ; first = false {
		next := time.Now().Add(f.every)
		snapshots, err := process.Snapshots()
		switch {
		case !first && errors.Is(err, ledger.ErrNoProcess):
			fmt.Fprintf(stderr, "process %d has ended\n", pid)
			return nil
		case err != nil:
			return explainStatError(pid, err)
		case f.every == 0 && len(snapshots) == 0:
			return fmt.Errorf("process %d (%s) has no open Runtime; --every 1s waits for one", pid, printable.Text(process.Command))
		}
		report := statReport{PID: pid, Command: process.Command, Time: time.Now(), Runtimes: []runtimeStats{}}
		for _, s := range snapshots {
			report.Runtimes = append(report.Runtimes, summarize(s, f.shown(len(s.Allocations))))
		}
		if err := f.show(stdout, report, first); err != nil || f.every == 0 {
			return err
		}
		for time.Now().Before(next) && !process.Ended() {
			time.Sleep(min(time.Until(next), 100*time.Millisecond))
		}
	}
}

// shown returns how many of a Runtime's allocations to list.
func (f *statFlags) shown(allocations int) int {
	if f.all {
		return allocations
	}
	return min(f.top, allocations)
}

func (f *statFlags) show(w io.Writer, report statReport, first bool) error {
	if f.json {
		line, err := report.jsonLine()
		if err == nil {
			_, err = w.Write(line)
		}
		return err
	}
	text := report.table()
	if fd, ok := terminal(w); ok && f.every > 0 && os.Getenv("TERM") != "dumb" {
		_, height, _ := term.GetSize(fd)
		text = redraw(text, height)
	} else if !first {
		text = "\n" + text
	}
	_, err := io.WriteString(w, text)
	return err
}

func explainStatError(pid int, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("process %d is another user's, or forbids inspection; run this as its user or as root", pid)
	case errors.Is(err, ledger.ErrLayout):
		return fmt.Errorf("process %d: %w; use the command from the release that it was built with", pid, err)
	}
	return fmt.Errorf("process %d: %w", pid, err)
}
