#include "probes/process/site.h"

#include "probes/process/heritage.h"
#include "probes/x86_64.h"

#include <inttypes.h>

static void give_key(struct probes *probes, struct user_site *site)
{
    static const char key;
    unsigned *count = probes_state(probes, &key, sizeof *count);
    site->site.selector = HERITAGE_SELECTOR;
    site->site.key = *count % SITE_KEY_LIMIT;
    site->key_round = (*count)++ / SITE_KEY_LIMIT;
}

struct user_site *user_site_create(const struct subject *subject, const char *rest, const char *function,
                                   uint64_t address)
{
    struct probes *probes = subject->probes;
    struct user_site *site = probes_new_site(probes, &process_family, sizeof *site, HOOK_UPROBE,
                                             arena_printf(probes->arena, "%s%s", subject->spelling, rest));
    site->site.texts[SITE_FUNCTION] = function;
    site->site.numbers[USER_SITE_ADDRESS] = (int64_t)address;
    site->site.guard = subject->guard;
    site->binary = subject->binary;
    site->pid = subject->pid;
    site->addresses = arena_copy(probes->arena, &address, sizeof address);
    site->address_count = 1;
    site->reach = subject->pid ? REACH_DIRECT : reach_of(probes, subject->binary);
    if (site->reach == REACH_HEIRS)
        give_key(probes, site);
    user_site_regroup(probes, site);
    return site;
}

void user_site_regroup(struct probes *probes, struct user_site *site)
{
    const struct site *entry = site->entry ? &site->entry->site : &site->site;
    site->site.group =
        arena_printf(probes->arena, "uprobe %p %d %d %u %s %s", (void *)site->binary, site->pid, site->uses_trampoline,
                     site->key_round, entry->guard ? entry->guard : "", entry->frame ? entry->frame : "");
}

struct source_context user_site_context(struct probes *probes, const struct user_site *site)
{
    struct source_context context = {site->binary, site->entry ? NULL : source_point_described(site->point), "0"};
    if (site->binary->file->header.e_type != ET_EXEC)
        context.bias = arena_printf(probes->arena, "%s(%s - __site_number(%d))", site->entry ? "@entry" : "",
                                    INSTRUCTION_POINTER, USER_SITE_ADDRESS);
    return context;
}

/* The library checks that the process has this very file there, by eight of its bytes. */
const char *bias_from_anywhere(struct binary *binary)
{
    const struct elf_file *file = binary->file;
    const struct elf_section *build_id = elf_file_section(file, ".note.gnu.build-id");
    enum {
        NOTE_HEADER = 16,
        SECTIONS_OFFSET = offsetof(Elf64_Ehdr, e_shoff)
    };
    uint64_t sample = build_id ? build_id->header.sh_addr + NOTE_HEADER : 0;
    if (!build_id)
        elf_file_offset_to_address(file, SECTIONS_OFFSET, &sample);
    struct reader bytes = elf_file_read_at(file, sample);
    g_autofree char *check = g_strdup_printf("%#" PRIx64 ", %#" PRIx64, sample, reader_unsigned(&bytes, 8));

    const GElf_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
    if (dynamic && !binary_is_program(binary))
        return arena_printf(binary->arena, "__library_bias(%#" PRIx64 ", %s)", dynamic->p_vaddr, check);
    uint64_t code = 0;
    for (size_t i = file->segment_count; i-- > 0;)
        if (file->segments[i].p_type == PT_LOAD && file->segments[i].p_flags & PF_X)
            code = file->segments[i].p_vaddr;
    return arena_printf(binary->arena, "__program_bias(%#" PRIx64 ", %s)", code, check);
}
