//go:build linux

package trace

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// open opens a path for writing, and changes nothing that is there. stream is true if the path stands for a
// descriptor that is open already, as /dev/stderr does. Such a file belongs to whoever opened it, so the trace
// is only ever added to it.
func open(path string) (_ *os.File, stream bool, _ error) {
	descriptors := []int{unix.Stdout, unix.Stderr}
	flags := os.O_CREATE
	link, isDescriptor := descriptorLink(path)
	if isDescriptor {
		fd, err := writableDescriptor(link)
		if err != nil {
			return nil, false, err
		}
		descriptors = []int{fd}
		flags = os.O_APPEND // for when the descriptor is another process's, and the path is opened below
	}
	for _, fd := range descriptors {
		if isOpenAs(fd, path) {
			// A copy shares the descriptor's offset, so neither overwrites what the other has written.
			// It also works where opening does not: for a socket, and for another user's file.
			copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
			if err != nil {
				return nil, false, err
			}
			return os.NewFile(uintptr(copied), path), true, nil
		}
	}
	// Without O_NONBLOCK, a pipe that nobody reads would hang the program.
	file, err := os.OpenFile(path, flags|os.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0o600)
	if errors.Is(err, unix.ENXIO) {
		err = errors.New("nothing is reading it")
	}
	return file, isDescriptor, err
}

// descriptorLink follows a path's links, and returns the one that is an entry of some /proc/PID/fd.
func descriptorLink(path string) (link string, ok bool) {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		// The folder is not cleaned, since ".." after a link is not the folder that holds the link.
		folder, _ := filepath.Split(path)
		var system unix.Statfs_t
		if unix.Statfs(folder+".", &system) == nil && system.Type == unix.PROC_SUPER_MAGIC {
			return path, true
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + target
		}
	}
	return "", false
}

// writableDescriptor returns the number of the descriptor that a link in /proc stands for.
func writableDescriptor(link string) (int, error) {
	info, err := os.Lstat(link)
	if err != nil {
		return 0, err
	}
	// The link's own mode says how the descriptor was opened.
	fd, err := strconv.Atoi(info.Name())
	if err != nil || info.Mode()&0o200 == 0 {
		return 0, errors.New("it is not open for writing")
	}
	target, err := os.Readlink(link)
	if err != nil {
		return 0, err
	}
	// If the shell did not open that number, it may by now stand for shared memory, or the socket to a worker.
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	ownSocket := strings.HasPrefix(target, "socket:") && isOpenAs(fd, link) && flags&unix.FD_CLOEXEC != 0
	if ownSocket || strings.HasPrefix(target, "/memfd:unimem") {
		return 0, errors.New("the program was not started with that descriptor; open it in the shell, as 3>trace.json does")
	}
	return fd, nil
}

// isOpenAs reports whether this process's descriptor has the file at path.
func isOpenAs(fd int, path string) bool {
	var open, named unix.Stat_t
	return unix.Fstat(fd, &open) == nil && unix.Stat(path, &named) == nil && open.Dev == named.Dev && open.Ino == named.Ino
}
