/* The interpreter's way to the globals that live in the kernel (struct vm_kernel). */
#include "lang/bpf/emit.h"
#include "runtime/kernel/link.h"
#include "runtime/kernel/state.h"

#include <errno.h>

enum {
    BATCH_ELEMENTS = 1024,
};

struct target {
    struct kernel *kernel;
    const struct ir_global *global;
    const struct global_layout *shape;
    int map;
    uint32_t key_size, element_size;
};

static struct target target_of(struct vm_kernel *globals, const struct ir_global *global)
{
    struct kernel *kernel = (struct kernel *)globals;
    const struct global_layout *shape = &kernel->layout->globals[global->index];
    struct target target = {kernel,
                            global,
                            shape,
                            kernel->arrays[global->index],
                            shape->columns[global->key_count],
                            sizeof(element_order) + shape->payload_size};
    g_byte_array_set_size(kernel->key, MAX(target.key_size, 1));
    g_byte_array_set_size(kernel->element, target.element_size);
    return target;
}

static char *scalar_of(const struct target *target)
{
    return target->kernel->memory.start + target->shape->offset;
}

/* False if the string had to be cut. The bytes come before the length, for a hit that is reading a scalar. */
static bool put_text(char *to, const struct string *string, uint32_t longest)
{
    uint64_t length = MIN(string->length, longest);
    memcpy(to + sizeof length, string->bytes, length);
    __atomic_store_n((uint64_t *)to, length, __ATOMIC_RELEASE);
    return length == string->length;
}

static void count_cut_unless(const struct target *target, bool fitted)
{
    if (!fitted)
        __atomic_fetch_add(&target->kernel->control->lost[LOST_TEXT], 1, __ATOMIC_RELAXED);
}

/* False if a key had to be cut. One that is cut at MAXSTRINGLEN is still the key that the kernel would have made. */
static bool build_key(const struct target *target, const union value *keys, bool *is_usable)
{
    char *key = memset(target->kernel->key->data, 0, target->key_size);
    bool fitted = *is_usable = true;
    for (unsigned i = 0; i < target->global->key_count; i++) {
        uint32_t longest = target->global->key_texts[i].longest;
        if (target->global->key_types[i] == TYPE_LONG) {
            memcpy(key + target->shape->columns[i], &keys[i].number, sizeof(int64_t));
        } else if (!put_text(key + target->shape->columns[i], keys[i].string, longest)) {
            fitted = false;
            *is_usable &= longest >= target->kernel->settings.longest_text;
        }
    }
    return fitted;
}

/* Leaves the key, and the element if there is one, in the kernel's buffers. */
static bool look_up(const struct target *target, const union value *keys)
{
    bool is_usable;
    build_key(target, keys, &is_usable);
    return is_usable && bpf_map_lookup_elem(target->map, target->kernel->key->data, target->kernel->element->data) == 0;
}

static union value get_payload(const struct target *target, const void *payload)
{
    if (target->global->type == TYPE_AGGREGATE)
        return (union value){.aggregate = (struct aggregate *)payload};
    const uint64_t *words = payload;
    return unpack_value(target->kernel, &words, target->global->type);
}

static void put_payload(const struct target *target, char *payload, union value value)
{
    if (target->global->type == TYPE_AGGREGATE)
        memmove(payload, value.aggregate, target->shape->payload_size);
    else if (target->global->type == TYPE_STRING)
        count_cut_unless(target, put_text(payload, value.string, target->global->value_text.longest));
    else
        __atomic_store_n((int64_t *)payload, value.number, __ATOMIC_RELAXED);
}

static bool load(struct vm_kernel *globals, const struct ir_global *global, const union value *keys, union value *value)
{
    struct target target = target_of(globals, global);
    guint8 *payload = target.kernel->element->data + sizeof(element_order);
    if (!global->key_count)
        memcpy(payload, scalar_of(&target), target.shape->payload_size);
    else if (!look_up(&target, keys))
        return false;
    *value = get_payload(&target, payload);
    return true;
}

static int by_order(const void *a, const void *b)
{
    element_order x = *(const element_order *)a, y = *(const element_order *)b;
    return (x > y) - (x < y);
}

/* Each entry is an element and then its key; oldest first. A batch is read a whole bucket at a time. */
static GArray *read_entries(const struct target *target)
{
    GArray *entries = g_array_new(FALSE, FALSE, target->element_size + target->key_size);
    uint32_t position = 0, room = MIN(BATCH_ELEMENTS, target->shape->capacity);
    g_autofree char *keys = g_malloc_n(room, target->key_size), *elements = g_malloc_n(room, target->element_size);
    for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
        uint32_t count = room;
        int result =
            bpf_map_lookup_batch(target->map, is_first ? NULL : &position, &position, keys, elements, &count, NULL);
        goes_on = result == 0;
        for (size_t i = 0; (result == 0 || result == -ENOENT) && i < count; i++) {
            g_array_set_size(entries, entries->len + 1);
            char *entry = entries->data + (size_t)(entries->len - 1) * g_array_get_element_size(entries);
            memcpy(mempcpy(entry, elements + i * target->element_size, target->element_size),
                   keys + i * target->key_size, target->key_size);
        }
    }
    g_array_sort(entries, by_order);
    return entries;
}

static bool update(const struct target *target, uint64_t flags)
{
    const struct kernel *kernel = target->kernel;
    return bpf_map_update_elem(target->map, kernel->key->data, kernel->element->data, flags) == 0 || errno == EEXIST;
}

/* False if the array is full. */
static bool write_element(const struct target *target, uint64_t flags)
{
    if (update(target, flags))
        return true;
    if (!target->global->wraps)
        return false;
    g_autoptr(GArray) entries = read_entries(target);
    if (entries->len)
        bpf_map_delete_elem(target->map, entries->data + target->element_size);
    return update(target, flags);
}

static element_order next_order(const struct target *target)
{
    return __atomic_fetch_add(&target->kernel->control->sequence, 1, __ATOMIC_RELAXED);
}

static bool store(struct vm_kernel *globals, const struct ir_global *global, const union value *keys, union value value)
{
    struct target target = target_of(globals, global);
    if (!global->key_count) {
        put_payload(&target, scalar_of(&target), value);
        return true;
    }
    bool is_usable;
    count_cut_unless(&target, build_key(&target, keys, &is_usable));
    /* Not into the element's buffer: the value may be the aggregate that `load` left there. */
    g_autofree element_order *existing = g_malloc(target.element_size);
    if (bpf_map_lookup_elem(target.map, target.kernel->key->data, existing) != 0)
        *existing = next_order(&target);
    put_payload(&target, mempcpy(target.kernel->element->data, existing, sizeof *existing), value);
    return write_element(&target, BPF_ANY);
}

/* False if there is no element with the key that has been built. */
static bool add_in_kernel(const struct target *target, int64_t amount, int64_t *before)
{
    struct kernel *kernel = target->kernel;
    int *adder = &kernel->adders[target->global->index];
    if (*adder < 0) {
        struct code *code = emit_adder(kernel->layout, target->global);
        *adder = link_and_load(kernel->object, code, &(struct link_maps){kernel->memory_map, kernel->arrays},
                               &(struct program_kind){.type = BPF_PROG_TYPE_RAW_TRACEPOINT}, NULL);
        code_destroy(code);
    }
    int64_t *request = (int64_t *)(kernel->memory.start + target->shape->request);
    *request = amount;
    memcpy(request + 1, kernel->key->data, target->key_size);
    LIBBPF_OPTS(bpf_test_run_opts, run);
    bool has_run = bpf_prog_test_run_opts(*adder, &run) == 0;
    if (!has_run)
        __atomic_fetch_add(&kernel->control->lost[LOST_UPDATE], 1, __ATOMIC_RELAXED);
    *before = run.retval ? *request : 0;
    return run.retval || !has_run;
}

static bool add(struct vm_kernel *globals, const struct ir_global *global, const union value *keys, int64_t amount,
                int64_t *before)
{
    struct target target = target_of(globals, global);
    if (!global->key_count) {
        *before = __atomic_fetch_add((int64_t *)scalar_of(&target), amount, __ATOMIC_RELAXED);
        return true;
    }
    bool is_usable;
    count_cut_unless(&target, build_key(&target, keys, &is_usable));
    while (!add_in_kernel(&target, amount, before)) {
        element_order zero[] = {next_order(&target), 0};
        memcpy(target.kernel->element->data, zero, sizeof zero);
        if (!write_element(&target, BPF_NOEXIST))
            return false;
    }
    return true;
}

static void remove_element(struct vm_kernel *globals, const struct ir_global *global, const union value *keys)
{
    struct target target = target_of(globals, global);
    if (!global->key_count)
        memset(scalar_of(&target), 0, target.shape->payload_size);
    else if (look_up(&target, keys))
        bpf_map_delete_elem(target.map, target.kernel->key->data);
}

static void visit_entry(const struct target *target, const char *payload, const char *key, element_visitor *visit,
                        void *context)
{
    const struct ir_global *global = target->global;
    union value keys[MAX_KEYS], value = get_payload(target, payload);
    for (unsigned i = 0; i < global->key_count; i++)
        keys[i] = unpack_value(target->kernel, &(const uint64_t *){(const uint64_t *)(key + target->shape->columns[i])},
                               global->key_types[i]);
    visit(context, keys, value);
    for (unsigned i = 0; i < global->key_count; i++)
        if (global->key_types[i] == TYPE_STRING)
            string_release(keys[i].string);
    if (global->type == TYPE_STRING)
        string_release(value.string);
}

static void each(struct vm_kernel *globals, const struct ir_global *global, element_visitor *visit, void *context)
{
    struct target target = target_of(globals, global);
    if (!global->key_count) {
        visit_entry(&target, scalar_of(&target), "", visit, context);
        return;
    }
    g_autoptr(GArray) entries = read_entries(&target);
    for (size_t i = 0; i < entries->len; i++) {
        const char *entry = entries->data + i * g_array_get_element_size(entries);
        visit_entry(&target, entry + sizeof(element_order), entry + target.element_size, visit, context);
    }
}

const struct vm_kernel KERNEL_GLOBALS = {
    .load = load,
    .store = store,
    .add = add,
    .remove = remove_element,
    .each = each,
    .in_target_set = is_in_target_set,
};
