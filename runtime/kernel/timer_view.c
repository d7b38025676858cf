#include "runtime/kernel/timer_view.h"

struct timer_view {
    GHashTable *elements; /* by their global's index and their key */
    GHashTable *walked;   /* the globals of which every element is known */
};

struct seen {
    bool is_present;
    int64_t payload[]; /* zeros while it is absent */
};

struct timer_view *timer_view_create(void)
{
    struct timer_view *view = g_new(struct timer_view, 1);
    view->elements = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    view->walked = g_hash_table_new(NULL, NULL);
    return view;
}

void timer_view_destroy(struct timer_view *view)
{
    g_hash_table_unref(view->elements);
    g_hash_table_unref(view->walked);
    g_free(view);
}

/* No handler touches a generation that has been set aside for the timer. */
static bool is_racing(const struct cursor *cursor)
{
    const struct kernel *kernel = cursor->kernel;
    return kernel->timer_view && cursor->global->race != RACE_NONE &&
           !((kernel->seen_generations ^ generations_of(kernel->control->epoch)) & cursor->global->renewal_bit);
}

/* The timer's copy of the element. `is_new` says that it has yet to be filled in. */
static struct seen *find_seen(const struct cursor *cursor, bool *is_new)
{
    struct timer_view *view = cursor->kernel->timer_view;
    GByteArray *name =
        g_byte_array_append(g_byte_array_new(), (const guint8 *)&cursor->global->index, sizeof(unsigned));
    g_autoptr(GBytes) key =
        g_byte_array_free_to_bytes(g_byte_array_append(name, (guint8 *)cursor->key, cursor->key_size));
    struct seen *seen = g_hash_table_lookup(view->elements, key);
    *is_new = !seen && !g_hash_table_contains(view->walked, cursor->global);
    if (!seen)
        g_hash_table_insert(view->elements, g_bytes_ref(key),
                            seen = g_malloc0(sizeof *seen + cursor->shape->payload_size));
    return seen;
}

/* With NULL, it is absent. */
static void remember(const struct cursor *cursor, struct seen *seen, const void *payload)
{
    seen->is_present = payload || !cursor->key_size;
    if (payload)
        memcpy(seen->payload, payload, cursor->shape->payload_size);
    else
        memset(seen->payload, 0, cursor->shape->payload_size);
}

static struct seen *see(const struct cursor *cursor)
{
    bool is_new;
    struct seen *seen = find_seen(cursor, &is_new);
    if (is_new)
        seen->is_present = element_read(cursor, seen->payload);
    return seen;
}

bool view_read(const struct cursor *cursor, void *payload)
{
    if (!is_racing(cursor))
        return element_read(cursor, payload);
    const struct seen *seen = see(cursor);
    memcpy(payload, seen->payload, cursor->shape->payload_size);
    return seen->is_present;
}

static bool has_changed(const struct cursor *cursor, const struct seen *seen)
{
    g_autofree int64_t *now = g_malloc(cursor->shape->payload_size);
    if (!element_read(cursor, now))
        return false;
    size_t size = cursor->global->type == TYPE_STRING ? sizeof *now + now[0] : cursor->shape->payload_size;
    return !seen->is_present || memcmp(now, seen->payload, size) != 0;
}

/* With NULL, deletes. */
static bool put(const struct cursor *cursor, const void *payload)
{
    if (!payload)
        element_delete(cursor);
    return !payload || element_write(cursor, payload);
}

static bool put_over_additions(const struct cursor *cursor, const struct seen *seen, const int64_t *payload)
{
    if (!payload && !seen->is_present)
        return true;
    if (!payload && cursor->key_size)
        return element_take(cursor, seen->payload[0]);
    return element_add(cursor, ir_evaluate(OP_SUBTRACT, payload ? *payload : 0, seen->payload[0]), &(int64_t){0});
}

static bool put_over_assignments(const struct cursor *cursor, const struct seen *seen, const void *payload)
{
    if (!payload && !seen->is_present)
        return true;
    if (has_changed(cursor, seen))
        count_user_loss(cursor->kernel, LOST_TO_TIMER);
    return put(cursor, payload);
}

static bool replace(const struct cursor *cursor, const void *payload)
{
    if (!is_racing(cursor))
        return put(cursor, payload);
    bool is_new, fits;
    struct seen *seen = find_seen(cursor, &is_new);
    if (is_new)
        fits = put(cursor, payload);
    else if (cursor->global->race == RACE_WITH_ADDITIONS)
        fits = put_over_additions(cursor, seen, payload);
    else
        fits = put_over_assignments(cursor, seen, payload);
    if (fits)
        remember(cursor, seen, payload);
    return fits;
}

bool view_write(const struct cursor *cursor, const void *payload)
{
    return replace(cursor, payload);
}

void view_delete(const struct cursor *cursor)
{
    replace(cursor, NULL);
}

bool view_add(const struct cursor *cursor, int64_t amount, int64_t *before)
{
    if (!element_add(cursor, amount, before))
        return false;
    if (is_racing(cursor)) {
        bool is_new;
        struct seen *seen = find_seen(cursor, &is_new);
        remember(cursor, seen, &(int64_t){ir_evaluate(OP_ADD, is_new ? *before : seen->payload[0], amount)});
    }
    return true;
}

struct walk {
    payload_visitor *visit;
    void *context;
};

static void visit_as_seen(const struct cursor *cursor, const void *payload, void *context)
{
    const struct walk *walk = context;
    bool is_new;
    struct seen *seen = find_seen(cursor, &is_new);
    if (is_new)
        remember(cursor, seen, payload);
    if (seen->is_present)
        walk->visit(cursor, seen->payload, walk->context);
}

void view_walk(const struct cursor *cursor, payload_visitor *visit, void *context)
{
    if (!is_racing(cursor)) {
        elements_walk(cursor, visit, context);
        return;
    }
    elements_walk(cursor, visit_as_seen, &(struct walk){visit, context});
    g_hash_table_add(cursor->kernel->timer_view->walked, (void *)cursor->global);
}
