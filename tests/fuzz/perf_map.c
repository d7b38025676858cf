#include "runtime/stacks/names/perf_map.h"
#include "runtime/stacks/names/texts.h"
#include "tests/fuzz/memory_file.h"

static void ask(struct perf_map *map, struct texts *texts)
{
    struct found_symbol found;
    perf_map_read(map);
    for (uint64_t address = 0; address < 0x2000; address += 0x100)
        if (perf_map_find(map, address, perf_map_oldest_entry(map, address, 256), &found) &&
            (address - found.address >= found.size || strpbrk(texts_keep(texts, found.name), "\n\033")))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memory_file(data, size / 2);
    struct perf_map *map = perf_map_create(descriptor);
    struct texts *texts = texts_create();
    ask(map, texts);
    append_bytes(descriptor, data + size / 2, size - size / 2);
    ask(map, texts);
    texts_destroy(texts);
    perf_map_destroy(map);
    return 0;
}
