package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Dir returns the cache's folder, $UNIMEM_CACHE or else unimem in the user's cache folder, and
// creates it if need be. Entries are run as code, so it refuses a folder that someone else could fill.
func Dir() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("only Linux has a cache, since only its devices compile anything")
	}
	dir := os.Getenv("UNIMEM_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("find the cache folder: %w; set UNIMEM_CACHE", err)
		}
		dir = filepath.Join(base, "unimem")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("create the cache folder: %w; set UNIMEM_CACHE to a folder that you can write", err)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", fmt.Errorf("inspect the cache folder: %w", err)
	}
	if owner := ownerOf(info); owner != os.Geteuid() {
		return "", fmt.Errorf("the cache folder %s belongs to another user (uid %d); set UNIMEM_CACHE to a folder of your own", dir, owner)
	}
	if othersCanWrite(info) {
		return "", fmt.Errorf("other users can write to the cache folder %s; run chmod go-w on it, or set UNIMEM_CACHE to another", dir)
	}
	return dir, nil
}

func othersCanWrite(info fs.FileInfo) bool { return info.Mode().Perm()&0o022 != 0 }
