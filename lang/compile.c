#include "lang/compile.h"

#include "lang/check/check.h"
#include "lang/ir/lower/lower.h"
#include "lang/ir/passes.h"

static struct index *parse_script(struct arena *arena, const struct source *script,
                                  const struct compile_options *options, struct diagnostics *diagnostics)
{
    struct index *index = index_create(arena, options, diagnostics);
    if (index_parse_script(index, script))
        refuse_embedded_c(index);
    return diagnostics->errors ? NULL : index;
}

bool check_syntax(const struct source *script, const struct compile_options *options, struct diagnostics *diagnostics)
{
    g_autoptr(arena_t) arena = arena_create();
    return parse_script(arena, script, options, diagnostics) != NULL;
}

struct ir_program *compile(const struct source *script, const struct compile_options *options,
                           struct diagnostics *diagnostics)
{
    struct ir_program *program = ir_program_create(options->limits);
    program->keep_statistics = options->keep_statistics;
    struct index *index = parse_script(program->arena, script, options, diagnostics);
    const struct checked_script *checked = index ? check_script(index, options) : NULL;
    if (checked) {
        lower_script(program, checked);
        if (ir_run_passes(program, diagnostics) && !diagnostics->errors)
            return program;
    }
    ir_program_destroy(program);
    return NULL;
}

GPtrArray *list_probe_points(struct arena *arena, const struct source *pattern, const struct compile_options *options,
                             struct diagnostics *diagnostics)
{
    return check_listing(index_create(arena, options, diagnostics), pattern, options);
}
