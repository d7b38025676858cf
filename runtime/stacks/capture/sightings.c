/* What has been seen at each user address, so that one that a script keeps as a number can be named. */
#include "runtime/stacks/capture/store.h"

#include "lib/list.h"

struct sighting {
    struct raw_frame frame;
    const struct address_space *space; /* if the frame is in no file */
    uint64_t from, until;
    uint32_t era;
    bool is_of_several_places;
};

static void note_sighting(struct raw_stacks *raw, const struct raw_stack *stack, const struct raw_frame *frame)
{
    const struct address_space *space = frame->file ? NULL : stack->space;
    if (!frame->file && !space)
        return;
    struct sighting *sighting = g_hash_table_lookup(raw->sightings, GSIZE_TO_POINTER(frame->address));
    if (!sighting) {
        sighting = g_memdup2(&(struct sighting){*frame, space, stack->from, stack->until, stack->era, false},
                             sizeof *sighting);
        g_hash_table_insert(raw->sightings, GSIZE_TO_POINTER(frame->address), sighting);
    }
    if (frame->file != sighting->frame.file || frame->offset != sighting->frame.offset || space != sighting->space)
        *sighting = (struct sighting){.is_of_several_places = true};
    sighting->era = MIN(sighting->era, stack->era);
    sighting->from = MIN(sighting->from, stack->from);
    sighting->until = MAX(sighting->until, stack->until);
}

/* Its time is all the time in which the frame was seen. */
const struct raw_stack *sighted_stack(struct raw_stacks *raw, uint64_t address)
{
    store_catch_up(raw);
    for (; raw->sighted_count < raw->all_stacks->len; raw->sighted_count++) {
        const struct raw_stack *stack = raw->all_stacks->pdata[raw->sighted_count];
        for (size_t i = 0; i < stack->frame_count; i++)
            note_sighting(raw, stack, &stack->frames[i]);
    }
    const struct sighting *sighting = g_hash_table_lookup(raw->sightings, GSIZE_TO_POINTER(address));
    if (!sighting || sighting->is_of_several_places)
        return NULL;

    const struct raw_frame *frame = &sighting->frame;
    struct stack_record record = {.record.kind = RECORD_USER_STACK, .end = WALK_WHOLE};
    uint64_t place = PLACE_ANONYMOUS | address << 1 | frame->is_return;
    if (frame->file) {
        place = place_in((const struct numbered_file *)frame->file, frame->offset, frame->is_return);
    } else {
        record.space = ((const struct numbered_space *)sighting->space)->id;
        record.era = sighting->era;
        record.time = stack_mix(sighting->from, sighting->until);
    }
    /* With the address, which the caller will want to see again. */
    uint64_t id = stack_id(stack_mix(stack_mix(STACK_SEED, place), address), &record);
    struct raw_stack *stack = store_get(raw, id);
    if (stack)
        return stack;
    stack = store_insert(raw, id, 1);
    stack->frames[0] = *frame;
    if (!frame->file) {
        stack->space = sighting->space;
        stack->from = sighting->from;
        stack->until = sighting->until;
        stack->era = sighting->era;
    }
    return stack;
}

static gboolean sweep_sighting(void *address, void *value, void *context)
{
    struct raw_stacks *raw = context;
    const struct sighting *sighting = value;
    if (!g_hash_table_contains(raw->marked_addresses, address))
        return TRUE;
    if (sighting->frame.file)
        store_use(raw, &((struct numbered_file *)sighting->frame.file)->tenure);
    if (sighting->space)
        store_use(raw, &((struct numbered_space *)sighting->space)->tenure);
    return FALSE;
}

void sightings_sweep(struct raw_stacks *raw)
{
    FOR_EACH (const struct raw_stack *, stack, raw->all_stacks)
        for (size_t i = 0; stack->mark != raw->mark && i < stack->frame_count; i++)
            if (g_hash_table_contains(raw->marked_addresses, GSIZE_TO_POINTER(stack->frames[i].address)))
                note_sighting(raw, stack, &stack->frames[i]);
    g_hash_table_foreach_remove(raw->sightings, sweep_sighting, raw);
    g_hash_table_remove_all(raw->marked_addresses);
    raw->sighted_count = 0;
}
