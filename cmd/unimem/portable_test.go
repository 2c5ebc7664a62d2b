//go:build !(linux && amd64 && cgo)

package main

import (
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
)

// execute runs the command in this process, since an emulated one may not be able to start itself again.
func execute(args ...string) (string, error) {
	var output strings.Builder
	root := newRootCommand()
	root.SetOut(&output)
	root.SetArgs(args)
	err := root.Execute()
	return output.String(), err
}

func TestDoctorFindsOnlyTheGoDevice(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "")
	output, err := execute("doctor")
	must.Succeed(t, err)
	for _, part := range []string{"missing  other devices", "ok       device go", "programs that name no device get go"} {
		if !strings.Contains(output, part) {
			t.Errorf("the output lacks %q:\n%s", part, output)
		}
	}
}

func TestVetIsAvailable(t *testing.T) {
	output, err := execute("vet", "--help")
	must.Succeed(t, err)
	if !strings.Contains(output, "Check the kernels of Go packages") {
		t.Errorf("the help is:\n%s", output)
	}
}

func TestUnavailableSubcommandsSayWhy(t *testing.T) {
	for _, name := range []string{"build", "bench", "stat", "run"} {
		_, err := execute(name, "--flag", "argument")
		must.Fail(t, err, nil, name+" uses", "needs Linux on x86-64, and a build with cgo")
	}
}
