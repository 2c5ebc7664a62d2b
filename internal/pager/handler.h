// The pager's SIGSEGV handler comes first. The next handler is the one that would run without it, and gets the faults
// that are not the pager's.
#ifndef UNIMEM_PAGER_HANDLER_H
#define UNIMEM_PAGER_HANDLER_H

#include <signal.h>
#include <ucontext.h>

#include "pager.h"

#define UM_MASK_BYTES 8 // of a set of signals, as Linux has it

typedef void um_signal_handler(int signal, siginfo_t *, void *context);
enum um_handler um_install_first(um_signal_handler *);
void um_pass_on(int signal, siginfo_t *, ucontext_t *);

// libunimem replaces sigaction. For SIGSEGV its replacement calls this, which gets and sets the next handler.
int um_set_next_handler(const struct sigaction *, struct sigaction *before);

// Calls libc's sigaction. The pager's definition is weak, so that libunimem can bypass its own replacement.
int um_systems_sigaction(int signal, const struct sigaction *, struct sigaction *before);

// Reports whether a signal comes from kill or the like, and not from a fault.
static inline bool um_was_sent(const siginfo_t *info) { return info->si_code <= 0; }

#endif
