/*
 * The process that a run is about: a command that we start (-c), or one that is running (-x).
 *
 * A command is forked at once, so that its pid is known, and waits on a pipe until the probes are live. It is never
 * stopped: if we die first, the pipe closes and it exits without having run anything.
 */
#pragma once

#include "runtime/cli/options.h"

struct target {
    pid_t pid;      /* 0 if there is no target */
    char *program;  /* the absolute path of what it runs, or NULL */
    int descriptor; /* readable once it has ended; or -1 */
    bool is_child;
    bool needs_shell; /* the child is a shell, which runs the command */
    int gate;         /* the pipe that holds the child back, or -1 */
};

#define NO_TARGET ((struct target){.descriptor = -1, .gate = -1})

/* Call target_deinit even if it fails. */
bool target_init(struct target *target, const struct options *options, GError **error);
/* Ends a command that was never released. One that is running goes on. */
void target_deinit(struct target *target);

/* Before the probes go live: returns once the child is asleep, so that none of its preparations is traced. */
void target_await_gate(const struct target *target);
void target_release(struct target *target);

/* Whether we started a command and it is still going. */
bool target_command_is_running(const struct target *target);
/* Asks that command to end, with SIGTERM, and gives it a moment. */
void target_end_command(struct target *target);
/* Fails if the command has ended with a status other than 0, or by a signal. */
bool target_check_command(const struct target *target, GError **error);
