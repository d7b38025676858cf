#include "runtime/export/paths.h"

struct ranked {
    const struct profile_function *function;
    uint32_t *rank;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct profile_function *a = ((const struct ranked *)left)->function;
    const struct profile_function *b = ((const struct ranked *)right)->function;
    int order = strcmp(a->name, b->name);
    order = order ? order : (int)a->kind - (int)b->kind;
    return order ? order : strcmp(a->module, b->module);
}

/* Numbers the functions in the order of their names, so that paths sort as numbers. */
static void rank_functions(struct paths *paths, uint32_t *const ranks[SIDES], enum function_identity identity)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct ranked));
    for (enum side side = 0; side < SIDES && paths->profiles[side]; side++) {
        FOR_EACH (const struct profile_function *, function, paths->profiles[side]->functions)
            g_array_append_val(all, ((struct ranked){function, &ranks[side][function->index]}));
    }
    g_array_sort(all, compare_ranked);
    for (guint i = 0; i < all->len; i++) {
        const struct ranked *item = &g_array_index(all, struct ranked, i);
        if (i == 0 || (identity == BY_NAME ? strcmp(item->function->name, item[-1].function->name) != 0
                                           : compare_ranked(item, item - 1) != 0))
            g_ptr_array_add(paths->functions, (void *)item->function);
        *item->rank = paths->functions->len - 1;
    }
}

static size_t count_steps(const struct profile *profile)
{
    size_t steps = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = &g_array_index(profile->samples, struct profile_sample, i);
        for (uint32_t j = 0; j < sample->location_count; j++)
            steps += sample->locations[j]->function_count;
    }
    return steps;
}

static uint32_t *add_samples(struct paths *paths, enum side side, const uint32_t *ranks, uint32_t *next)
{
    const GArray *samples = paths->profiles[side]->samples;
    for (guint i = 0; i < samples->len; i++) {
        const struct profile_sample *sample = &g_array_index(samples, struct profile_sample, i);
        if (sample->weight == 0)
            continue;
        struct path path = {.functions = next};
        for (uint32_t j = 0; j < sample->location_count; j++)
            for (uint32_t k = sample->locations[j]->function_count; k--;)
                *next++ = ranks[sample->locations[j]->functions[k]->index];
        path.length = (uint32_t)(next - path.functions);
        path.weights[side] = sample->weight;
        g_array_append_val(paths->list, path);
    }
    return next;
}

static uint32_t common_length(const struct path *a, const struct path *b)
{
    uint32_t length = 0, limit = MIN(a->length, b->length);
    while (length < limit && a->functions[length] == b->functions[length])
        length++;
    return length;
}

/* A path follows those that extend it, which puts a function's own weight to the right of its callees. */
static int compare_paths(const void *left, const void *right)
{
    const struct path *a = left, *b = right;
    uint32_t common = common_length(a, b);
    uint32_t next_a = common < a->length ? a->functions[common] : UINT32_MAX;
    uint32_t next_b = common < b->length ? b->functions[common] : UINT32_MAX;
    return (next_a > next_b) - (next_a < next_b);
}

static void merge_equal_paths(GArray *list)
{
    struct path *all = (struct path *)list->data, *last = all;
    for (guint i = 1; i < list->len; i++) {
        all[i].shared = common_length(last, &all[i]);
        if (all[i].shared == last->length && all[i].shared == all[i].length) {
            last->weights[AFTER] += all[i].weights[AFTER];
            last->weights[BEFORE] += all[i].weights[BEFORE];
        } else {
            *++last = all[i];
        }
    }
    if (list->len)
        g_array_set_size(list, (guint)(last - all) + 1);
}

struct paths *paths_create(const struct profile *before, const struct profile *after, enum function_identity identity)
{
    struct paths *paths = g_new(struct paths, 1);
    *paths = (struct paths){
        .profiles = {[AFTER] = after, [BEFORE] = before},
        .functions = g_ptr_array_new(),
        .list = g_array_new(false, false, sizeof(struct path)),
        .storage = g_new(uint32_t, count_steps(after) + (before ? count_steps(before) : 0)),
    };
    g_autofree uint32_t *after_ranks = g_new(uint32_t, after->functions->len);
    g_autofree uint32_t *before_ranks = g_new(uint32_t, before ? before->functions->len : 0);
    rank_functions(paths, (uint32_t *[]){[AFTER] = after_ranks, [BEFORE] = before_ranks}, identity);
    uint32_t *next = add_samples(paths, AFTER, after_ranks, paths->storage);
    if (before)
        add_samples(paths, BEFORE, before_ranks, next);
    g_array_sort(paths->list, compare_paths);
    merge_equal_paths(paths->list);
    return paths;
}

void paths_destroy(struct paths *paths)
{
    g_ptr_array_unref(paths->functions);
    g_array_unref(paths->list);
    g_free(paths->storage);
    g_free(paths);
}

GStrv paths_losses(const struct paths *paths)
{
    if (!paths->profiles[BEFORE])
        return profile_losses(paths->profiles[AFTER]);
    GPtrArray *lines = g_ptr_array_new();
    for (int side = BEFORE; side >= AFTER; side--) {
        g_auto(GStrv) losses = profile_losses(paths->profiles[side]);
        for (char **line = losses; *line; line++)
            g_ptr_array_add(lines, g_strconcat(side == BEFORE ? "before: " : "after: ", *line, NULL));
    }
    g_ptr_array_add(lines, NULL);
    return (GStrv)g_ptr_array_free(lines, false);
}
