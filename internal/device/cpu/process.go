package cpu

// #include "table.h"
import "C"

import (
	"os/exec"
	"sync/atomic"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
)

// A Process is the worker of another back end: a Go program that takes its work from a [Line].
type Process struct{ worker *worker }

// A Request is an um_request_kind.
type Request uint64

// Those that a Process is asked.
const (
	Attach   Request = C.UM_ATTACH_IN_PLACE
	Load     Request = C.UM_LOAD
	Function Request = C.UM_FUNCTION
	Unload   Request = C.UM_UNLOAD
)

// A Refusal is a worker's own words for why it did not do what it was asked.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// StartProcess runs a program with no output but its errors.
func StartProcess(path string, args, env []string, memory device.Memory) (*Process, error) {
	w, err := startProgram(nil, memory, false, func(command *exec.Cmd) error {
		command.Path, command.Args, command.Env, command.Stdout = path, args, env, nil
		return command.Start()
	})
	if err != nil {
		return nil, err
	}
	return &Process{w}, nil
}

// Table returns the device's.
func (p *Process) Table() *device.Table { return (*device.Table)(unsafe.Pointer(p.worker.table)) }

// Ask returns the answer to a request. An error wraps a Refusal or errs.ErrDeviceLost.
func (p *Process) Ask(request Request, addr uintptr, bytes int64, text []byte) (uintptr, error) {
	return p.worker.ask(uint64(request), addr, bytes, text)
}

// DMABytes returns the totals of [Line.CountDMA].
func (p *Process) DMABytes() (got, put int64) {
	board := C.um_worker_board(p.worker.table)
	return atomic.LoadInt64((*int64)(&board.dma_get_bytes)), atomic.LoadInt64((*int64)(&board.dma_put_bytes))
}

// Kill ends the process, whatever it is doing. Stop must still follow.
func (p *Process) Kill() { _ = p.worker.process.Process.Kill() }

// Stop ends the process and the table.
func (p *Process) Stop() { p.worker.stop() }
