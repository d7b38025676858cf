/* Probes on the instructions of programs and libraries: what the files of this folder share. */
#pragma once

#include "probes/family.h"
#include "probes/process/reach.h"
#include "probes/source/location.h"

/* The `process(...)` and `.library(...)` at the start of a point, resolved to one file. */
struct subject {
    struct probes *probes;
    const char *spelling;   /* process("/bin/ls").library("/lib/libc.so.6") */
    struct binary *binary;  /* that holds the probes */
    struct binary *program; /* that is known to use it, or NULL */
    pid_t pid;              /* of process(PID), or 0 */
    const char *guard;
};

/* Indexes for `__site_number`. */
enum {
    USER_SITE_ADDRESS = 0,
    /* Tells apart functions that share a frame, as after a tail call. Its low bits are flags. */
    USER_SITE_CALLEE = 1,
};

struct user_site {
    struct site site;
    struct binary *binary;
    pid_t pid;
    enum reach reach;
    unsigned key_round;        /* how often the keys for a selector had run out before its own */
    const uint64_t *addresses; /* as linked; a return site may have any number */
    size_t address_count;
    bool uses_trampoline; /* a return site for which the kernel replaces the return address */
    bool is_optional;     /* it came from a wildcard, so it is left out if it cannot be probed */
    const char *defect;   /* why it must not be probed, if that is known before attaching */
    uint64_t semaphore;   /* a marker's, as linked, or 0 */

    const struct source_point *point; /* NULL for a marker */
    const struct user_site *entry;    /* of a return site */
    const struct mark *mark;
};

/* `rest` follows the subject in pp(). */
struct user_site *user_site_create(const struct subject *subject, const char *rest, const char *function,
                                   uint64_t address);
/* After any change to what decides whether sites can share a handler. */
void user_site_regroup(struct probes *probes, struct user_site *site);
/* For expanding variables at the site. */
struct source_context user_site_context(struct probes *probes, const struct user_site *site);
/* For a binary's variables at any other site. */
const char *bias_from_anywhere(struct binary *binary);

/* process("PATH"), process(PID), or plain `process` if `argument` is NULL. Appends struct subject. */
bool subjects_of_process(struct probes *probes, const struct point_part *argument, GPtrArray *subjects, GError **error);
/* Appends a struct subject for each library of the process that fits. */
bool subjects_of_library(const struct subject *process, bool is_any_program, const char *pattern, GPtrArray *subjects,
                         GError **error);
/* A process that runs its program already, or 0. */
pid_t subject_running_process(const struct subject *subject);
/* An expression for whether the current process is one that the subject means. */
const char *subject_guard(const struct subject *subject, bool checks_program);
