/* What recordings and exports say about the run that they came from. */
#pragma once

#include "lang/source.h"

#include <sys/types.h>

struct invocation {
    const struct source *script;
    const char *const *arguments;   /* $1...; each of these lists ends with NULL, or is NULL */
    const char *const *assignments; /* -G */
    const char *command;            /* -c, or NULL */
    pid_t target;                   /* what target() gives; it is read no earlier than export_before_end */
};

struct run {
    struct invocation invocation;
    const char *host, *kernel;
    const char *const *labels; /* NAME=VALUE */
    const char *losses;        /* one to a line */
    int64_t start_ns, end_ns;  /* since the epoch */
    int64_t end_monotonic_ns;
};
