#include "runtime/cli/compiler.h"

#include "runtime/cli/sources.h"
#include "runtime/embedded.h"

void compiler_init(struct compiler *compiler, const struct options *options, const struct target *target,
                   const char *const *arguments)
{
    compiler->probes = probes_create(&(struct probes_options){
        .program = target->program,
        .target = target->is_child ? 0 : target->pid,
        .has_target = target->pid != 0,
        .debug_directories = options->debug_directories,
        .sysroot = options->sysroot,
    });
    compiler->options = (struct compile_options){
        .arguments = arguments,
        .assignments = options->assignments,
        .include_paths = options->include_paths,
        .library = embedded_library.files,
        .library_count = embedded_library.count,
        .resolver = probes_resolver(compiler->probes),
        .limits = options->limits,
        .skip_bad_variables = options->skip_bad_variables,
    };
    compiler->diagnostics = (struct diagnostics){
        .text = g_string_new(NULL),
        .hide_warnings = options->hide_warnings,
        .warnings_are_errors = options->warnings_are_errors,
    };
}

void compiler_deinit(struct compiler *compiler)
{
    g_string_free(compiler->diagnostics.text, TRUE);
    probes_destroy(compiler->probes);
}

struct diagnostics *compiler_fresh_diagnostics(struct compiler *compiler)
{
    g_string_truncate(compiler->diagnostics.text, 0);
    compiler->diagnostics.errors = 0;
    return &compiler->diagnostics;
}

void compiler_print_messages(struct compiler *compiler)
{
    fputs(compiler->diagnostics.text->str, stderr);
    g_string_truncate(compiler->diagnostics.text, 0);
}

struct ir_program *compiler_run(struct compiler *compiler, const struct source *script)
{
    struct ir_program *program = compile(script, &compiler->options, &compiler->diagnostics);
    compiler_print_messages(compiler);
    return program;
}

GPtrArray *compiler_find_points(struct compiler *compiler, struct arena *arena, const char *pattern)
{
    return list_probe_points(arena, source_from_text(arena, TYPED_NAME, pattern), &compiler->options,
                             compiler_fresh_diagnostics(compiler));
}

GPtrArray *compiler_find_variables(struct compiler *compiler, struct arena *arena, const struct listed_point *point)
{
    GPtrArray *variables = arena_list(arena);
    g_ptr_array_extend(variables, point->variables, NULL, NULL);
    probes_list_variables(compiler->probes, point->site, variables);
    return variables;
}

bool compiler_list_points(struct compiler *compiler, const char *pattern, bool with_variables)
{
    g_autoptr(arena_t) arena = arena_create();
    GPtrArray *points = compiler_find_points(compiler, arena, pattern);
    compiler_print_messages(compiler);
    if (!points)
        return false;
    FOR_EACH (const struct listed_point *, point, points) {
        fputs(point->name, stdout);
        if (with_variables) {
            GPtrArray *variables = compiler_find_variables(compiler, arena, point);
            FOR_EACH (const char *, variable, variables)
                printf(" %s", variable);
        }
        putchar('\n');
    }
    if (!points->len)
        notice("no probe point matches %s", pattern);
    return points->len > 0;
}
