//go:build !linux

package cache

import (
	"errors"
	"io/fs"
	"os"
)

// Dir fails on these systems, so no entry is read or written.

const readFlags = os.O_RDONLY

func ownerOf(fs.FileInfo) int { return -1 }

func writeUnnamed(string, []byte) error { return errors.ErrUnsupported }
