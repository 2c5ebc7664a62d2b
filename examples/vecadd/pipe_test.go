//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
)

func TestOutputToAPipe(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Succeed(t, syscall.Mkfifo("pipe", 0o600))
	pipe, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must.Succeed(t, err)
	must.Succeed(t, replaceFile("pipe", writeNew))
	got, err := io.ReadAll(pipe)
	must.Succeed(t, errors.Join(err, pipe.Close()))
	if string(got) != "new" {
		t.Errorf("got %q", got)
	}
}
