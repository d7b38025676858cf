#include "runtime/stacks/capture/text_copy.h"

#include <fcntl.h>
#include <unistd.h>

static struct elf_file *open_program(const struct text_copy *copy, struct raw_stacks *raw)
{
    const struct numbered_file *file = g_hash_table_lookup(raw->files, GUINT_TO_POINTER(copy->file));
    int descriptor = file ? held_file_open(&file->held, NULL) : -1;
    return descriptor < 0 ? NULL : elf_file_open(descriptor, file->held.path, NULL);
}

/* At run time; 0 if the process has gone. */
static uint64_t entry_point(pid_t thread, size_t word)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", thread), *bytes = NULL;
    size_t size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    for (struct reader vector = reader_over(bytes, size); reader_left(&vector);) {
        uint64_t type = reader_unsigned(&vector, word), value = reader_unsigned(&vector, word);
        if (type == AT_ENTRY)
            return value;
    }
    return 0;
}

static void find_text(struct text_copy *copy, struct raw_stacks *raw, struct files *files, pid_t thread)
{
    copy->file = files_hold_program(files, thread);
    g_autoptr(elf_file_t) program = open_program(copy, raw);
    uint64_t entry = program ? entry_point(thread, program->word_size) : 0;
    for (size_t i = 0; entry && i < program->segment_count; i++) {
        const GElf_Phdr *segment = &program->segments[i];
        uint64_t entry_offset = program->header.e_entry - segment->p_vaddr, start = entry - entry_offset;
        if (segment->p_type != PT_LOAD || entry_offset >= segment->p_filesz || segment->p_offset > UINT32_MAX)
            continue;
        copy->text.start = start - start % STACK_PAGE;
        copy->text.end = (start + MIN(segment->p_filesz, UINT32_MAX) + STACK_PAGE - 1) / STACK_PAGE * STACK_PAGE;
        copy->text.origin = ((uint64_t)copy->file << PLACE_FILE_SHIFT) + 2 * (segment->p_offset - start);
    }
}

static bool has_same_bytes(const struct text_copy *copy, struct raw_stacks *raw, pid_t thread,
                           const struct region *region)
{
    g_autoptr(elf_file_t) program = open_program(copy, raw);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", thread);
    int memory = program ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (memory < 0)
        return false;
    bool is_same = true;
    for (uint64_t at = region->start; is_same && at < region->end; at += STACK_PAGE) {
        char page[STACK_PAGE];
        struct reader bytes = elf_file_read(program, place_offset(copy->text.origin + 2 * at), sizeof page);
        is_same = !bytes.failed && pread(memory, page, sizeof page, (off_t)at) == sizeof page &&
                  !memcmp(page, bytes.at, sizeof page);
    }
    close(memory);
    return is_same;
}

uint64_t text_copy_origin(struct text_copy *copy, struct raw_stacks *raw, struct files *files, pid_t thread,
                          const struct region *region)
{
    if (!copy->has_looked)
        find_text(copy, raw, files, thread);
    copy->has_looked = true;
    if (region->start < copy->text.start || region->end > copy->text.end)
        return region->origin;
    if (region->start != copy->tried.start || region->end != copy->tried.end) {
        copy->tried = *region;
        if (has_same_bytes(copy, raw, thread, region)) {
            copy->tried.origin = copy->text.origin;
            copy->is_found = true;
        }
    }
    return copy->tried.origin;
}
