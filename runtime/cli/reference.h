/* The library's reference, made from its doc comments: --doc, the REPL's help, and docs/library.md. */
#pragma once

#include "lang/library.h"
#include "runtime/cli/compiler.h"

/* Of struct definition: what looks like a function but is part of the language, and then the library. */
GPtrArray *reference_entries(struct arena *arena, const struct compile_options *options);
/* Prints the entries for a name, which may hold wildcards. */
bool reference_print(struct compiler *compiler, const char *name, GError **error);
