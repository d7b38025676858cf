#include "lang/check/guess.h"

#include <string.h>

enum {
    LONGEST_NAME = 200,
    MOST_OFFERS = 5000, /* from one table; a script with more names than this was not typed */
};

/* Insertions, deletions, replacements and swaps of neighbours; case does not count. Gives up above `most`. */
static size_t edit_distance(const char *a, const char *b, size_t most)
{
    while (*a && g_ascii_tolower(*a) == g_ascii_tolower(*b)) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strlen(a) + strlen(b);
    if (!most)
        return 1;
    size_t rest = edit_distance(a + 1, b + 1, most - 1);
    size_t deleted = edit_distance(a + 1, b, most - 1), inserted = edit_distance(a, b + 1, most - 1);
    size_t swapped = a[0] == b[1] && a[1] == b[0] ? edit_distance(a + 2, b + 2, most - 1) : rest;
    return 1 + MIN(MIN(rest, swapped), MIN(deleted, inserted));
}

void guess_offer(struct guess *guess, const char *name)
{
    size_t written_length = strlen(guess->written), length = strlen(name);
    size_t tolerance = MIN(written_length / 3, 4);
    bool is_internal = g_str_has_prefix(name, "__") && !g_str_has_prefix(guess->written, "__");
    if (is_internal || MAX(length, written_length) > LONGEST_NAME || length > written_length + tolerance ||
        written_length > length + tolerance || strcmp(name, guess->written) == 0)
        return;
    size_t edits = edit_distance(guess->written, name, tolerance);
    size_t distance = 2 * edits + (length != written_length);
    if (edits <= tolerance &&
        (!guess->best || distance < guess->distance || (distance == guess->distance && strcmp(name, guess->best) < 0)))
        *guess = (struct guess){guess->written, name, distance};
}

void guess_offer_all(struct guess *guess, GHashTable *names)
{
    if (g_hash_table_size(names) > MOST_OFFERS)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        guess_offer(guess, name);
}

bool guess_report(const struct guess *guess, struct diagnostics *diagnostics)
{
    if (guess->best)
        report_help(diagnostics, "did you mean '%s'?", guess->best);
    return guess->best != NULL;
}
