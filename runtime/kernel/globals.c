/* The interpreter's way to the globals that live in the kernel (struct vm_kernel). */
#include "runtime/kernel/timer_view.h"

static struct cursor start_at(struct vm_kernel *globals, const struct ir_global *global)
{
    struct cursor cursor = cursor_for((struct kernel *)globals, global);
    g_byte_array_set_size(cursor.kernel->payload, cursor.shape->payload_size);
    return cursor;
}

static void count_cut_unless(const struct cursor *cursor, bool fitted)
{
    if (!fitted)
        count_user_loss(cursor->kernel, LOST_TEXT);
}

static bool load(struct vm_kernel *globals, const struct ir_global *global, const union value *keys, union value *value)
{
    struct cursor cursor = start_at(globals, global);
    if (cursor_seek(&cursor, keys) == KEY_IS_FOREIGN || !view_read(&cursor, cursor.kernel->payload->data))
        return false;
    *value = decode_payload(&cursor, cursor.kernel->payload->data);
    return true;
}

static bool store(struct vm_kernel *globals, const struct ir_global *global, const union value *keys, union value value)
{
    struct cursor cursor = start_at(globals, global);
    g_autofree void *payload = g_malloc(cursor.shape->payload_size);
    count_cut_unless(&cursor, cursor_seek(&cursor, keys) == KEY_FITS);
    count_cut_unless(&cursor, encode_payload(&cursor, value, payload));
    return view_write(&cursor, payload);
}

static bool add(struct vm_kernel *globals, const struct ir_global *global, const union value *keys, int64_t amount,
                int64_t *before)
{
    struct cursor cursor = start_at(globals, global);
    count_cut_unless(&cursor, cursor_seek(&cursor, keys) == KEY_FITS);
    return view_add(&cursor, amount, before);
}

static void remove_element(struct vm_kernel *globals, const struct ir_global *global, const union value *keys)
{
    struct cursor cursor = start_at(globals, global);
    if (cursor_seek(&cursor, keys) != KEY_IS_FOREIGN)
        view_delete(&cursor);
}

struct visitor {
    element_visitor *visit;
    void *context;
};

static void visit_decoded(const struct cursor *cursor, const void *payload, void *context)
{
    const struct visitor *visitor = context;
    const struct ir_global *global = cursor->global;
    union value keys[MAX_KEYS], value = decode_payload(cursor, payload);
    for (unsigned i = 0; i < global->key_count; i++) {
        const uint64_t *column = (const uint64_t *)(cursor->key + cursor->shape->columns[i]);
        keys[i] = unpack_value(cursor->kernel, &column, global->key_types[i]);
    }
    visitor->visit(visitor->context, keys, value);
    release_keys(global, keys);
    if (global->type == TYPE_STRING)
        string_release(value.string);
}

static void each(struct vm_kernel *globals, const struct ir_global *global, element_visitor *visit, void *context)
{
    struct cursor cursor = start_at(globals, global);
    view_walk(&cursor, visit_decoded, &(struct visitor){visit, context});
}

const struct vm_kernel KERNEL_GLOBALS = {
    .load = load,
    .store = store,
    .add = add,
    .remove = remove_element,
    .each = each,
    .in_target_set = is_in_target_set,
};
