/* Files that the build puts into the binary (tools/embed). A NUL follows each text. */
#pragma once

#include "lang/source.h"

struct embedded {
    const struct source *files; /* named by their paths in the source tree, and sorted */
    size_t count;
};

extern const struct embedded embedded_library; /* stdlib/ */
extern const struct embedded embedded_recipes; /* examples/ */
extern const struct embedded embedded_assets;  /* runtime/export/assets/ */
extern const struct embedded embedded_runtime; /* the one BPF object */
