package worker

// #include "table.h"
import "C"

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/printable"
)

// A Process is a running worker, as the program sees it. [StartExecutable] and [StartCommand] make one.
type Process struct {
	command *exec.Cmd
	work    *os.File // the socket that the table sends on
	output  *os.File // what kernels print
	startup *os.File // what a worker in Go prints before it connects; nil for other workers
	table   *C.struct_um_device

	mu      sync.Mutex
	control *os.File // guarded by mu, so that there is one request at a time
}

// Table returns the device's function table, which is valid until Stop.
func (p *Process) Table() *device.Table { return (*device.Table)(unsafe.Pointer(p.table)) }

var errWorkerGone = fmt.Errorf("%w: the worker process has ended", errs.ErrDeviceLost)

// Ask sends a request, and returns the value in the answer. An error wraps a [Refusal] or errs.ErrDeviceLost.
func (p *Process) Ask(request Request, addr uintptr, bytes int64, text []byte) (uintptr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.exchangeLocked(encodeRequest(request, addr, bytes, text))
}

// Get fills data from an address in the worker.
func (p *Process) Get(addr uintptr, data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.exchangeLocked(encodeRequest(C.UM_GET, addr, int64(len(data)), nil)); err != nil {
		return err
	}
	if _, err := io.ReadFull(p.control, data); err != nil {
		return errWorkerGone
	}
	return nil
}

// AskWithFile is Ask for a request that passes the worker a file.
func (p *Process) AskWithFile(request Request, addr uintptr, bytes int64, file int) (uintptr, error) {
	message := encodeRequest(request, addr, bytes, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		sent, err := unix.SendmsgN(int(p.control.Fd()), message, unix.UnixRights(file), nil, unix.MSG_NOSIGNAL)
		switch {
		case err == nil:
			return p.exchangeLocked(message[sent:])
		case errors.Is(err, unix.EPIPE), errors.Is(err, unix.ECONNRESET):
			return 0, errWorkerGone
		case !errors.Is(err, unix.EINTR):
			return 0, fmt.Errorf("pass a file to the worker process: %w", err)
		}
	}
}

// encodeRequest returns an um_request and its text.
func encodeRequest(request Request, addr uintptr, bytes int64, text []byte) []byte {
	message := appendWords(nil, uint64(request), uint64(addr), uint64(bytes), uint64(len(text)))
	return append(message, text...)
}

// exchangeLocked sends what is still to be sent of a request, and reads the um_reply.
func (p *Process) exchangeLocked(message []byte) (uintptr, error) {
	if _, err := p.control.Write(message); err != nil {
		return 0, errWorkerGone
	}
	var reply struct{ Value, TextBytes uint64 }
	if err := binary.Read(p.control, binary.NativeEndian, &reply); err != nil {
		return 0, errWorkerGone
	}
	if reply.TextBytes == 0 {
		return uintptr(reply.Value), nil
	}
	problem := make([]byte, reply.TextBytes)
	if _, err := io.ReadFull(p.control, problem); err != nil {
		return 0, errWorkerGone
	}
	return 0, fmt.Errorf("the worker process: %w", Refusal(problem))
}

// StartupOutput returns the start of what a worker from [StartCommand] printed before it called [Connect], such as
// the dynamic loader's error.
func (p *Process) StartupOutput() string {
	text := make([]byte, 512)
	n, _ := p.startup.ReadAt(text, 0)
	return string(bytes.TrimSpace(printable.WholeRunes(text[:n])))
}

// DMABytes returns the totals of [Connection.CountDMA].
func (p *Process) DMABytes() (got, put int64) {
	status := C.um_worker_status(p.table)
	return atomic.LoadInt64((*int64)(&status.dma_get_bytes)), atomic.LoadInt64((*int64)(&status.dma_put_bytes))
}

// Kill ends the process, whatever it is doing. Stop must still follow.
func (p *Process) Kill() { _ = p.command.Process.Kill() }

// Stop ends the process, and frees the table. It also undoes a start that has failed halfway.
func (p *Process) Stop() {
	if p.command != nil {
		p.Kill()
		_ = p.command.Wait()
	}
	if p.table != nil {
		C.um_worker_free(p.table)
	}
	closeFiles(p.work, p.output, p.control, p.startup)
}

// closeFiles allows nil files.
func closeFiles(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
