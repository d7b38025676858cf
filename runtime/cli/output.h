/*
 * Where a script prints: standard output, or the file of -o. A write waits for the reader, even if another process
 * has made the descriptor non-blocking, until signals.h says that it has waited enough.
 */
#pragma once

#include "lib/output_file.h"

struct output {
    FILE *stream; /* unbuffered, and with no descriptor of its own */
    int descriptor;
    int failure;      /* the errno of a write that failed and has not been reported, or 0 */
    const char *path; /* of -o, or NULL */
    struct file_owner owner;
    bool has_begun, is_stalled;
    unsigned switches;
};

/* It empties no file yet. The output must stay where it is until it is closed, and needs no closing if this fails. */
bool output_open(struct output *output, const char *path, struct file_owner owner, GError **error);
/* Empties the file of -o, once the run is sure to start. The first write does so too. */
void output_begin(struct output *output);
/* For switch_file(): goes on in FILE.1, FILE.2 and so on. */
bool output_switch(void *output, GError **error);
/* Fails, once, if anything could not be written. */
bool output_check(struct output *output, GError **error);
bool output_close(struct output *output, GError **error);

/* Makes stderr wait for its reader in the same way. */
void output_adopt_stderr(void);
