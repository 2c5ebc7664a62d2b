//go:build linux

package trace

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// trailer closes the JSON array in a regular file, and each write replaces it. A stream gets no trailer, which the
// trace format allows.
const trailer = "\n]\n"

// An output is a trace file that the Recorders of a process share.
type output struct {
	scale      sharedScale
	stream     bool        // the trace is added to whatever else goes there, and nothing is ever overwritten
	users      int         // guarded by outputs.mu
	whenClosed fs.FileInfo // the file's size and time when its last user left; guarded by outputs.mu

	mu   sync.Mutex
	file *os.File // set with outputs.mu held, while there are no users
	end  int64    // where the trailer starts; guarded by mu
}

// A fileID tells files apart whichever paths lead to them.
type fileID struct{ device, inode uint64 }

// outputs outlive their users, so that a later Runtime adds to the trace of an earlier one.
var outputs = struct {
	mu   sync.Mutex
	byID map[fileID]*output
}{byID: map[fileID]*output{}}

// acquire returns the output for a path, and counts the caller as one of its users until release.
func acquire(path string) (*output, error) {
	file, stream, err := open(path)
	if err != nil {
		return nil, err
	}
	outputs.mu.Lock()
	defer outputs.mu.Unlock()
	out, err := outputFor(file, stream)
	if err != nil || out.file != file {
		_ = file.Close()
	}
	if err != nil {
		return nil, err
	}
	out.users++
	return out, nil
}

// outputFor returns the output that has the file open already, or else gives the file to an output.
// The caller holds outputs.mu.
func outputFor(file *os.File, stream bool) (*output, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	id := idOf(info)
	out := outputs.byID[id]
	if out != nil && out.file != nil {
		return out, nil
	}
	stream = stream || !info.Mode().IsRegular()
	// A child process inherits UNIMEM_TRACE, and the lock keeps it from writing over this trace.
	// On a file system that has no locks, nothing does.
	if !stream && errors.Is(flock(file, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, errors.New("another process is writing its trace there; give each process its own file")
	}
	if stream || out == nil || !out.isAsLeft(info) {
		if !stream {
			if err := makeEmpty(file, info); err != nil {
				return nil, err
			}
		}
		out = &output{stream: stream, scale: sharedScale{origin: now()}}
		outputs.byID[id] = out
	}
	out.file = file
	return out, nil
}

// isAsLeft reports whether nobody has changed the file since the output closed it, so that its trace can go on.
func (o *output) isAsLeft(info fs.FileInfo) bool {
	return info.Size() == o.whenClosed.Size() && info.ModTime().Equal(o.whenClosed.ModTime())
}

// makeEmpty also makes the file private to its owner.
func makeEmpty(file *os.File, info fs.FileInfo) error {
	if info.Mode().Perm() != 0o600 {
		if err := file.Chmod(0o600); err != nil {
			return err
		}
	}
	return file.Truncate(0)
}

// release closes the file when its last user leaves. A stream stays open, since the reader of a pipe would take
// a close for the end of the trace.
func (o *output) release() error {
	outputs.mu.Lock()
	defer outputs.mu.Unlock()
	o.users--
	if o.users > 0 || o.stream {
		return nil
	}
	file := o.file
	o.file = nil
	var err error
	if o.whenClosed, err = file.Stat(); err != nil {
		for id, out := range outputs.byID {
			if out == o {
				delete(outputs.byID, id)
			}
		}
	}
	// Close alone would not unlock the file while a child, between fork and exec, shares the descriptor.
	_ = flock(file, unix.LOCK_UN)
	return errors.Join(err, file.Close())
}

// add writes events, each of which starts with a comma. It may change text.
func (o *output) add(text []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.end == 0 {
		text[0] = '['
	}
	if o.stream {
		// Whatever else is written to the stream then starts on a line of its own.
		n, err := o.file.Write(append(text, '\n'))
		o.end += int64(n)
		return err
	}
	if _, err := o.file.WriteAt(append(text, trailer...), o.end); err != nil {
		// Going back to the last good state takes no new space, so it works on a full disk.
		size := o.end
		if size > 0 {
			n, _ := o.file.WriteAt([]byte(trailer), size)
			size += int64(n)
		}
		_ = o.file.Truncate(size)
		return err
	}
	o.end += int64(len(text))
	return nil
}

func flock(file *os.File, how int) error { return unix.Flock(int(file.Fd()), how) }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
