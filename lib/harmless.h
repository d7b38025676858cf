/* Text from traced programs, made safe to show: it cannot drive a terminal or start a line of its own. */
#pragma once

/* Control characters, and bytes that are not UTF-8, become "\xNN". The caller frees the result. */
char *harmless_copy(const char *text);
