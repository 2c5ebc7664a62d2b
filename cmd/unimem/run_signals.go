package main

/*
#include <signal.h>

static sigset_t ignored;

// This runs before Go starts, which gives nearly all signals a handler and does not tell what they had.
__attribute__((constructor)) static void note_ignored(void) {
	struct sigaction action;
	for (int s = 1; s < NSIG; s++)
		if (sigaction(s, NULL, &action) == 0 && action.sa_handler == SIG_IGN) sigaddset(&ignored, s);
}

static void ignore_again(void) {
	for (int s = 1; s < NSIG; s++)
		if (sigismember(&ignored, s) == 1) signal(s, SIG_IGN);
}
*/
import "C"

// restoreIgnoredSignals comes before an exec, so that the program ignores the signals that this command was told to.
func restoreIgnoredSignals() { C.ignore_again() }
