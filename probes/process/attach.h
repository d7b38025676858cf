/* Putting a handler's breakpoints in place: the process family's last three operations. */
#pragma once

#include "probes/family.h"

const char *uprobe_mechanism(const struct site *base);
struct program_kind uprobe_program_kind(const struct site *site);
bool uprobe_attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error);
