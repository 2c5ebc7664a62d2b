//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

const library = "github.com/unimem/unimem"

// An app is a copy of testdata/app in a module of its own, which takes unimem from this source tree.
type app struct{ dir, bin string }

func newApp(t *testing.T) app {
	if _, err := exec.LookPath("go"); err != nil {
		testneed.Missing(t, "go", err)
	}
	root, err := filepath.Abs("../..")
	must.Succeed(t, err)
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		testneed.Missing(t, "source", err)
	}
	goSum, err := os.ReadFile(filepath.Join(root, "go.sum"))
	must.Succeed(t, err)
	self, err := os.Executable()
	must.Succeed(t, err)

	a := app{t.TempDir(), t.TempDir()}
	must.Succeed(t, os.CopyFS(a.dir, os.DirFS("testdata/app")))
	must.Succeed(t, os.Symlink(self, filepath.Join(a.bin, "unimem")))
	goMod = fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", strings.Replace(string(goMod), library, "example.com/app", 1), library, root)
	must.Succeed(t, os.WriteFile(filepath.Join(a.dir, "go.mod"), goMod, 0o666))
	must.Succeed(t, os.WriteFile(filepath.Join(a.dir, "go.sum"), goSum, 0o666))
	return a
}

// shell runs a command line in the module's folder, with unimem in the PATH and no network for the go command.
func (a app) shell(t *testing.T, line string) outcome {
	t.Helper()
	return shell(t, fmt.Sprintf("cd %q; export PATH=%q:$PATH GOPROXY=off GOWORK=off; %s", a.dir, a.bin, line))
}

func (a app) symbols(t *testing.T, name string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(a.dir, name))
	must.Succeed(t, err)
	read, err := image.Read(data)
	must.Succeed(t, err)
	return slices.DeleteFunc(read.Kernels(), func(symbol string) bool { return strings.HasSuffix(symbol, gokernel.WideSuffix) })
}

// withoutCompiler returns the variables with which sim can build its worker, but no kernel.
func (a app) withoutCompiler(t *testing.T) string {
	compiler, err := hostcc.Find()
	if err != nil {
		testneed.Missing(t, "g++", err)
	}
	path := filepath.Join(a.bin, "worker-compiler")
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *-shared*) echo a kernel is being compiled >&2; exit 1;; esac\nexec %q \"$@\"\n", compiler.Path)
	must.Succeed(t, os.WriteFile(path, []byte(script), 0o777))
	return fmt.Sprintf("UNIMEM_DEVICES=sim UNIMEM_CXX=%q UNIMEM_CACHE=%q", path, t.TempDir())
}

var symbolInSource = regexp.MustCompile(`\bgo_\w+_[0-9a-f]{32}\b`)

func TestAProgramRunsFromItsImage(t *testing.T) {
	const result = `^\[0 1 1\] \[0 1 2\] \[42\]$`
	a := newApp(t)
	onSim, targets := a.withoutCompiler(t), "cpu"
	if _, err := nvrtc.Load(); err == nil {
		targets += "," + fmt.Sprint("sm_", cudatest.Idle.Arch)
	}
	a.shell(t, "TARGETS="+targets+" go generate . && go build -o first . && "+onSim+" ./first").expect(t, 0, result)
	sources := a.shell(t, "./first sources").stdout
	want := symbolInSource.FindAllString(sources, -1)
	slices.Sort(want)
	want = slices.Compact(want)
	if got := a.symbols(t, "kernels.unimem"); len(want) != 4 || !slices.Equal(got, want) {
		t.Fatalf("the image has %v, and the program looks for %v", got, want)
	}

	a.shell(t, "sed -i 's/+= 1/+= 2/' kernels.go && go build -o second . && UNIMEM_DEVICES=sim ./second").expect(t, 0, `^\[0 2 2\] `)
	a.shell(t, onSim+" ./second").expect(t, 1, "launch addOne: ", "a kernel is being compiled")
	a.shell(t, "unimem vet").expect(t, 1,
		`^main.go:17:23: the image kernels.unimem is stale, since it lacks the present code of addOne; run unimem build`)

	t.Run("cuda", func(t *testing.T) {
		driver := cudatest.Build(t, kernel.Source{Text: sources})
		onGPU := strings.Join(driver.Environment(), " ") + " UNIMEM_DEVICES=cuda:0 UNIMEM_NVRTC=$PWD/absent"
		a.shell(t, onGPU+" ./first").expect(t, 0, result)
		a.shell(t, onGPU+" ./second").expect(t, 1, "launch addOne: .*no compiler", "image has another version of the kernel.*run unimem build again")
	})
}

func TestBuildOfAPackageIsReproducible(t *testing.T) {
	const instances = `--instance 'count[int64]' --instance 'scale.Times[float64]' `
	first, second := newApp(t), newApp(t)
	first.shell(t, "unimem build -t cpu "+instances+". && unimem vet ./... && echo silent").expect(t, 0, `\Asilent\n\z`)
	second.shell(t, "echo damaged >kernels.unimem; cd scale; UNIMEM_CACHE=$OLDPWD/cache unimem build -t cpu -o - "+instances+
		"example.com/app | cmp - "+first.dir+"/kernels.unimem").expect(t, 0)
	symbols := strings.Join(first.symbols(t, "kernels.unimem"), " ")
	if !strings.Contains(symbols, "go_count_int64_") || !strings.Contains(symbols, "go_Times_float64_") {
		t.Errorf("the image has only %s", symbols)
	}
}

func TestBuildOfAPackageRefuses(t *testing.T) {
	newApp(t).shell(t, `unimem build -t cpu --instance count . ; unimem build -t cpu scale/kernels.go
unimem build -t cpu scale; ls scale/*.unimem
sed -i 's/+= 1/+= int32(len(make([]int, i)))/' kernels.go; unimem build -t cpu . ; echo "status $?"; ls *.unimem`).expect(t, 2,
		`^Error: instance "count": .*sum\[float32\]`, "^Error: scale/kernels.go is Go.*name its folder",
		"^Warning: the package does not register its image", "^scale/kernels.unimem$",
		"^Error: kernels.go:5:.*cannot allocate", "^status 1$")
}

func TestBuildWarnsOfAnotherRelease(t *testing.T) {
	for releases, want := range map[[2]string]bool{
		{"v1.2.0", "v1.3.0"}: true, {"v1.2.0", "v1.2.0"}: false, {"(devel)", "v1.2.0"}: false, {"v1.2.0", ""}: false,
	} {
		var warning strings.Builder
		warnOfOtherRelease(&warning, releases[0], releases[1])
		must.Equal(t, fmt.Sprint("a warning for ", releases), strings.Contains(warning.String(), "go tool unimem"), want)
	}
}

func TestGoVetTakesTheCommandAsItsTool(t *testing.T) {
	newApp(t).shell(t, `touch kernels.unimem; sed -i 's/k.x\[i\] \*= k.factor/defer println()/' scale/kernels.go
go vet -vettool="$(type -P unimem)" .`).expect(t, 1,
		`^scale/kernels.go:\d+:\d+: a kernel cannot defer`, `^main.go:\d+:\d+: \s*kernel Times\[metres\] is used here`,
		"^main.go:17:23: the image kernels.unimem cannot be used: the image is empty; run unimem build")
}
