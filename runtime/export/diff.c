/* --diff: the final weights of two recordings, compared by function name. No script runs. */
#include "runtime/export/export.h"

#include "runtime/export/choice.h"
#include "runtime/export/formats/formats.h"
#include "runtime/export/recordings/contents.h"
#include "runtime/export/text.h"

#include <inttypes.h>

enum {
    TABLE_ROWS = 30,
};

struct compared {
    struct recording *recording;
    struct stacks *stacks;
    struct profile *profile;
};

struct change {
    const char *name;
    int64_t self[SIDES], total[SIDES];
    guint last_path; /* counted from 1; a recursive function counts once in each */
};

static bool load_side(struct compared *side, const char *path, const char *request, GError **error)
{
    side->recording = recording_open(path, error);
    if (!side->recording)
        return false;
    const GPtrArray *globals = side->recording->globals;
    g_autofree struct columns *columns = g_new(struct columns, globals->len);
    FOR_EACH (const struct recorded_global *, recorded, globals)
        columns[recorded_index] = recorded->columns;
    struct choice choice;
    if (!choose_array(globals, columns, request, &choice, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    struct recorded_global *recorded = globals->pdata[choice.global->index];
    if (!recorded->weights[STAGE_FINAL]->entries->len && !columns_stack_key(choice.global, &recorded->columns)) {
        FOR_EACH (const union value *, keys, recorded->elements)
            ledger_add_element(recorded->weights[STAGE_FINAL], keys, keys[choice.global->key_count]);
    }
    side->stacks = stacks_create(&(struct stacks_options){0});
    recording_load_stacks(side->recording, side->stacks);
    struct profile_source source = {recorded->weights[STAGE_FINAL], &recorded->columns, choice.weigh_by_count,
                                    side->stacks, &side->recording->run};
    side->profile = profile_create(&source, error);
    return side->profile;
}

static void unload_side(struct compared *side)
{
    profile_destroy(side->profile);
    if (side->stacks)
        stacks_destroy(side->stacks);
    recording_close(side->recording);
}

static struct change *sum_by_function(const struct paths *paths)
{
    struct change *changes = g_new0(struct change, paths->functions->len + 1);
    FOR_EACH (const struct profile_function *, function, paths->functions)
        changes[function_index].name = function->name;
    for (guint i = 0; i < paths->list->len; i++) {
        const struct path *path = paths_at(paths, i);
        for (uint32_t depth = 0; depth < path->length; depth++) {
            struct change *change = &changes[path->functions[depth]];
            for (enum side side = 0; side < SIDES; side++) {
                change->total[side] += change->last_path == i + 1 ? 0 : (int64_t)path->weights[side];
                change->self[side] += depth + 1 < path->length ? 0 : (int64_t)path->weights[side];
            }
            change->last_path = i + 1;
        }
    }
    return changes;
}

static int64_t growth(const int64_t weights[SIDES])
{
    return weights[AFTER] - weights[BEFORE];
}

static int largest_change_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int64_t order = imaxabs(growth(b->self)) - imaxabs(growth(a->self));
    order = order ? order : imaxabs(growth(b->total)) - imaxabs(growth(a->total));
    return order ? (order > 0) - (order < 0) : strcmp(a->name, b->name);
}

static void print_weights(FILE *out, int width, const int64_t weights[SIDES])
{
    fprintf(out, "%*" PRId64 " %*" PRId64 " %+*" PRId64 "  ", width, weights[BEFORE], width, weights[AFTER], width,
            growth(weights));
}

static void print_table(FILE *out, const struct profile *before, const struct profile *after)
{
    struct paths *paths = paths_create(before, after, BY_NAME);
    g_autofree struct change *changes = sum_by_function(paths);
    qsort(changes, paths->functions->len, sizeof *changes, largest_change_first);
    guint changed = 0;
    while (changed < paths->functions->len && (growth(changes[changed].self) || growth(changes[changed].total)))
        changed++;

    int64_t difference = (int64_t)after->total - (int64_t)before->total;
    fprintf(out, "%s: %" PRIu64 " %s before, %" PRIu64 " after (%+" PRId64, after->array, before->total, after->unit,
            after->total, difference);
    if (before->total)
        fprintf(out, ", %+.1f%%", percent(after->total, before->total) - 100);
    int width = MAX(8, snprintf(NULL, 0, "+%" PRIu64, MAX(before->total, after->total)));
    fprintf(out, ")\n\n%*s  %*s\n", 3 * width + 2, "self", 3 * width + 2, "with callees");
    for (int group = 0; group < 2; group++)
        fprintf(out, "%*s %*s %*s  ", width, "before", width, "after", width, "change");
    fputs("function\n", out);
    for (guint i = 0; i < MIN(changed, TABLE_ROWS); i++) {
        print_weights(out, width, changes[i].self);
        print_weights(out, width, changes[i].total);
        fprintf(out, "%s\n", changes[i].name);
    }
    if (changed > TABLE_ROWS)
        fprintf(out, "and %u more that changed less; --export FILE.html shows all\n", changed - TABLE_ROWS);
    g_auto(GStrv) losses = paths_losses(paths);
    for (char **line = losses; *line; line++)
        notice("%s", *line);
    paths_destroy(paths);
}

static bool compare(const struct profile *before, const struct profile *after, const struct export_options *options,
                    GError **error)
{
    if (before->total && after->total && strcmp(before->unit, after->unit) != 0)
        return fail(error, "cannot compare '%s', in %s, with '%s', in %s", before->array, before->unit, after->array,
                    after->unit);
    print_table(options->output, before, after);
    for (const char *const *path = options->paths; path && *path; path++)
        if (!export_format_write(*path, options->owner, before, after, error))
            return false;
    return true;
}

bool export_diff(const char *before, const char *after, const struct export_options *options, GError **error)
{
    for (const char *const *path = options->paths; path && *path; path++) {
        const struct export_format *format = export_format_of(*path, error);
        if (!format || !output_file_check(*path, error))
            return false;
        if (!format->shows_differences)
            return fail(error, "cannot export a difference to '%s': the name must end in .html, .svg or .folded",
                        *path);
    }
    struct compared sides[SIDES] = {0};
    bool is_done = load_side(&sides[BEFORE], before, options->array, error) &&
                   load_side(&sides[AFTER], after, options->array, error) &&
                   compare(sides[BEFORE].profile, sides[AFTER].profile, options, error);
    unload_side(&sides[BEFORE]);
    unload_side(&sides[AFTER]);
    return is_done;
}
