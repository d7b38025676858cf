#include "probes/process/attach.h"

#include "lib/list.h"
#include "probes/process/breakpoints.h"
#include "probes/process/follower.h"
#include "probes/process/reach.h"
#include "probes/process/site.h"
#include "probes/source/instruction_x86.h"

#include <errno.h>

const char *uprobe_mechanism(const struct site *base)
{
    const struct user_site *site = (const struct user_site *)base;
    return site->uses_trampoline ? "uretprobe" : site->entry ? "uprobes on return instructions" : "uprobe";
}

struct program_kind uprobe_program_kind(const struct site *site)
{
    bool is_inherited = ((const struct user_site *)site)->reach == REACH_HEIRS;
    return is_inherited ? (struct program_kind){.type = BPF_PROG_TYPE_KPROBE} : breakpoints_program_kind();
}

static bool can_be_probed(const struct user_site *site)
{
    for (size_t i = 0; i < site->address_count; i++)
        if (!instruction_can_be_probed(site->binary, site->addresses[i]))
            return false;
    return !site->defect;
}

static bool leave_out(const struct user_site *site, GError **error)
{
    const char *why = site->defect ?: "the kernel cannot safely probe that instruction";
    if (!site->is_optional)
        return fail(error, "cannot probe %s: %s", site->site.texts[SITE_POINT], why);
    notice("left out %s: %s", site->site.texts[SITE_POINT], why);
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
        bool is_refused = !can_be_probed(site);
        if (is_refused && !leave_out(site, error))
            return NULL;
        for (size_t i = 0; i < site->address_count && !is_refused; i++) {
            if (site->semaphore)
                elf_file_address_to_offset(site->binary->file, site->semaphore, &list->semaphores[list->count]);
            list->cookies[list->count] = site->site.selector ? site->site.key : index;
            list->count +=
                elf_file_address_to_offset(site->binary->file, site->addresses[i], &list->offsets[list->count]);
        }
    }
    return list;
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
    if (!breakpoints->count)
        return true;
    bool is_set = first->reach == REACH_DIRECT ? breakpoints_set(breakpoints, first->pid, probes)
                                               : follower_add(probes, target, breakpoints, binary->path);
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
