/* Syntax trees to a checked script: names, aliases, $variables and types. */
#pragma once

#include "lang/check/checked.h"
#include "lang/check/index.h"

/* Reports embedded C in the script, which has been parsed. */
void refuse_embedded_c(struct index *index);
/* NULL after an error. The result lives in the index's arena. */
struct checked_script *check_script(struct index *index, const struct compile_options *options);
/* For list_probe_points. */
GPtrArray *check_listing(struct index *index, const struct source *pattern, const struct compile_options *options);
