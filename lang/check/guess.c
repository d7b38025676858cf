#include "lang/check/guess.h"

#include <string.h>

enum {
    LONGEST_NAME = 200,
};

/* Insertions, deletions, replacements and swaps of neighbours; case does not count. Gives up above `most`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length, size_t most)
{
    size_t rows[3][LONGEST_NAME + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, replaced);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
        if (row[MIN(i, b_length)] > 2 * most)
            return most + 1;
    }
    return rows[a_length % 3][b_length];
}

void guess_offer(struct guess *guess, const char *name)
{
    size_t written_length = strlen(guess->written), length = strlen(name);
    size_t tolerance = MIN(written_length / 3, 4);
    bool is_internal = g_str_has_prefix(name, "__") && !g_str_has_prefix(guess->written, "__");
    if (is_internal || MAX(length, written_length) > LONGEST_NAME || length > written_length + tolerance ||
        written_length > length + tolerance || strcmp(name, guess->written) == 0)
        return;
    size_t edits = edit_distance(guess->written, written_length, name, length, tolerance);
    size_t distance = 2 * edits + (length != written_length);
    if (edits <= tolerance &&
        (!guess->best || distance < guess->distance || (distance == guess->distance && strcmp(name, guess->best) < 0)))
        *guess = (struct guess){guess->written, name, distance};
}

void guess_offer_all(struct guess *guess, GHashTable *names)
{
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
