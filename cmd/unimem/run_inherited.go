//go:build linux && amd64 && cgo

package main

/*
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static sigset_t ignored, blocked;
static int closed[3];

// This runs before Go starts, which changes all of these and does not tell what they were.
__attribute__((constructor)) static void note_inherited(void) {
	struct sigaction action;
	for (int s = 1; s < NSIG; s++)
		if (sigaction(s, NULL, &action) == 0 && action.sa_handler == SIG_IGN) sigaddset(&ignored, s);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int stream = 0; stream < 3; stream++) closed[stream] = fcntl(stream, F_GETFD) < 0;
}

static void restore_inherited(void) {
	for (int s = 1; s < NSIG; s++)
		if (sigismember(&ignored, s) == 1) signal(s, SIG_IGN);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	for (int stream = 0; stream < 3; stream++)
		if (closed[stream]) fcntl(stream, F_SETFD, FD_CLOEXEC);
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
)

// replaceProcess runs a program with the ignored signals, the signal mask and the closed standard streams that this
// command has inherited. It returns only after a failure.
func replaceProcess(program string, args []string) error {
	runtime.LockOSThread() // the mask is the thread's
	C.restore_inherited()
	return syscall.Exec(program, args, os.Environ())
}
