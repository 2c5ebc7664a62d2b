//go:build linux && amd64 && cgo

// Package test installs the C library, and builds and runs programs against it.
package test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "unimem-capi-"); err != nil {
		panic(err)
	}
	status := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

// scripts/gpu-bundle puts these two beside the test.
const bundledPrefix, bundledExamples = "prefix", "examples"

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func example(name string) string {
	if exists(bundledExamples) {
		return filepath.Join(bundledExamples, name)
	}
	return filepath.Join("../../examples", name)
}

func need(t *testing.T, need, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testneed.Missing(t, need, err)
	}
}

func prefix(t *testing.T) string {
	t.Helper()
	if !exists(bundledPrefix) {
		need(t, "go", "go")
		need(t, "make", "make")
	}
	prefix, err := install()
	must.Succeed(t, err)
	return prefix
}

// flags are pkg-config's. A GPU host may lack that, and then they are read from the file.
func flags(t *testing.T, name string) []string {
	dir := filepath.Join(prefix(t), "lib", "pkgconfig")
	if _, err := exec.LookPath("pkg-config"); err == nil || !exists(bundledPrefix) {
		need(t, "pkg-config", "pkg-config")
		query := exec.Command("pkg-config", "--cflags", "--libs", name)
		query.Env = append(os.Environ(), "PKG_CONFIG_PATH="+dir)
		words, err := query.Output()
		must.Succeed(t, err)
		return strings.Fields(string(words))
	}
	text, err := os.ReadFile(filepath.Join(dir, name+".pc"))
	must.Succeed(t, err)
	_, lines, _ := strings.Cut(string(text), "Cflags:")
	return strings.Fields(strings.NewReplacer("Libs:", "", "${prefix}", prefix(t)).Replace(lines))
}

func build(t *testing.T, library, source string, compiler ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	if log, err := exec.Command(compiler[0], slices.Concat(compiler[1:], []string{"-o", program, source}, flags(t, library))...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	return program
}

func buildC(t *testing.T, compiler, source string) string {
	t.Helper()
	return build(t, "unimem", source, compiler, "-O2", "-Wall", "-Wextra", "-Werror", "-D_FORTIFY_SOURCE=2")
}

func buildCUDA(t *testing.T, source string, options ...string) string {
	t.Helper()
	return build(t, "unimem-cuda", source, append([]string{nvcc(t)}, options...)...)
}

var findGPU = sync.OnceValue(func() error {
	rt, err := unimem.Open(unimem.Options{Devices: []string{"cuda"}})
	if err != nil {
		return err
	}
	return rt.Close()
})

func on(t *testing.T, devices []string, test func(t *testing.T, device string)) {
	for _, device := range devices {
		t.Run(device, func(t *testing.T) {
			if strings.Contains(device, "cuda") && findGPU() != nil {
				testneed.Missing(t, "cuda", findGPU())
			}
			test(t, device)
		})
	}
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func command(t *testing.T, program ...string) *exec.Cmd {
	cmd := exec.CommandContext(deadline(t), program[0], program[1:]...)
	cmd.Env, cmd.WaitDelay = os.Environ(), time.Second
	return cmd
}

func output(cmd *exec.Cmd, devices string) (string, error) {
	cmd.Env = append(cmd.Env, "UNIMEM_DEVICES="+devices)
	text, err := cmd.CombinedOutput()
	return string(text), err
}

// wantOutput runs a command that must succeed and print all parts.
func wantOutput(t *testing.T, cmd *exec.Cmd, devices string, parts ...string) {
	t.Helper()
	text, err := output(cmd, devices)
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if err != nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Errorf("%s: got %v and\n%s\nwant %q", cmd.Args[1:], err, text, parts)
	}
}
