// Package testproc lets a test see what a process holds, and that the processes which it started have ended.
package testproc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Process is one that was running when it was found.
type Process struct {
	ID      int
	Command string
	parent  int
	zombie  bool
	started string // tells it from a later one with its ID
}

func find(id int) (Process, bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	text := string(stat)
	first, last := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[last+1:])
	if first < 0 || len(fields) < 20 {
		return Process{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	return Process{ID: id, Command: text[first+1 : last], parent: parent, zombie: fields[0] == "Z" && fields[17] == "1", started: fields[19]}, true
}

// Descendants returns the children of a process, their children, and so on.
func Descendants(id int) (found []Process) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	children := map[int][]Process{}
	for _, folder := range folders {
		other, _ := strconv.Atoi(filepath.Base(folder))
		if p, ok := find(other); ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	found = children[id]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].ID]...)
	}
	return found
}

// Ended reports whether all of p's threads have.
func (p Process) Ended() bool {
	now, ok := find(p.ID)
	return !ok || now.zombie || now.started != p.started
}

// HasOpen reports whether p has a descriptor of the file.
func (p Process) HasOpen(path string) bool {
	file, _ := os.Stat(path)
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.ID))
	return slices.ContainsFunc(links, func(link string) bool {
		open, err := os.Stat(link)
		return err == nil && os.SameFile(open, file)
	})
}

// Kill sends SIGKILL, unless p has ended.
func (p Process) Kill() {
	if process, err := os.FindProcess(p.ID); err == nil {
		if !p.Ended() {
			_ = process.Kill()
		}
		_ = process.Release()
	}
}

// Eventually reports whether done became true within a time that only a hang exceeds.
func Eventually(done func() bool) bool {
	start := time.Now()
	for !done() {
		waited := time.Since(start)
		if waited > 30*time.Second {
			return false
		}
		// Some conditions read all of /proc, so a long wait looks less often.
		time.Sleep(min(time.Millisecond+waited/8, 50*time.Millisecond))
	}
	return true
}

// WantEnded fails the test for each process that does not end by itself, and kills it.
func WantEnded(t testing.TB, processes []Process) {
	t.Helper()
	for _, p := range processes {
		if t.Failed() && !p.Ended() || !Eventually(p.Ended) {
			t.Errorf("process %d, %s, is left running", p.ID, p.Command)
			p.Kill()
		}
	}
}

// Holdings are what a process has of the system's.
type Holdings struct {
	Files, Threads int
	StackFiles     int // the Files in which a worker keeps stacks for reuse
	Mappings       int
	Views          int // the mappings of unimem's files
	PrivateKiB     int // resident, and of no file
}

// HoldingsOf returns the sum for some processes.
func HoldingsOf(ids ...int) (h Holdings) {
	for _, id := range ids {
		folder := fmt.Sprintf("/proc/%d/", id)
		files, _ := os.ReadDir(folder + "fd")
		threads, _ := os.ReadDir(folder + "task")
		maps, _ := os.ReadFile(folder + "maps")
		status, _ := os.ReadFile(folder + "status")
		h.Files += len(files)
		for _, file := range files {
			if target, _ := os.Readlink(folder + "fd/" + file.Name()); strings.Contains(target, "memfd:unimem-stacks") {
				h.StackFiles++
			}
		}
		h.Threads += len(threads)
		h.Mappings += strings.Count(string(maps), "\n")
		h.Views += strings.Count(string(maps), "memfd:unimem")
		var kib int
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		_, _ = fmt.Sscan(rest, &kib)
		h.PrivateKiB += kib
	}
	return h
}
