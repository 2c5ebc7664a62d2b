//go:build linux && amd64 && cgo

package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"testing"
)

const actAsCommand = "UNIMEM_TEST_ACT_AS_COMMAND"

// The driver and NVRTC are loaded once in a process, so each test runs the command in a new one.
func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		main()
		return
	}
	m.Run()
}

type outcome struct {
	stdout, stderr string
	status         int
}

// shell runs a command line in which unimem is the command.
func shell(t *testing.T, line string) outcome {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-c", `unimem() { "$0" "$@"; }; `+line, self)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), actAsCommand+"=1", "UNIMEM_DEVICES=")
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// expect checks the exit status, and that each pattern matches within a line of either output.
func (o outcome) expect(t *testing.T, status int, patterns ...string) {
	t.Helper()
	output := o.stdout + o.stderr
	if o.status != status {
		t.Errorf("the exit status is %d, want %d:\n%s", o.status, status, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			t.Errorf("nothing matches %q in:\n%s", pattern, output)
		}
	}
}

func TestBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"docter":                 `unknown command "docter"`,
		"doctor now":             `unknown command "now"`,
		"bench --fast":           "unknown flag: --fast; see unimem bench --help",
		"bench --case nothing":   `no case is named "nothing"; there are vector-add, `,
		"bench --runs 0":         "the number of runs is 0",
		"bench --slice-mib -1":   "the size of a slice is -1 MiB",
		"bench --device abacus":  `"abacus": no such device`,
		"bench --device cuda:99": `"cuda:99": no such device`,
	} {
		t.Run(args, func(t *testing.T) {
			o := shell(t, "unimem "+args)
			if o.expect(t, 1, "^Error: .*"+want); o.stdout != "" {
				t.Errorf("stdout has %q", o.stdout)
			}
		})
	}
}
