/* Takes a script through the passes, as far as the command line asks; also --replay and --diff. */
#pragma once

#include "runtime/cli/options.h"

/* Each of these fails either with an error, or with none after printing what went wrong. */
bool run_script(struct options *options, GError **error);
bool run_replay(struct options *options, GError **error);
bool run_diff(struct options *options, GError **error);
