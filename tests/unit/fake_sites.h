/*
 * Probe points that need no kernel: begin, end, timer, and call.a to call.d, each with a .return. Every call has `name`
 * and $file; call.c and call.d also have $extra; and call.d's $file points to another type.
 */
#pragma once

#include "lang/sites.h"

#include <fnmatch.h>
#include <string.h>

struct target_type {
    const char *member; /* the expansion of any of its members */
};

static const struct target_type fake_types[] = {{"__read_kernel(__operand0 + 8, 8)"},
                                                {"__read_kernel(__operand0 + 16, 8)"}};

#define FAKE_CALL(name, hook_, point)                                    \
    {                                                                    \
        .hook = (hook_), .group = "call", .texts = { point, NULL, name } \
    }
static const struct site fake_sites[] = {
    FAKE_CALL("a", HOOK_KPROBE, "call.a"),
    FAKE_CALL("a", HOOK_KRETPROBE, "call.a.return"),
    FAKE_CALL("b", HOOK_KPROBE, "call.b"),
    FAKE_CALL("b", HOOK_KRETPROBE, "call.b.return"),
    FAKE_CALL("c", HOOK_KPROBE, "call.c"),
    FAKE_CALL("c", HOOK_KRETPROBE, "call.c.return"),
    FAKE_CALL("d", HOOK_KPROBE, "call.d"),
    FAKE_CALL("d", HOOK_KRETPROBE, "call.d.return"),
    {.hook = HOOK_BEGIN, .texts = {"begin"}},
    {.hook = HOOK_END, .texts = {"end"}},
    {.hook = HOOK_TIMER, .texts = {"timer"}, .interval_ns = 1},
};

static bool fake_match(struct resolver *resolver G_GNUC_UNUSED, const struct probe_point *point, GPtrArray *sites,
                       GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fake_sites); i++) {
        char name[sizeof "call.a.return"], *rest = name;
        g_strlcpy(name, fake_sites[i].texts[SITE_POINT], sizeof name);
        bool fits = true;
        for (size_t j = 0; fits && j < point->count; j++)
            fits = rest && fnmatch(point->parts[j].name, strsep(&rest, "."), 0) == 0;
        if (fits && !rest)
            g_ptr_array_add(sites, (void *)&fake_sites[i]);
    }
    return true;
}

static void fake_suggest(struct resolver *resolver G_GNUC_UNUSED, const struct probe_point *point G_GNUC_UNUSED,
                         GPtrArray *spellings)
{
    g_ptr_array_add(spellings, "call.a");
}

static const char *fake_expand(struct resolver *resolver G_GNUC_UNUSED, const struct site *site,
                               const struct target_expression *target, GError **error)
{
    const struct target_type *type = target->kind == TARGET_POINTER ? target->type : &fake_types[0];
    if (target->kind == TARGET_POINTER || target->kind == TARGET_CAST) {
        *target->points_to = type;
        return type->member;
    }
    const char *call = site && site->group ? site->texts[SITE_FUNCTION] : "";
    if (*call && strcmp(target->name, "file") == 0) {
        *target->points_to = &fake_types[*call == 'd'];
        return "__context_word(0)";
    }
    if (*call >= 'c' && strcmp(target->name, "extra") == 0)
        return "__context_word(1)";
    fail(error, "there is no such variable");
    return NULL;
}

static const char *fake_define(struct resolver *resolver G_GNUC_UNUSED, const struct site *site, const char *variable)
{
    return site->group && strcmp(variable, "name") == 0 ? "__site_text(2)" : NULL;
}

static const struct site *fake_entry_of(struct resolver *resolver G_GNUC_UNUSED, const struct site *site)
{
    return site->hook == HOOK_KRETPROBE ? site - 1 : NULL;
}

static struct resolver fake_resolver = {fake_match, fake_suggest, fake_expand, fake_define, fake_entry_of};
