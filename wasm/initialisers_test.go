//go:build linux && amd64 && cgo

package wasm

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/unimem/unimem/internal/device/wasm32/preinit"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

const modulePath = "github.com/unimem/unimem"

var everyBuild = flag.Bool("builds.all", false, "also test the builds for which every package must be compiled again")

func needGoAndSource(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testneed.Missing(t, "go", err)
	}
	if _, err := os.Stat("../go.mod"); err != nil {
		testneed.Missing(t, "source", err)
	}
}

func output(t *testing.T, folder string, words ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir = folder
	text, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", words, err, text)
	}
	return string(text)
}

// The program's module is named "app", so Go initialises its packages as early as their imports allow.
func TestInitialisersTakeEffectOnce(t *testing.T) {
	needGoAndSource(t)
	root, err := filepath.Abs("..")
	must.Succeed(t, err)
	folder := t.TempDir()
	must.Succeed(t, os.CopyFS(folder, os.DirFS("testdata/effects")))
	output(t, folder, "cp", root+"/go.mod", root+"/go.sum", ".")
	output(t, folder, "go", "mod", "edit", "-module=app", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+root)
	output(t, folder, "cc", "-shared", "-fPIC", "-o", "library.so", "library/library.c")
	withLibrary := "-extldflags=-Wl,--no-as-needed," + folder + "/library.so"

	// These differ only in how they are linked, which spares compiling every package again.
	builds := map[string][]string{
		"plain":    {"-ldflags=-w " + withLibrary},
		"stripped": {"-ldflags=-s " + withLibrary},
		"static":   {"-ldflags=-s -extldflags=-static"},
	}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		builds = map[string][]string{"race": {"-race", "-ldflags=-w " + withLibrary}}
	} else if *everyBuild {
		builds["PIE"] = []string{"-buildmode=pie", "-trimpath", "-ldflags=-s " + withLibrary}
		builds["unoptimised"] = []string{"-gcflags=all=-N -l", "-ldflags=-w " + withLibrary}
	}
	for name, flags := range builds {
		t.Run(name, func(t *testing.T) {
			if name == "stripped" || name == "static" {
				testmode.OnlyLong(t, "it links the program again")
			}
			effects := filepath.Join(t.TempDir(), "effects")
			t.Setenv("EFFECTS", effects)
			output(t, folder, append([]string{"go", "build", "-buildvcs=false", "-o", name}, flags...)...)
			first := "library\n"
			if name == "static" {
				first = ""
			}
			must.Equal(t, "the output", output(t, folder, "./"+name, root+"/wasm/testdata/kernels.wasm"), first+"early\n[1 2 3]\n")
			written, err := os.ReadFile(effects)
			must.Succeed(t, err)
			must.Equal(t, "the file", string(written), first+"C\nGo\n")
		})
	}
}

func TestTheWorkerInitialisesAllThatItImports(t *testing.T) {
	needGoAndSource(t)
	for path := range strings.FieldsSeq(output(t, ".", "go", "list", "-deps", "../internal/device/wasm32/runner")) {
		if !preinit.Needed(path) {
			t.Errorf("the worker imports %s; add it to package preinit's list", path)
		}
	}
	must.Equal(t, "the imports of preinit", output(t, ".", "go", "list", "-f={{.Imports}}", "../internal/device/wasm32/preinit"), "[runtime unsafe]\n")
}

// The thread that starts a worker ends, and must not be one that the program's own children depend on.
func TestStartingAWorkerLeavesTheProgramAsItWas(t *testing.T) {
	children := make([]*exec.Cmd, 8)
	var started, done sync.WaitGroup
	started.Add(len(children))
	for i := range children {
		children[i] = exec.CommandContext(t.Context(), "sleep", "600")
		children[i].SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		done.Go(func() {
			runtime.LockOSThread() // so that each child has a thread of its own
			defer runtime.UnlockOSThread()
			if err := children[i].Start(); err != nil {
				t.Error(err)
			}
			started.Done()
			started.Wait()
		})
	}
	done.Wait()
	for _, child := range children {
		t.Cleanup(func() { _ = child.Wait() })
	}
	for range 4 {
		must.Succeed(t, newRig(t).Close())
		must.Succeed(t, os.WriteFile(filepath.Join(t.TempDir(), "file"), nil, 0o600))
	}
	left := slices.DeleteFunc(testproc.Descendants(os.Getpid()), testproc.Process.Ended)
	must.Equal(t, "children that still run", len(left), len(children))
}
