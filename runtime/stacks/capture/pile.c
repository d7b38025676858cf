#include "runtime/stacks/capture/pile.h"

#include <sys/mman.h>

enum {
    BLOCK_SIZE = 2 << 20,
};

static void unmap_block(void *mapping)
{
    munmap(mapping, BLOCK_SIZE);
}

static void add_block(struct pile *pile)
{
    char *mapping = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        g_error("no memory for more stacks");
    /* A fault on a huge page can take so long that the ring overflows meanwhile. */
    madvise(mapping, BLOCK_SIZE, MADV_NOHUGEPAGE);
    g_ptr_array_add(pile->blocks, mapping);
}

void *pile_take(struct pile *pile, size_t size)
{
    if (size > pile->room) {
        pile->blocks = pile->blocks ?: g_ptr_array_new_with_free_func(unmap_block);
        if (pile->taken++ == pile->blocks->len)
            add_block(pile);
        pile->room = BLOCK_SIZE;
    }
    pile->room -= size;
    return (char *)pile->blocks->pdata[pile->taken - 1] + BLOCK_SIZE - pile->room - size;
}

void pile_rewind(struct pile *pile)
{
    pile->taken = 0;
    pile->room = 0;
}

void pile_trim(struct pile *pile)
{
    if (pile->blocks)
        g_ptr_array_set_size(pile->blocks, (gint)MAX(pile->taken, 1));
}

void pile_clear(struct pile *pile)
{
    g_clear_pointer(&pile->blocks, g_ptr_array_unref);
    pile_rewind(pile);
}
