/* Where a script's text comes from: a file, standard input, -e, or a recipe built into the program. */
#pragma once

#include "lib/arena.h"
#include "runtime/cli/options.h"

struct script {
    const struct source *source;
    const char *const *arguments;
    bool is_recipe;
};

/* Whether the command line names a script at all. */
bool script_is_given(const struct options *options);
bool script_init(struct script *script, struct arena *arena, const struct options *options, GError **error);
/* The recipe of this name, or else the file; "-" is standard input. */
const struct source *script_read(struct arena *arena, const char *name, GError **error);

/* Such a script needs other tasks' events too, as when one of them wakes the target, so it is not confined. */
bool script_follows_target_itself(const char *text);

/* Of a file of embedded_recipes. The purpose is its first line. */
char *recipe_name(const struct source *recipe);
char *recipe_purpose(const struct source *recipe);

void recipes_print_list(void);
bool recipe_print(const char *name, GError **error);
