#include "runtime/kernel/elements.h"

#include "lang/bpf/emit.h"
#include "runtime/kernel/link.h"

#include <errno.h>

enum {
    BATCH_ELEMENTS = 1024, /* more than any bucket holds: the kernel hands over only whole ones */
};

struct cursor cursor_for(struct kernel *kernel, const struct ir_global *global)
{
    const struct global_layout *shape = &kernel->layout->globals[global->index];
    uint32_t key_size = shape->columns[global->key_count];
    g_byte_array_set_size(kernel->key, key_size + 1);
    return (struct cursor){
        kernel,  global, shape, (kernel->seen_generations & global->renewal_bit) != 0, (char *)kernel->key->data,
        key_size};
}

static int map_of(const struct cursor *cursor)
{
    return cursor->kernel->arrays[array_number(cursor->global, cursor->generation)];
}

static void *scalar_of(const struct cursor *cursor)
{
    return cursor->kernel->memory.start + cursor->shape->offsets[cursor->generation];
}

static size_t element_size(const struct cursor *cursor)
{
    return sizeof(element_order) + cursor->shape->payload_size;
}

static bool encode_text(void *to, const struct string *string, uint32_t longest)
{
    uint64_t length = MIN(string->length, longest);
    memcpy(mempcpy(to, &length, sizeof length), string->bytes, length);
    return length == string->length;
}

enum key_fit cursor_seek(const struct cursor *cursor, const union value *keys)
{
    memset(cursor->key, 0, cursor->key_size);
    enum key_fit fit = KEY_FITS;
    for (unsigned i = 0; i < cursor->global->key_count; i++) {
        char *column = cursor->key + cursor->shape->columns[i];
        uint32_t longest = cursor->global->key_texts[i].longest;
        if (cursor->global->key_types[i] == TYPE_LONG)
            memcpy(column, &keys[i].number, sizeof(int64_t));
        else if (!encode_text(column, keys[i].string, longest) && fit != KEY_IS_FOREIGN)
            fit = longest >= cursor->kernel->settings.longest_text ? KEY_IS_CUT : KEY_IS_FOREIGN;
    }
    return fit;
}

bool encode_payload(const struct cursor *cursor, union value value, void *payload)
{
    const struct ir_global *global = cursor->global;
    if (global->type == TYPE_STRING)
        return encode_text(memset(payload, 0, cursor->shape->payload_size), value.string, global->value_text.longest);
    memcpy(payload, global->type == TYPE_LONG ? (void *)&value.number : value.aggregate, cursor->shape->payload_size);
    return true;
}

union value decode_payload(const struct cursor *cursor, const void *payload)
{
    if (cursor->global->type == TYPE_AGGREGATE)
        return (union value){.aggregate = (struct aggregate *)payload};
    const uint64_t *words = payload;
    return unpack_value(cursor->kernel, &words, cursor->global->type);
}

/* A word at a time, last first: so a long is never torn, and a hit sees a text's bytes before its length. */
static void copy_scalar(const struct cursor *cursor, uint64_t *to, const uint64_t *from)
{
    for (size_t i = cursor->shape->payload_size / sizeof *to; i-- > 0;)
        __atomic_store_n(&to[i], __atomic_load_n(&from[i], __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
}

/* Takes what a call on the array's map returned. Only ENOENT is an answer; any other failure is a run-time error. */
static bool was_found(const struct cursor *cursor, int result)
{
    if (result != 0 && result != -ENOENT) {
        g_autofree char *message = g_strdup_printf("cannot use the kernel's array: %s", g_strerror(-result));
        vm_report_error(cursor->kernel->vm, cursor->global->location, message, NULL);
    }
    return result == 0;
}

bool element_read(const struct cursor *cursor, void *payload)
{
    if (!cursor->key_size) {
        copy_scalar(cursor, payload, scalar_of(cursor));
        return true;
    }
    g_autofree element_order *element = g_malloc(element_size(cursor));
    if (!was_found(cursor, bpf_map_lookup_elem(map_of(cursor), cursor->key, element)))
        return false;
    memcpy(payload, element + 1, cursor->shape->payload_size);
    return true;
}

/* The kernel refuses, rather than waits, when a bucket's lock might not come free. */
static bool was_busy(int result)
{
    return result == -EBUSY || result == -EDEADLK || result == -ETIMEDOUT;
}

static int by_order(const void *a, const void *b)
{
    element_order x = *(const element_order *)a, y = *(const element_order *)b;
    return (x > y) - (x < y);
}

/* Each entry is an element and then its key; oldest first. */
static GArray *read_entries(const struct cursor *cursor)
{
    size_t size = element_size(cursor), key_size = cursor->key_size;
    GArray *entries = g_array_new(FALSE, FALSE, size + key_size);
    uint32_t bucket = 0, room = MIN(BATCH_ELEMENTS, cursor->shape->capacity);
    g_autofree char *keys = g_malloc_n(room, key_size), *elements = g_malloc_n(room, size);
    int result;
    do {
        uint32_t count = room;
        result = bpf_map_lookup_batch(map_of(cursor), &bucket, &bucket, keys, elements, &count, NULL);
        /* After these, the count and the bucket say how far the kernel came. */
        if (result != 0 && result != -ENOENT && !was_busy(result))
            break;
        for (size_t i = 0; i < count; i++) {
            size_t index = entries->len;
            char *entry = g_array_set_size(entries, index + 1)->data + index * (size + key_size);
            memcpy(mempcpy(entry, elements + i * size, size), keys + i * key_size, key_size);
        }
    } while (result != -ENOENT);
    was_found(cursor, result);
    g_array_sort(entries, by_order);
    return entries;
}

static void delete_key(const struct cursor *cursor, const void *key)
{
    int result;
    while (was_busy(result = bpf_map_delete_elem(map_of(cursor), key)))
        continue;
    was_found(cursor, result);
}

static bool update(const struct cursor *cursor, const void *element, uint64_t flags)
{
    int result;
    while (was_busy(result = bpf_map_update_elem(map_of(cursor), cursor->key, element, flags)))
        continue;
    return result == 0 || result == -EEXIST;
}

/* False if the array is full. An element keeps its place in the order. */
static bool put_element(const struct cursor *cursor, const void *payload, uint64_t flags)
{
    g_autofree element_order *element = g_malloc(element_size(cursor));
    if (!was_found(cursor, bpf_map_lookup_elem(map_of(cursor), cursor->key, element)))
        *element = __atomic_fetch_add(&cursor->kernel->control->sequence, 1, __ATOMIC_RELAXED);
    memcpy(element + 1, payload, cursor->shape->payload_size);
    while (!update(cursor, element, flags)) {
        if (!cursor->global->wraps || errno != E2BIG)
            return false;
        g_autoptr(GArray) entries = read_entries(cursor);
        if (!entries->len)
            return false;
        delete_key(cursor, entries->data + element_size(cursor));
    }
    return true;
}

bool element_write(const struct cursor *cursor, const void *payload)
{
    if (cursor->key_size)
        return put_element(cursor, payload, BPF_ANY);
    copy_scalar(cursor, scalar_of(cursor), payload);
    return true;
}

/* False if there is no such element. */
static bool add_in_kernel(const struct cursor *cursor, int64_t amount, int64_t *before)
{
    struct kernel *kernel = cursor->kernel;
    int *adder = &kernel->adders[array_number(cursor->global, cursor->generation)];
    if (*adder < 0) {
        struct code *code = emit_adder(kernel->layout, cursor->global, cursor->generation);
        *adder = link_and_load(kernel->object, code, &(struct link_maps){kernel->memory_map, kernel->arrays},
                               &(struct program_kind){.type = BPF_PROG_TYPE_RAW_TRACEPOINT}, NULL);
        code_destroy(code);
    }
    int64_t *request = (int64_t *)(kernel->memory.start + cursor->shape->request);
    *request = amount;
    memcpy(request + 1, cursor->key, cursor->key_size);
    LIBBPF_OPTS(bpf_test_run_opts, run);
    bool has_run = bpf_prog_test_run_opts(*adder, &run) == 0;
    if (!has_run)
        count_user_loss(kernel, LOST_UPDATE);
    *before = run.retval ? *request : 0;
    return run.retval || !has_run;
}

bool element_add(const struct cursor *cursor, int64_t amount, int64_t *before)
{
    if (!cursor->key_size) {
        *before = __atomic_fetch_add((int64_t *)scalar_of(cursor), amount, __ATOMIC_RELAXED);
        return true;
    }
    while (!add_in_kernel(cursor, amount, before))
        if (!put_element(cursor, &(int64_t){0}, BPF_NOEXIST))
            return false;
    return true;
}

void element_delete(const struct cursor *cursor)
{
    if (cursor->key_size) {
        delete_key(cursor, cursor->key);
        return;
    }
    g_autofree void *zeros = g_malloc0(cursor->shape->payload_size);
    element_write(cursor, zeros);
}

bool element_take(const struct cursor *cursor, int64_t amount)
{
    int64_t before;
    if (!add_in_kernel(cursor, ir_evaluate(OP_SUBTRACT, 0, amount), &before) || before != amount)
        return true;
    struct {
        element_order order;
        int64_t since;
    } last;
    int result;
    while (was_busy(result = bpf_map_lookup_and_delete_elem(map_of(cursor), cursor->key, &last)))
        continue;
    return !was_found(cursor, result) || !last.since || element_add(cursor, last.since, &before);
}

void elements_walk(const struct cursor *cursor, payload_visitor *visit, void *context)
{
    if (!cursor->key_size) {
        g_autofree void *payload = g_malloc(cursor->shape->payload_size);
        element_read(cursor, payload);
        visit(cursor, payload, context);
        return;
    }
    g_autoptr(GArray) entries = read_entries(cursor);
    struct cursor at = *cursor;
    for (size_t i = 0; i < entries->len; i++) {
        char *entry = entries->data + i * g_array_get_element_size(entries);
        at.key = entry + element_size(cursor);
        visit(&at, entry + sizeof(element_order), context);
    }
}
