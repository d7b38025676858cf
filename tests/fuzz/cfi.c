/* The first byte chooses the kind of section. */
#include "runtime/stacks/unwind/cfi.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader bytes = reader_over(data, size);
    uint64_t kind = reader_unsigned(&bytes, 1);
    struct cfi_section section = {bytes, 0x2000, kind & 1 ? 4 : 8, kind & 2};
    cfi_find_eh_frame(&section);
    g_autoptr(GArray) rows = cfi_rows(&section);
    for (size_t i = 0; i < rows->len; i++)
        if (row_at(rows, i)->address > row_end(rows, i) || row_at(rows, i)->rule.kind > RULE_UNSUPPORTED)
            abort();
    return 0;
}
