/*
 * Matching a probe point against the forms that a family knows. A form is written like the point, with (N) for a
 * number and (S) for a string: "timer.ms(N).randomize(N)".
 */
#pragma once

#include "lang/sites.h"

/* In the point's names, `*` stands for any part of one name and `**` for several names. */
bool point_fits(const struct probe_point *point, const char *form);
/* The index of the first form that fits, from `first` on, or -1. The list ends with NULL. */
int point_next_fit(const struct probe_point *point, const char *const *forms, int first);
/* A quick test, before many calls of point_fits, of whether the point's first part can be `name`. */
bool point_may_start(const struct probe_point *point, const char *name);
/* Whether any of its names holds a wildcard. */
bool point_is_wild(const struct probe_point *point);

/* The part that has the point's Nth argument, counted from 0, or NULL. */
const struct point_part *point_argument(const struct probe_point *point, size_t index);
/* The form with the point's arguments in it: what pp() gives. */
const char *point_spell(struct arena *arena, const struct probe_point *point, const char *form);

/* For string arguments: `*`, `?` and `[...]`. */
bool pattern_is_wild(const char *pattern);
/* How much of its start is not a wildcard. */
size_t pattern_plain_length(const char *pattern);
bool pattern_matches(const char *pattern, const char *name);
