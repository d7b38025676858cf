/* What /proc says of another process, which may go at any moment. Any of its threads will do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A file mapped as code. */
struct code_mapping {
    pid_t thread;
    uint64_t start, end, inode;
    dev_t device;
    const char *path; /* as the process sees it, perhaps with " (deleted)" */
    bool is_memory;   /* shared or huge pages, which count as anonymous */
};

typedef void mapping_visitor(void *context, const struct code_mapping *mapping);

void process_each_mapping(pid_t thread, mapping_visitor *visit, void *context);

/* Its command name, or NULL if it has gone. The caller frees it. */
char *process_name(pid_t thread);
/* The last number on a line of its status, such as "NSpid:". False if it has gone. */
bool process_status(pid_t thread, const char *label, uint64_t *value);

/* False once all its threads have exited, even if it has not been waited for. */
bool process_has_threads(pid_t process);

/* Whether this process is in any but the machine's first. */
bool process_is_in_pid_namespace(void);
