/* Regular expressions, compiled to a program for the `__match` primitive. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"

/* The program holds no NUL byte, so that it can travel as a script string. */
const char *regex_compile(struct arena *arena, const char *pattern, GError **error);
