#include "probes/source/pattern.h"

#include "probes/point.h"

#include <libiberty/demangle.h>

/* Takes "7" or "7-9", and a comma after it, off the list. */
static bool next_range(const char **lines, int64_t *first, int64_t *last)
{
    char *end;
    if (!g_ascii_isdigit(**lines))
        return false;
    *first = *last = g_ascii_strtoll(*lines, &end, 10);
    if (*end == '-' && g_ascii_isdigit(end[1]))
        *last = g_ascii_strtoll(end + 1, &end, 10);
    *lines = *end == ',' && end[1] ? end + 1 : end;
    return true;
}

static bool are_lines(const char *lines)
{
    if (g_str_equal(lines, "*"))
        return true;
    for (int64_t first, last; next_range(&lines, &first, &last) && first <= last;)
        if (!*lines)
            return true;
    return false;
}

bool source_pattern_parse(struct arena *arena, const char *text, struct source_pattern *pattern, GError **error)
{
    char *function = arena_strdup(arena, text), *file = strchr(function, '@');
    *pattern = (struct source_pattern){.function = function};
    if (file) {
        *file++ = '\0';
        char *lines = strrchr(file, ':'), *plus = strrchr(file, '+');
        if (!lines && plus && g_ascii_isdigit(plus[1]) && are_lines(plus + 1))
            lines = plus;
        if (lines) {
            pattern->lines_are_relative = *lines == '+';
            *lines++ = '\0';
        }
        pattern->file = file;
        pattern->file_ending = arena_printf(arena, "*/%s", file);
        pattern->lines = lines;
    }
    pattern->is_qualified = strstr(function, "::") || strchr(function, '(');
    if (!*function || (file && !*file) || (pattern->lines && !are_lines(pattern->lines)))
        return fail(error,
                    "cannot read \"%s\": write FUNCTION, FUNCTION@FILE or FUNCTION@FILE:LINE, where LINE is "
                    "like 12, 12-20, 12,15 or *",
                    text);
    return true;
}

/* Names such as operator[] and main.(*T).f hold the characters of wildcards. */
static bool fits(const char *pattern, const char *name)
{
    return g_str_equal(pattern, name) || pattern_matches(pattern, name);
}

static bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *source_name_of_symbol(const char *symbol)
{
    return symbol && is_mangled(symbol) ? cplus_demangle(symbol, DMGL_AUTO) : NULL;
}

/* Outer scopes may be left out. An unqualified pattern is tried on the last part alone. */
static bool fits_scoped(const struct source_pattern *pattern, const char *name)
{
    const char *part = name;
    int depth = 0;
    for (const char *at = name; *at && !g_str_has_prefix(at, "operator"); at++) {
        depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
        if (depth == 0 && at[0] == ':' && at[1] == ':') {
            if (pattern->is_qualified && fits(pattern->function, part))
                return true;
            part = ++at + 1;
        }
    }
    return fits(pattern->function, part);
}

bool source_pattern_has_function(const struct source_pattern *pattern, const char *name, const char *symbol)
{
    if (name && fits(pattern->function, name))
        return true;
    if (!symbol || !is_mangled(symbol) || is_mangled(pattern->function))
        return symbol && fits(pattern->function, symbol);
    /* Demangling is slow, and a plain name stands whole in its symbol. */
    bool is_plain = !strpbrk(pattern->function, "*?[{:(<~") && !g_str_has_prefix(pattern->function, "operator");
    if ((name && !pattern->is_qualified) || (is_plain && !strstr(symbol, pattern->function)))
        return false;
    bool has_parameters = strchr(pattern->function, '(') && !g_str_has_suffix(pattern->function, "operator()");
    g_autofree char *demangled = cplus_demangle(symbol, DMGL_AUTO | (has_parameters ? DMGL_PARAMS | DMGL_ANSI : 0));
    return demangled && fits_scoped(pattern, demangled);
}

bool source_pattern_has_file(const struct source_pattern *pattern, const char *file)
{
    return !pattern->file || (file && (fits(pattern->file, file) || pattern_matches(pattern->file_ending, file)));
}

bool source_pattern_has_lines(const struct source_pattern *pattern, int64_t first, int64_t last)
{
    const char *lines = pattern->lines;
    for (int64_t from, to; next_range(&lines, &from, &to);)
        if (from <= last && to >= first)
            return true;
    return *lines == '*';
}
