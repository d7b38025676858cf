#include "probes/process/returns.h"

#include "probes/source/convention.h"
#include "probes/x86_64.h"

enum {
    GOROUTINE_REGISTER = 14,
};

/* The low bits of USER_SITE_CALLEE, which the library reads. */
enum {
    RETURN_IS_AHEAD = 1, /* the function's frame is still on the stack */
    RETURN_HAS_NO_RESULT = 2,
    RETURN_FLAGS_END = 4,
};

static void name_frames(struct probes *probes, struct user_site *site, struct user_site *entry, int64_t flags)
{
    static const char key;
    int64_t *functions = probes_state(probes, &key, sizeof *functions);
    entry->site.numbers[USER_SITE_CALLEE] = ++*functions * RETURN_FLAGS_END + flags;
    site->site.numbers[USER_SITE_CALLEE] = entry->site.numbers[USER_SITE_CALLEE];

    if (is_go(site->binary)) {
        site->site.frame = entry->site.frame = arena_printf(
            probes->arena, "__go_frame(%s, %s)", register_by_dwarf_number(GOROUTINE_REGISTER), STACK_POINTER);
    } else {
        const char *callee = arena_printf(probes->arena, "(__site_number(%d) << 47)", USER_SITE_CALLEE);
        entry->site.frame = arena_printf(probes->arena, "%s ^ %s", source_frame_address(entry->point), callee);
        site->site.frame =
            arena_printf(probes->arena, "(%s + %d) ^ %s", STACK_POINTER, site->uses_trampoline ? 0 : 8, callee);
    }
    user_site_regroup(probes, entry);
    user_site_regroup(probes, site);
}

/* Each trampoline's entry checks that there is room for it, once the script has any that can fill that room. */
static void count_overflow(struct probes *probes, struct user_site *site, struct user_site *entry, bool can_nest)
{
    static const char key;
    bool *any_can_nest = probes_state(probes, &key, sizeof *any_can_nest);
    *any_can_nest |= can_nest;
    site->site.needs_entry = any_can_nest;
    bool is_past_start = entry->addresses[0] != site->addresses[0];
    entry->site.guard = arena_printf(probes->arena, "%s && __has_room_for_return(%s)", entry->site.guard ?: "1",
                                     is_past_start ? source_frame_address(entry->point) : "0");
}

struct user_site *returns_site(struct trampolines *trampolines, struct user_site *entry,
                               const struct source_point *start, GError **error)
{
    struct probes *probes = trampolines->subject->probes;
    const struct exits *exits = trampolines_exits(trampolines, start->address);
    bool starts_with_loop = entry->address_count > 1; /* each round would add a trampoline */
    bool can_nest = !is_allocator(start) && (exits->has_calls || exits->has_tail_calls || !exits->is_complete);
    bool uses_trampoline = (!can_nest || exits->has_tail_calls || !exits->is_complete) && !starts_with_loop &&
                           trampoline_is_safe(trampolines, start);
    if (!exits->is_complete && !uses_trampoline) {
        fail(error,
             "cannot probe the return of '%s' safely: not all its ways out can be found, and changing its "
             "return address could crash the program",
             start->name);
        return NULL;
    }

    struct user_site *site = arena_copy(probes->arena, entry, sizeof *entry);
    site->site.hook = HOOK_URETPROBE;
    site->site.texts[SITE_POINT] = arena_printf(probes->arena, "%s.return", entry->site.texts[SITE_POINT]);
    site->site.guard = trampolines->subject->guard;
    site->entry = entry;
    site->uses_trampoline = uses_trampoline;
    if (uses_trampoline) {
        site->addresses = &start->address;
        site->address_count = 1;
        count_overflow(probes, site, entry, can_nest);
    } else {
        site->addresses = (const uint64_t *)exits->addresses->data;
        site->address_count = exits->addresses->len;
    }
    name_frames(probes, site, entry,
                uses_trampoline ? 0 : RETURN_IS_AHEAD | (exits->has_tail_calls ? RETURN_HAS_NO_RESULT : 0));
    return site;
}

struct c_variable returns_result(const struct user_site *site)
{
    struct c_variable result = convention_result(source_point_described(site->entry->point));
    if (site->site.numbers[USER_SITE_CALLEE] & RETURN_HAS_NO_RESULT)
        result.place = place_nowhere("cannot be had safely: the function may leave by a tail call, and its return "
                                     "address must not be changed");
    return result;
}
