package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unimem/unimem/internal/checkenv"
)

type status string

const (
	statusOK      status = "ok"
	statusWarning status = "warning" // unimem works, but slower or within limits
	statusMissing status = "missing"
	statusFailed  status = "failed"
)

// A finding is the outcome of one check. Unless all is well, its text ends with what to do.
type finding struct {
	topic  string
	status status
	text   string
}

// found makes a finding whose text is formatted.
func found(topic string, s status, format string, args ...any) finding {
	return finding{topic, s, fmt.Sprintf(format, args...)}
}

func (f finding) String() string {
	head := fmt.Sprintf("%-8s %-15s ", f.status, f.topic)
	return head + strings.ReplaceAll(strings.TrimSpace(f.text), "\n", "\n"+strings.Repeat(" ", len(head)))
}

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what works on this machine, and how to get the rest",
		Long: `Check the driver, the compilers, the kernel cache, huge pages and the system's limits,
then run a small kernel on each device. The exit status is 1 only if no device runs CUDA C++.
A build that has only the go device checks that device, and fails only if that does.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return doctor(cmd.OutOrStdout()) },
	}
}

// printFindings prints each one at once, so that a check which hangs is the one after the last line.
func printFindings(w io.Writer, checks ...func() finding) error {
	for _, check := range checks {
		var f finding
		checkenv.Collect(func() { f = check() }) // the checks open each device in turn, and checkChecker has the warning that counts
		if _, err := fmt.Fprintln(w, f); err != nil {
			return err
		}
	}
	return nil
}
