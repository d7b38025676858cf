/* --explain: what a script becomes. */
#pragma once

#include "runtime/cli/session.h"

/* Prints the probes, the types, the maps and the BPF instructions. Only the maps need privilege; nothing runs. */
bool explain(const struct session_plan *plan, GError **error);
