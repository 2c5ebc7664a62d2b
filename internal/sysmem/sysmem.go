//go:build linux

// Package sysmem asks Linux how much memory this process can get, and makes the files in memory that unimem maps.
//
// [Read] takes the machine's figures from /proc/meminfo, and lowers them to the limits of the process's control
// groups. Those figures are not enough to decide whether an allocation fits, because memory that has been handed
// out but not touched yet appears in none of them. [Spare] and [Promise] therefore also subtract what each
// tracked [Promiser] has handed out, so that Make can fail now instead of the process being killed later.
package sysmem

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Memory is the machine's memory, or less where a control group limits the process.
type Memory struct {
	Total     int64
	Available int64 // free, or held by caches that the kernel would drop
}

// Read measures the memory now. A file that the system lacks does not limit the result.
func Read() Memory {
	m, _ := measure()
	return m
}

var (
	lastMeasured atomic.Pointer[Memory]
	// The mounts are read once. Their table can be long, and Make measures whenever it needs new memory.
	knownMounts atomic.Pointer[[]cgroupMount]
)

// measure reads the figures anew. While the process has no descriptor left to read them with, it returns the
// last ones again, and false.
func measure() (m Memory, fresh bool) {
	root := &watchedFS{FS: os.DirFS("/")}
	mounts := knownMounts.Load()
	if mounts == nil {
		mounts = new(readMounts(root))
	}
	m = read(root, *mounts)
	if !root.exhausted {
		knownMounts.Store(mounts)
		lastMeasured.Store(&m)
		return m, true
	}
	if last := lastMeasured.Load(); last != nil {
		return *last, false
	}
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return Memory{int64(info.Totalram) * int64(info.Unit), int64(info.Freeram) * int64(info.Unit)}, false
}

// A watchedFS notes whether a file could not be opened for lack of descriptors.
type watchedFS struct {
	fs.FS
	exhausted bool
}

func (w *watchedFS) Open(name string) (fs.File, error) {
	file, err := w.FS.Open(name)
	w.exhausted = w.exhausted || errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
	return file, err
}

// read measures the memory from the files below root.
func read(root fs.FS, mounts []cgroupMount) Memory {
	m := Memory{math.MaxInt64, math.MaxInt64}
	info := fields(root, "proc/meminfo")
	if total, ok := info["MemTotal:"]; ok {
		m = Memory{total << 10, total << 10}
	}
	if available, ok := info["MemAvailable:"]; ok {
		m.Available = available << 10
	}
	return limitByGroups(root, mounts, m)
}

// MaxMappings returns how many memory mappings a process may have.
func MaxMappings() int64 {
	if n, ok := number(os.DirFS("/"), "proc/sys/vm/max_map_count"); ok {
		return n
	}
	return 65530
}

// number reads a file that holds one number.
func number(root fs.FS, name string) (int64, bool) {
	text, _ := fs.ReadFile(root, name)
	n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return n, err == nil
}

// fields reads a file whose lines begin with a name and a number.
func fields(root fs.FS, name string) map[string]int64 {
	text, _ := fs.ReadFile(root, name)
	values := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 2 {
			if n, err := strconv.ParseInt(words[1], 10, 64); err == nil {
				values[words[0]] = n
			}
		}
	}
	return values
}
