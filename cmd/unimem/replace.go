//go:build linux && amd64 && cgo

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// replaceFile gives path the contents data, so that a reader finds the old file or the new and never a part.
func replaceFile(path string, data []byte) error {
	// A rename would take the place of a device such as /dev/null.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	file, err := startReplacing(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// canReplace foretells whether replaceFile may write path, and changes nothing.
func canReplace(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
	case err != nil:
		return withoutPath(err)
	case info.IsDir():
		return unix.EISDIR
	case !info.Mode().IsRegular():
		return unix.Access(path, unix.W_OK)
	}
	file, err := startReplacing(path)
	if err != nil {
		return err
	}
	return file.Cleanup()
}

// startReplacing creates the temporary file that is to take the place of path, or of the file that path links to.
// It lies in the same folder, so that it gets that folder's group and default permissions.
func startReplacing(path string) (*renameio.PendingFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	return file, withoutPath(err)
}

// withoutPath drops the file's name from err. Callers name the file that the user gave, not a temporary one.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
