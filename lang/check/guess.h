/* "Did you mean": of the names offered, the one nearest to what was written, if it is near enough. */
#pragma once

#include "lang/diagnostics.h"

struct guess {
    const char *written;
    const char *best; /* or NULL */
    size_t distance;
};

void guess_offer(struct guess *guess, const char *name);
/* Offers a table's keys. */
void guess_offer_all(struct guess *guess, GHashTable *names);
/* Adds to the last message, if there is a guess. */
bool guess_report(const struct guess *guess, struct diagnostics *diagnostics);
