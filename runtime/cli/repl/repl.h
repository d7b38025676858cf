/*
 * stacktap -i. The prompt keeps two things: the definitions, as text (workspace.h), and the globals' values
 * (store.h). Each input is compiled with the definitions into a program of its own, whose globals are filled from
 * the store and go back to it afterwards. So a failed input has nothing to undo.
 */
#pragma once

#include "runtime/cli/options.h"

bool repl_run(const struct options *options, GError **error);
