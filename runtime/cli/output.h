/* Where a script prints: standard output, or the file of -o. */
#pragma once

#include "runtime/cli/options.h"

FILE *output_open(const struct options *options, GError **error);
/* Fails if anything could not be written. */
bool output_close(FILE *output, GError **error);
