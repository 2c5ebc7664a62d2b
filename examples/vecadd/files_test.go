package main

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(data)
}

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

func TestBadFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, size := range map[string]int{"two": 8, "three": 12, "ragged": 9, "pair": 8} {
		must.Succeed(t, os.WriteFile(name, make([]byte, size), 0o600))
	}
	must.Succeed(t, os.Symlink("pair", "link"))
	for paths, want := range map[[3]string]string{
		{"two", "three", "out"}:  "two has 2 values and three has 3",
		{"two", "ragged", "out"}: "ragged has 9 bytes",
		{"absent", "two", "out"}: "absent: no such file",
		{".", "two", "out"}:      "not a regular file",
		{"two", "pair", "./two"}: "would overwrite the input two",
		{"two", "pair", "link"}:  "would overwrite the input pair",
	} {
		if _, err := checkFiles(paths[0], paths[1], paths[2]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", paths, err, want)
		}
	}
}

func TestFailedWriteKeepsTheOldOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Succeed(t, os.WriteFile("out", []byte("old"), 0o600))
	err := replaceFile("out", func(w io.Writer) error { return errors.Join(writeNew(w), syscall.ENOSPC) })
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	files, err := os.ReadDir(".")
	must.Succeed(t, err)
	if got := readFile(t, "out"); got != "old" || len(files) != 1 {
		t.Errorf("out holds %q, among %v", got, files)
	}
}

func TestOutputKeepsItsLinkAndMode(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Succeed(t, os.WriteFile("private", []byte("old"), 0o600))
	must.Succeed(t, os.Symlink("private", "link"))
	must.Succeed(t, replaceFile("link", writeNew))
	info, err := os.Stat("private")
	must.Succeed(t, err)
	if got := readFile(t, "private"); got != "new" || info.Mode() != 0o600 {
		t.Errorf("got %q with mode %v", got, info.Mode())
	}
}
