/*
 * A uprobe is set in one process or in all; the kernel has nothing for a tree of them. With a target, breakpoints go
 * into the whole file if no other process uses it, and a guard picks out the target's hits: that misses nothing. A
 * file that others use, such as the C library, gets them for each process of the tree, so as to slow no one else.
 */
#include "probes/process/attach.h"

#include "lib/list.h"
#include "lib/process_tree.h"
#include "lib/procfs.h"
#include "probes/process/breakpoints.h"
#include "probes/process/exits.h"
#include "probes/process/follower.h"
#include "probes/process/site.h"

#include <errno.h>
#include <sys/stat.h>

const char *uprobe_mechanism(const struct site *base)
{
    const struct user_site *site = (const struct user_site *)base;
    return site->uses_trampoline ? "uretprobe" : site->entry ? "uprobes on return instructions" : "uprobe";
}

struct program_kind uprobe_program_kind(const struct site *site G_GNUC_UNUSED)
{
    return breakpoints_program_kind();
}

static bool leave_out(const struct user_site *site, GError **error)
{
    if (!site->is_optional)
        return fail(error, "the kernel cannot safely probe the instruction at %s", site->site.texts[SITE_POINT]);
    notice("left out %s: the kernel cannot safely probe that instruction", site->site.texts[SITE_POINT]);
    return true;
}

/* Last site first: at one address, the kernel runs the latest breakpoint first. */
static struct breakpoints *list_breakpoints(struct arena *arena, const GPtrArray *sites, int program, GError **error)
{
    const struct user_site *first = sites->pdata[0];
    size_t most = 0;
    FOR_EACH (const struct user_site *, site, sites)
        most += site->address_count;
    struct breakpoints *list = ARENA_NEW(arena, struct breakpoints, 1);
    *list = (struct breakpoints){
        .path = first->binary->reachable_path,
        .program = program,
        .uses_trampoline = first->uses_trampoline,
        .offsets = ARENA_NEW(arena, uint64_t, most),
        .semaphores = ARENA_NEW(arena, uint64_t, most),
        .cookies = ARENA_NEW(arena, uint64_t, most),
        .refused = ARENA_NEW(arena, bool, most),
    };
    for (guint index = sites->len; index-- > 0;) {
        const struct user_site *site = sites->pdata[index];
        bool is_misread = site->address_count && code_is_misread_by_kernel(site->binary, site->addresses[0]);
        if (is_misread && !leave_out(site, error))
            return NULL;
        for (size_t i = 0; i < site->address_count && !is_misread; i++) {
            if (site->semaphore)
                elf_file_address_to_offset(site->binary->file, site->semaphore, &list->semaphores[list->count]);
            list->cookies[list->count] = index;
            list->count +=
                elf_file_address_to_offset(site->binary->file, site->addresses[i], &list->offsets[list->count]);
        }
    }
    return list;
}

struct usage {
    struct stat file;
    bool is_known, is_used;
};

/* Devices cannot be compared: an overlay file system shows two. */
static void note_mapping(void *context, const struct code_mapping *mapping)
{
    struct usage *usage = context;
    usage->is_used |= (uint32_t)mapping->inode == (uint32_t)usage->file.st_ino;
}

static void note_process(struct usage *usage, const struct binary *binary, pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", process);
    struct stat program;
    if (!binary_is_program(binary))
        process_each_mapping(process, note_mapping, usage);
    else if (stat(path, &program) == 0)
        usage->is_used = program.st_ino == usage->file.st_ino && program.st_dev == usage->file.st_dev;
}

static bool is_used_by_others(struct probes *probes, const struct binary *binary, pid_t target)
{
    struct usage *usage = probes_state(probes, binary, sizeof *usage);
    if (!usage->is_known && fstat(binary->file->descriptor, &usage->file) == 0) {
        g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(pid_t));
        g_array_unref(process_tree(target, others));
        for (guint i = 0; i < others->len && !usage->is_used; i++)
            note_process(usage, binary, g_array_index(others, pid_t, i));
    }
    usage->is_known = true;
    return usage->is_used;
}

static bool report_refusals(const struct breakpoints *breakpoints, const GPtrArray *sites, GError **error)
{
    for (size_t i = 0; i < breakpoints->count; i++)
        if (breakpoints->refused[i] && !leave_out(sites->pdata[breakpoints->cookies[i]], error))
            return false;
    return true;
}

bool uprobe_attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error)
{
    const struct user_site *first = sites->pdata[0];
    const struct binary *binary = first->binary;
    /* A breakpoint at a stale offset would land inside an instruction. */
    if (elf_file_changed(binary->file))
        return fail(error, "'%s' changed while it was being read; try again", binary->path);

    struct breakpoints *breakpoints = list_breakpoints(probes->arena, sites, program, error);
    if (!breakpoints)
        return false;
    bool is_set = !first->pid && target && is_used_by_others(probes, binary, target)
                      ? follower_add(probes, target, breakpoints, binary->path)
                      : breakpoints_set(breakpoints, first->pid, probes);
    if (!is_set && errno == ENOSYS)
        return fail(error, "this kernel cannot probe programs: it was built without CONFIG_UPROBE_EVENTS");
    if (!is_set && errno == EACCES)
        return fail(
            error,
            "cannot set probes in '%s': that needs root, or CAP_PERFMON and kernel.perf_event_paranoid at most 2",
            binary->path);
    if (!is_set)
        return fail_errno(error, "cannot set probes in '%s'", binary->path);
    return report_refusals(breakpoints, sites, error);
}
