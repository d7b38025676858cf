/*
 * Keeps traced programs from driving a terminal. What a print statement spells out itself goes through untouched.
 * In text that was computed, a control character is shown as "\ooo", unless it is a newline, a tab, or one that the
 * script's own literals hold. Even then, ESC may only start a sequence that sets colours, moves the cursor or erases.
 * Beyond ASCII, only what lib/harmless.h allows passes.
 */
#pragma once

#include "lang/ir/ir.h"

struct terminal {
    bool allows[256];
};

/* Free it with g_free. */
struct terminal *terminal_create(const struct ir_program *program);
/* Rewrites the text from `start` on. */
void terminal_guard(const struct terminal *terminal, GString *text, size_t start);
