/*
 * What a timer has seen of the kernel's globals that it may go on to write, while kernel handlers change them. An
 * element stays as the timer first saw it, and a write or a delete takes away only that. Where a handler's assignment
 * in between cannot be kept, it is counted.
 *
 * Outside a timer, and for all other globals, each function is its namesake in elements.h.
 */
#pragma once

#include "runtime/kernel/elements.h"

struct timer_view *timer_view_create(void);
void timer_view_destroy(struct timer_view *view);

bool view_read(const struct cursor *cursor, void *payload);
bool view_write(const struct cursor *cursor, const void *payload);
bool view_add(const struct cursor *cursor, int64_t amount, int64_t *before);
void view_delete(const struct cursor *cursor);
void view_walk(const struct cursor *cursor, payload_visitor *visit, void *context);
