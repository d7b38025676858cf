/* Text from traced programs, made safe to show: it cannot drive a terminal or start a line of its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The length of the character that starts the text. 0 for a control, a mark that reorders or breaks the line around
 * it, and a byte that starts no UTF-8 character.
 */
size_t harmless_length(const char *text);
/* Whether it has none of those. */
bool is_harmless(const char *text);
/* Each byte of those becomes "\xNN". The caller frees the result. */
char *harmless_copy(const char *text);
