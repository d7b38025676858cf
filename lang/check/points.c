#include "lang/check/points.h"

#include "lang/check/guess.h"
#include "lang/limits.h"

#include <fnmatch.h>

enum {
    MOST_PARTS_FOR_TWO_STARS = 4,
    ALIASES_PER_STEP = 64,
    BYTES_PER_STEP = 256,
};

#define STEPS_PER_WILDCARD 100 /* it is tried on every name */

/* The search for one point that the user wrote. */
struct search {
    struct matcher *matcher;
    struct arena *arena;
    const char *failure;         /* the first reason why a point that is known cannot work */
    const struct node *dead_end; /* the first point of an alias that led nowhere */
    bool is_over_limit, has_circle;
};

/* A point, and how it was come to. */
struct attempt {
    struct probe_point point;
    const struct route *route;
    const char *name; /* of the outermost alias, or NULL */
    const struct file *file;
};

static bool match_point(struct search *search, const struct attempt *attempt);
static bool match_list(struct search *search, const struct node *points, struct attempt base);

static bool wants_only_end(const struct matcher *matcher)
{
    return matcher->options->replayed_globals && !matcher->options->keep_all_probes;
}

static bool give_up(struct search *search, const char *what, int limit)
{
    search->failure = arena_printf(search->arena, "this is past the limit of %d %s", limit, what);
    search->is_over_limit = true;
    return false;
}

static bool spend_steps(struct search *search, size_t cost)
{
    if (search->matcher->steps_left < cost)
        return give_up(search, "probe points tried, where a wildcard counts as " G_STRINGIFY(STEPS_PER_WILDCARD),
                       MAX_ALIAS_STEPS);
    search->matcher->steps_left -= cost;
    return true;
}

static const struct route *extend_route(struct search *search, struct route step)
{
    step.depth = step.outer ? step.outer->depth + 1 : 1;
    return arena_copy(search->arena, &step, sizeof step);
}

/* The parts of `head`, then those of `tail` from `skip` on. */
static struct probe_point join_points(struct arena *arena, struct probe_point head, struct probe_point tail,
                                      size_t skip)
{
    if (skip == tail.count)
        return head;
    size_t count = head.count + tail.count - skip;
    struct point_part *parts = ARENA_NEW(arena, struct point_part, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = i < head.count ? head.parts[i] : tail.parts[i - head.count + skip];
    return (struct probe_point){parts, count};
}

static bool has_wildcard_from(const struct probe_point *point, size_t first)
{
    for (size_t i = first; i < point->count; i++)
        if (has_wildcard(point->parts[i].name))
            return true;
    return false;
}

static size_t cost_of_search(const struct probe_point *point)
{
    bool is_wild = has_wildcard_from(point, 0);
    size_t length = 0;
    for (size_t i = 0; i < point->count; i++) {
        const char *text = point->parts[i].argument == PART_TEXT ? point->parts[i].text : "";
        is_wild |= strpbrk(text, "*?[") != NULL;
        length += strlen(text);
    }
    return (is_wild ? STEPS_PER_WILDCARD : 0) + length / BYTES_PER_STEP;
}

/* A wildcard does not find the library's internal aliases. */
static bool name_fits(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0 && (pattern[0] == '_' || !g_str_has_prefix(name, "__"));
}

static bool is_prefix(const struct probe_point *name, const struct probe_point *pattern)
{
    for (size_t i = 0; i < name->count; i++) {
        const struct point_part *part = &name->parts[i], *wanted = &pattern->parts[i];
        if (i == pattern->count || wanted->argument != part->argument || wanted->number != part->number ||
            !name_fits(wanted->name, part->name) ||
            (part->argument == PART_TEXT && fnmatch(wanted->text, part->text, FNM_NOESCAPE) != 0))
            return false;
    }
    return true;
}

/* An alias that is being expanded does not apply again, so `probe a = a { ... }` wraps the built-in `a`. */
static bool applies(struct search *search, const struct alias *alias, const struct attempt *attempt)
{
    if (!is_prefix(&alias->name, &attempt->point) ||
        (attempt->file->origin == FILE_LIBRARY && alias->definition->file->origin != FILE_LIBRARY))
        return false;
    for (const struct route *step = attempt->route; step; step = step->outer) {
        if (step->alias == alias->definition) {
            search->has_circle |= alias->name.count == attempt->point.count;
            return false;
        }
    }
    return true;
}

static bool match_alias(struct search *search, const struct alias *alias, const struct attempt *attempt)
{
    struct probe_point suffix = join_points(search->arena, (struct probe_point){0}, attempt->point, alias->name.count);
    struct probe_point whole = join_points(search->arena, alias->name, suffix, 0);
    struct attempt inner = {
        .point = suffix,
        .route = extend_route(search, (struct route){.alias = alias->definition, .outer = attempt->route}),
        .name = attempt->name ? attempt->name : point_spelling(search->arena, &whole),
        .file = alias->definition->file};
    if (inner.route->depth > MAX_ALIAS_DEPTH)
        return give_up(search, "aliases of aliases", MAX_ALIAS_DEPTH);
    bool has_matched = match_list(search, alias->definition->points, inner);
    if (has_matched)
        index_use(search->matcher->index, alias->definition->file);
    return has_matched;
}

static bool match_sites(struct search *search, const struct attempt *attempt)
{
    struct matcher *matcher = search->matcher;
    if (wants_only_end(matcher) && strcmp(attempt->point.parts[0].name, "end") != 0)
        return false;
    if (!spend_steps(search, cost_of_search(&attempt->point)))
        return false;
    struct resolver *resolver = matcher->options->resolver;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!resolver->match(resolver, &attempt->point, sites, &error)) {
        if (!search->failure)
            search->failure = arena_strdup(search->arena, error->message);
        return false;
    }
    if (sites->len > matcher->sites_left)
        return give_up(search, "probe sites in one script", MAX_SITES);
    matcher->sites_left -= sites->len;
    FOR_EACH (const struct site *, site, sites) {
        struct match match = {site, attempt->route, attempt->name ? attempt->name : site->texts[SITE_POINT]};
        g_array_append_val(matcher->matches, match);
    }
    return sites->len > 0;
}

static int by_length_and_origin(const void *a, const void *b)
{
    const struct alias *left = *(struct alias *const *)a, *right = *(struct alias *const *)b;
    if (left->name.count != right->name.count)
        return left->name.count > right->name.count ? -1 : 1;
    return (int)left->definition->file->origin - (int)right->definition->file->origin;
}

/*
 * Tries the aliases whose names are the whole point, or else those that need its last parts as a suffix. `taken` maps
 * what has been matched to the alias that did it, which hides shorter aliases and those of a further origin.
 */
static bool match_aliases(struct search *search, const GPtrArray *aliases, const struct attempt *attempt,
                          bool with_suffix, GHashTable *taken)
{
    bool has_matched = false;
    FOR_EACH (const struct alias *, alias, aliases) {
        if ((alias->name.count < attempt->point.count) != with_suffix || search->is_over_limit)
            continue;
        if (g_hash_table_size(taken) > 0 && has_wildcard_from(&attempt->point, alias->name.count))
            continue;
        struct probe_point whole = join_points(search->arena, alias->name, attempt->point, alias->name.count);
        const char *spelling = point_spelling(search->arena, &whole);
        const struct alias *earlier = g_hash_table_lookup(taken, spelling);
        if (earlier && by_length_and_origin(&earlier, &alias) < 0)
            continue;
        g_hash_table_insert(taken, (char *)spelling, (void *)alias);
        has_matched |= match_alias(search, alias, attempt);
    }
    return has_matched;
}

/* `a**b` is `a*b`, `a*.*b`, `a*.*.*b` and so on. */
static bool match_two_stars(struct search *search, const struct attempt *attempt, size_t at, const char *stars)
{
    const struct point_part *part = &attempt->point.parts[at];
    const char *before = arena_strndup(search->arena, part->name, stars + 1 - part->name), *after = stars + 2;
    bool has_matched = false;
    for (size_t count = 1; count <= MOST_PARTS_FOR_TWO_STARS && !search->is_over_limit; count++) {
        struct point_part parts[MOST_PARTS_FOR_TWO_STARS];
        for (size_t i = 0; i < count; i++)
            parts[i] = (struct point_part){.name = i == 0 ? before : "*"};
        const char *last = arena_printf(search->arena, "%s%s", parts[count - 1].name, after);
        parts[count - 1] = *part;
        parts[count - 1].name = last;
        struct attempt wider = *attempt;
        wider.point.count = at;
        wider.point = join_points(search->arena, wider.point, (struct probe_point){parts, count}, 0);
        wider.point = join_points(search->arena, wider.point, attempt->point, at + 1);
        has_matched |= match_point(search, &wider);
    }
    return has_matched;
}

static bool match_point(struct search *search, const struct attempt *attempt)
{
    struct matcher *matcher = search->matcher;
    if (attempt->point.count > MAX_POINT_PARTS)
        return false;
    g_autoptr(GPtrArray) candidates = index_aliases(matcher->index, &attempt->point);
    if (!spend_steps(search, 1 + candidates->len / ALIASES_PER_STEP))
        return false;
    for (size_t i = 0; i < attempt->point.count; i++) {
        const char *stars = strstr(attempt->point.parts[i].name, "**");
        if (stars)
            return match_two_stars(search, attempt, i, stars);
    }

    g_autoptr(GPtrArray) aliases = g_ptr_array_new();
    FOR_EACH (struct alias *, alias, candidates)
        if (applies(search, alias, attempt))
            g_ptr_array_add(aliases, alias);
    g_ptr_array_sort(aliases, by_length_and_origin);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_matched = match_aliases(search, aliases, attempt, false, taken);
    bool is_wild = has_wildcard_from(&attempt->point, 0);
    if (!is_wild && g_hash_table_size(taken) > 0)
        return has_matched;

    guint first = matcher->matches->len, kept = first;
    has_matched |= !search->is_over_limit && match_sites(search, attempt);
    for (guint i = first; i < matcher->matches->len; i++) {
        struct match match = g_array_index(matcher->matches, struct match, i);
        if (!match.site->texts[SITE_POINT] || !g_hash_table_contains(taken, match.site->texts[SITE_POINT]))
            g_array_index(matcher->matches, struct match, kept++) = match;
    }
    g_array_set_size(matcher->matches, kept);
    if (is_wild || !has_matched)
        has_matched |= match_aliases(search, aliases, attempt, true, taken);
    return has_matched;
}

static struct attempt attempt_at(struct search *search, const struct node *point, const struct node *condition,
                                 struct attempt base)
{
    base.point = join_points(search->arena, point_from_node(search->arena, point), base.point, 0);
    if (condition)
        base.route = extend_route(search, (struct route){.condition = condition, .outer = base.route});
    return base;
}

/* An alias's points, each followed by the suffix in base.point. If a required one fails, all of them do. */
static bool match_list(struct search *search, const struct node *points, struct attempt base)
{
    guint before = search->matcher->matches->len;
    bool has_matched = false;
    for (unsigned i = 0; i < points->count; i++) {
        const struct node *group = points->children[i];
        for (unsigned j = 0; j < group->count; j++) {
            const struct node *point = group->children[j];
            struct attempt attempt = attempt_at(search, point, group->condition, base);
            bool is_found = !search->is_over_limit && match_point(search, &attempt);
            if (is_found && point->number == POINT_SUFFICIENT)
                return true;
            has_matched |= is_found;
            if (!is_found && point->number == POINT_REQUIRED && !wants_only_end(search->matcher)) {
                if (!search->dead_end && base.point.count == 0)
                    search->dead_end = point;
                g_array_set_size(search->matcher->matches, before);
                return false;
            }
        }
    }
    return has_matched;
}

static void suggest_point(struct search *search, const struct probe_point *point, const char *spelling)
{
    struct index *index = search->matcher->index;
    struct resolver *resolver = search->matcher->options->resolver;
    g_autoptr(GPtrArray) spellings = g_ptr_array_new();
    resolver->suggest(resolver, point, spellings);
    index_parse_library(index);
    FOR_EACH (const struct alias *, alias, index->aliases)
        g_ptr_array_add(spellings, (char *)point_spelling(search->arena, &alias->name));
    struct guess guess = {.written = spelling};
    FOR_EACH (const char *, candidate, spellings)
        guess_offer(&guess, candidate);
    if (!guess_report(&guess, index->syntax.diagnostics))
        report_help(index->syntax.diagnostics, "stacktap -l PATTERN lists probe points; a '?' makes one optional");
}

static void report_failure(struct search *search, const struct node *node, const struct probe_point *point)
{
    struct diagnostics *diagnostics = search->matcher->index->syntax.diagnostics;
    const char *spelling = point_spelling(search->arena, point);
    if (search->failure)
        report_error(diagnostics, node->location, "%s", search->failure);
    else if (search->has_circle)
        report_error(diagnostics, node->location, "'%s' leads to an alias that is defined by itself", spelling);
    else
        report_error(diagnostics, node->location, "no probe point matches '%s'", spelling);
    if (search->dead_end && !search->is_over_limit)
        report_note(diagnostics, search->dead_end->location, "an alias needs this point");
    else if (!search->failure && !diagnostics->is_muted)
        suggest_point(search, point, spelling);
}

void match_points(struct matcher *matcher, const struct node *points, const struct file *file)
{
    for (unsigned i = 0; i < points->count; i++) {
        const struct node *group = points->children[i];
        for (unsigned j = 0; j < group->count; j++) {
            const struct node *point = group->children[j];
            struct search search = {.matcher = matcher, .arena = matcher->index->syntax.arena};
            struct attempt attempt = attempt_at(&search, point, group->condition, (struct attempt){.file = file});
            bool is_found = match_point(&search, &attempt);
            bool is_needed = point->number == POINT_REQUIRED && !wants_only_end(matcher);
            if (search.is_over_limit || (!is_found && is_needed))
                report_failure(&search, point, &attempt.point);
            if (search.is_over_limit)
                matcher->steps_left = 0;
            if (search.is_over_limit || (is_found && point->number == POINT_SUFFICIENT))
                return;
        }
    }
}
