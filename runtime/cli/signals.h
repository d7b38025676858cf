/*
 * SIGINT, SIGTERM and SIGHUP. The first asks the run to end. Another interrupts the running handler, then the wait for
 * a stalled reader and, if neither is what holds us up, ends the process. A closed pipe or a file-size limit becomes
 * an error from write(). Ctrl-Z and Ctrl-\ do as usual, once the terminal is as we found it.
 */
#pragma once

#include "runtime/vm/vm.h"

#define LEAVING_EARLY "leaving before the output is complete"

/* At the prompt, no number of Ctrl-Cs ends the process. */
void signals_install(bool at_prompt);
/* The interpreter that a second signal interrupts, or NULL. */
void signals_watch_run(struct vm *vm);
/* The one that the first does: that of a statement at the prompt. */
void signals_watch_statement(struct vm *vm);

/* Readable once a signal has come. */
int signals_descriptor(void);
/* The latest signal, or 0. */
int signals_received(void);
void signals_forget(void);
/* How long a write may wait for its reader to take anything; -1 for ever. */
int signals_patience_ms(void);
