#include "runtime/stacks/names/jitdump.h"
#include "lib/harmless.h"
#include "tests/fuzz/memory_file.h"

static void ask(struct jitdump *dump, uint64_t address, uint64_t from, uint64_t until)
{
    const struct jit_code *code = jitdump_find(dump, address, from, until);
    if (!code)
        return;
    if (address - code->address >= code->size)
        abort();
    const char *file, *name = jitdump_name(dump, code);
    if (jitdump_line(dump, code, address - code->address, &file))
        free(harmless_copy(file));
    free(harmless_copy(name ?: ""));
    uint64_t frame_address;
    struct reader parts[] = {jitdump_bytes(dump, code), jitdump_eh_frame(dump, code, &frame_address)};
    for (size_t i = 0; i < 2; i++)
        while (reader_left(&parts[i]))
            reader_unsigned(&parts[i], 1);
}

/* The file grows between the questions, which are about the numbers that it holds. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memory_file(data, size / 2);
    struct jitdump *dump = jitdump_create(descriptor);
    ask(dump, 0x1000, 0, UINT64_MAX);
    append_bytes(descriptor, data + size / 2, size - size / 2);
    for (struct reader words = reader_over(data, size < 1024 ? size : 1024); !words.failed;) {
        uint64_t word = reader_unsigned(&words, 8);
        ask(dump, word, 0, UINT64_MAX);
        ask(dump, 0x1008, word, word);
    }
    jitdump_destroy(dump);
    close(descriptor);
    return 0;
}
