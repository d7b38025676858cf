/* Epochs divide the hits into those that user space has taken in, whole, and those that it has not. */
#include "lib/thread.h"
#include "runtime/kernel/elements.h"

static bool is_behind(const struct slot *slot, uint64_t epoch)
{
    return __atomic_load_n(&slot->is_busy, __ATOMIC_ACQUIRE) && !__atomic_load_n(&slot->is_asleep, __ATOMIC_ACQUIRE) &&
           __atomic_load_n(&slot->epoch, __ATOMIC_ACQUIRE) != epoch;
}

void turn_epoch(struct kernel *kernel, uint32_t renewed)
{
    uint64_t ended = kernel->control->epoch;
    uint64_t next = (uint64_t)(generations_of(ended) ^ renewed) << GENERATIONS_SHIFT | (uint32_t)(ended + 1);
    __atomic_store_n(&kernel->control->epoch, next, __ATOMIC_SEQ_CST);
    kernel->control->table_is_filling = false;
    for (unsigned i = 0; i < kernel->layout->slot_count; i++)
        for (unsigned tries = 0; is_behind(slot_at(kernel, i), next);)
            wait_for_handler(&tries);
    merge_additions(kernel, ended);
}

static void write_constant(const struct cursor *cursor, struct ir_value constant)
{
    g_autofree void *payload = g_malloc0(cursor->shape->payload_size);
    if (constant.kind == VALUE_TEXT) {
        struct string *string = string_create(constant.text, strlen(constant.text));
        encode_payload(cursor, (union value){.string = string}, payload);
        string_release(string);
    } else {
        memcpy(payload, &constant.number, sizeof constant.number);
    }
    element_write(cursor, payload);
}

/* An array's spare generation is empty already: the last timer that had it left it so. */
uint32_t prepare_generations(struct kernel *kernel, const struct ir_handler *timer)
{
    uint32_t renewed = 0;
    FOR_EACH (const struct ir_reset *, reset, timer->resets) {
        struct cursor spare = cursor_for(kernel, reset->global);
        spare.generation ^= 1;
        if (!reset->global->key_count)
            write_constant(&spare, reset->value);
        renewed |= reset->global->renewal_bit;
    }
    return renewed;
}
