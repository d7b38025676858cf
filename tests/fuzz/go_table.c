#include "runtime/stacks/names/go_table.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_table table;
    struct go_function function;
    if (!go_table_parse(&table, reader_over(data, size)))
        return 0;
    for (uint64_t i = 0; i < 16 && go_table_function(&table, i, &function); i++) {
        struct found_symbol found;
        if (go_table_find(&table, function.entry + i, &found) && strlen(found.name) >= size)
            abort();
        g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct frame_name));
        go_table_frames(&table, function.entry + i, names);
        if (names->len && strlen(g_array_index(names, struct frame_name, 0).file ?: "") >= size)
            abort();
    }
    return 0;
}
