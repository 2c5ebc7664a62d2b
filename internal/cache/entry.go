package cache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

// checksum covers the entry's name as well as its data, so that a file which was renamed does not pass.
func checksum(path string, data []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(filepath.Base(path)))
	hash.Write(data)
	return hash.Sum(nil)
}

// readEntry returns an entry's data, if the entry exists and can be trusted.
func readEntry(path string) (data []byte, ok bool) {
	file, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() < sha256.Size || info.Size() > maxBytes {
		return nil, false
	}
	// Dir has checked the folder, but another user may own a folder above it, and have replaced it since.
	if ownerOf(info) != os.Geteuid() || othersCanWrite(info) {
		return nil, false
	}
	whole := make([]byte, info.Size())
	data = whole[sha256.Size:]
	if _, err := io.ReadFull(file, whole); err != nil || !bytes.Equal(checksum(path, data), whole[:sha256.Size]) {
		return nil, false
	}
	// The modification time records the last use. A read-only cache is never trimmed, so it needs none.
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return data, true
}

// writeEntry does not sync the file, since the checksum catches an entry that a power cut has torn.
func writeEntry(path string, data []byte) error {
	whole := append(checksum(path, data), data...)
	if writeUnnamed(path, whole) == nil {
		return nil
	}
	return writeAndRename(path, whole)
}

func writeAndRename(path string, whole []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = temp.Write(whole)
	err = errors.Join(err, temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
