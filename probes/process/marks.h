/* USDT markers: the probe points that a program's authors put in with <sys/sdt.h>. */
#pragma once

#include "probes/process/site.h"

struct mark {
    const char *provider, *name, *operands;
};

void marks_match(const struct subject *subject, const char *provider, const char *name, GPtrArray *sites);
const char *mark_expand(struct probes *probes, const struct user_site *site, const struct target_expression *target,
                        GError **error);
void mark_list_variables(struct probes *probes, const struct user_site *site, GPtrArray *variables);
