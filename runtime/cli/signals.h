/*
 * SIGINT, SIGTERM and SIGHUP. The first asks the run to end. Another interrupts the running handler and, if that is
 * not what holds us up, ends the process. A closed pipe or a file-size limit becomes an error from write().
 */
#pragma once

#include "runtime/vm/vm.h"

/* At the prompt, one Ctrl-C is enough to interrupt a handler, and no number of them ends the process. */
void signals_install(bool at_prompt);
/* The interpreter to interrupt, or NULL. Returns the one before. */
struct vm *signals_watch(struct vm *vm);

/* Readable once a signal has come. */
int signals_descriptor(void);
/* The latest signal, or 0. */
int signals_received(void);
void signals_forget(void);
