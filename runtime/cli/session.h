/* One run of a compiled script, live or replayed: its begin probes, the event loop, its end probes and its report. */
#pragma once

#include "runtime/cli/output.h"
#include "runtime/cli/target.h"
#include "runtime/kernel/kernel.h"

/* All of it must outlive the session. */
struct session_plan {
    const struct options *options;
    const struct ir_program *program;
    struct probes *probes;
    struct target *target;
    struct output *output;
    const struct invocation *invocation;
    struct recording *replayed; /* or NULL */
};

struct session {
    struct session_plan plan;
    struct stacks *stacks;
    struct vm *vm;
    struct kernel *kernel; /* NULL if the script needs none */
    struct exporter *exporter;
    GArray *timers;
    struct handler_counts *counts; /* of the handlers that run in user space, by index */
    uint64_t start_ns;
    uint64_t reclaim_ns; /* the earliest time to reclaim stacks again */
    bool is_live;        /* the probes are attached and the timers tick */
    bool is_over;        /* the target has ended, or the time is up */
    bool has_failed;     /* and has said why */
};

/* Makes the interpreter, whose globals the caller may then fill in. There is one session at a time. */
void session_init(struct session *session, const struct session_plan *plan);
void session_deinit(struct session *session);

/* Checks the exports, and passes the handlers through the verifier. Nothing runs yet. */
bool session_load(struct session *session, GError **error);
/* Runs the begin probes, makes the others live, and releases the command. */
void session_start(struct session *session);
/* Serves the probes. Returns false when the run should end, and true as soon as `input` (or -1) is readable. */
bool session_serve(struct session *session, int input);
/* Runs the end probes, and reports. False if anything has failed, which has been printed. */
bool session_finish(struct session *session);
