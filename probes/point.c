#include "probes/point.h"

#include <fnmatch.h>
#include <inttypes.h>

static const char *argument_mark(const struct point_part *part)
{
    return part->argument == PART_BARE ? "" : part->argument == PART_NUMBER ? "(N)" : "(S)";
}

/* Sets of positions in a form, as bits: following all at once keeps many stars from taking exponential time. */
typedef unsigned __int128 positions;

static positions after_character(positions from, const char *form, char character)
{
    positions to = 0;
    for (size_t at = 0; from >> at && form[at]; at++)
        if (from >> at & 1 && form[at] == character)
            to |= (positions)2 << at;
    return to;
}

static positions after_star(positions from, const char *form, const char *barriers)
{
    for (size_t at = 0; form[at]; at++)
        if (from >> at & 1 && !strchr(barriers, form[at]))
            from |= (positions)2 << at;
    return from;
}

static positions after_text(positions from, const char *form, const char *text)
{
    for (; *text && from; text++)
        from =
            *text == '*' ? after_star(from, form, text[1] == '*' ? "()" : ".()") : after_character(from, form, *text);
    return from;
}

bool point_fits(const struct probe_point *point, const char *form)
{
    size_t length = strlen(form);
    positions reached = length < 8 * sizeof reached;
    for (size_t i = 0; i < point->count && reached; i++) {
        reached = after_text(reached, form, i ? "." : "");
        reached = after_text(reached, form, point->parts[i].name);
        reached = after_text(reached, form, argument_mark(&point->parts[i]));
    }
    return reached && reached >> length & 1;
}

int point_next_fit(const struct probe_point *point, const char *const *forms, int first)
{
    for (int i = first; forms[i]; i++)
        if (point_fits(point, forms[i]))
            return i;
    return -1;
}

bool point_may_start(const struct probe_point *point, const char *name)
{
    const char *first = point->parts[0].name;
    size_t plain = strcspn(first, "*");
    return first[plain] ? strncmp(first, name, plain) == 0 : strcmp(first, name) == 0;
}

bool point_is_wild(const struct probe_point *point)
{
    for (size_t i = 0; i < point->count; i++)
        if (strchr(point->parts[i].name, '*'))
            return true;
    return false;
}

const struct point_part *point_argument(const struct probe_point *point, size_t index)
{
    for (size_t i = 0; i < point->count; i++)
        if (point->parts[i].argument != PART_BARE && index-- == 0)
            return &point->parts[i];
    return NULL;
}

const char *point_spell(struct arena *arena, const struct probe_point *point, const char *form)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0; *form; form++) {
        g_string_append_c(text, *form);
        if (*form != '(')
            continue;
        const struct point_part *part = point_argument(point, index++);
        if (!part)
            continue;
        if (part->argument == PART_TEXT)
            g_string_append_printf(text, "\"%s\"", part->text);
        else
            g_string_append_printf(text, "%" PRId64, part->number);
        form++;
    }
    return arena_strdup(arena, text->str);
}

bool pattern_is_wild(const char *pattern)
{
    return strpbrk(pattern, "*?[{") != NULL;
}

size_t pattern_plain_length(const char *pattern)
{
    return strcspn(pattern, "*?[{\\");
}

/* `{a,b}` is fnmatch's `@(a|b)`. */
static bool alternatives_match(const char *pattern, const char *name)
{
    g_autoptr(GString) extended = g_string_new(NULL);
    for (unsigned depth = 0; *pattern; pattern++) {
        if (*pattern == '{') {
            g_string_append(extended, "@(");
            depth++;
        } else if (depth && (*pattern == ',' || *pattern == '}')) {
            g_string_append_c(extended, *pattern == ',' ? '|' : ')');
            depth -= *pattern == '}';
        } else {
            g_string_append_c(extended, *pattern);
        }
    }
    return fnmatch(extended->str, name, FNM_EXTMATCH) == 0;
}

bool pattern_matches(const char *pattern, const char *name)
{
    size_t plain = pattern_plain_length(pattern);
    if (strncmp(pattern, name, plain) != 0)
        return false;
    /* The name of a C++ lambda has braces of its own. */
    return fnmatch(pattern + plain, name + plain, 0) == 0 ||
           (strchr(pattern + plain, '{') && alternatives_match(pattern + plain, name + plain));
}
