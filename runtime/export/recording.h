/*
 * Reading what --record wrote (docs/recordings.md). A replay is:
 *
 *     recording_open, recording_set_options, compile (the user's script, or else the recorded one),
 *     recording_check_script (only for the recorded one), stacks_create, vm_create (with the recorded target),
 *     export_create (with .replayed), export_before_end, the end probes, export_after_end
 */
#pragma once

#include "lang/compile.h"
#include "runtime/export/run.h"

struct recording *recording_open(const char *path, GError **error);
void recording_close(struct recording *recording);

const struct invocation *recording_invocation(const struct recording *recording);
/* One to a line, or "". */
const char *recording_losses(const struct recording *recording);

/* Makes the compiler keep only end probes and take the recorded globals. Supplies arguments if there are none. */
void recording_set_options(const struct recording *recording, struct compile_options *options);
/* The file may be anyone's: fails if its script would do more than print. */
bool recording_check_script(const struct recording *recording, const struct ir_program *program, GError **error);
