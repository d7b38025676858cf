/* Creates the hash maps of the arrays that live in the kernel, which allocates all their elements at once. */
#include "lang/diagnostics.h"
#include "lib/thread.h"
#include "runtime/kernel/state.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    SHARE_OF_MACHINE = 4, /* a slip in a declared size must not starve other programs */
};

struct wanted_array {
    const struct ir_global *global;
    const struct global_layout *shape;
    int *map;
};

static bool check_memory(const struct kernel *kernel, GError **error)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    uint64_t limit = MAX(machine / SHARE_OF_MACHINE, kernel->options.memory_limit), total = 0, most = 0;
    struct location largest = {0};
    FOR_EACH (struct ir_global *, global, kernel->program->globals) {
        uint64_t bytes = layout_array_memory(kernel->layout, global);
        if (bytes > most)
            largest = global->location;
        most = MAX(most, bytes);
        total += bytes;
    }
    return total <= limit || fail_at(error, largest,
                                     "the arrays in the kernel need %" PRIu64 " MB, past the limit of %" PRIu64
                                     " MB; declare this one smaller, or raise the limit with -D MAXMEMORY=KILOBYTES",
                                     total / MB, limit / MB);
}

static void create_array(size_t index, void *context)
{
    const struct wanted_array *array = &g_array_index((GArray *)context, struct wanted_array, index);
    const struct global_layout *shape = array->shape;
    *array->map = bpf_map_create(BPF_MAP_TYPE_HASH, "stacktap_array", shape->columns[array->global->key_count],
                                 sizeof(element_order) + shape->payload_size, shape->capacity, NULL);
}

bool create_arrays(struct kernel *kernel, GError **error)
{
    if (!check_memory(kernel, error))
        return false;
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(struct wanted_array));
    FOR_EACH (struct ir_global *, global, kernel->program->globals) {
        for (unsigned i = 0; layout_array_memory(kernel->layout, global) && i < generation_count(global); i++) {
            struct wanted_array array = {global, &kernel->layout->globals[global->index],
                                         &kernel->arrays[array_number(global, i)]};
            g_array_append_val(wanted, array);
        }
    }
    threads_share(wanted->len, g_get_num_processors(), create_array, wanted);
    for (unsigned i = 0; i < wanted->len; i++) {
        const struct wanted_array *array = &g_array_index(wanted, struct wanted_array, i);
        if (*array->map < 0)
            return fail_at(error, array->global->location, "the kernel cannot make this array of %u elements: %s",
                           array->shape->capacity, g_strerror(-*array->map));
    }
    return true;
}
