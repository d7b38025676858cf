/* Raw tracepoints, for the families that stand on them. */
#pragma once

#include "probes/family.h"

struct program_kind tracepoint_program_kind(const struct site *site);
bool tracepoint_attach(struct probes *probes, const char *name, int program, GError **error);
