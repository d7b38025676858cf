/* Points of the SystemTap language that stacktap refuses, each with its reason. */
#include "probes/family.h"

#define NO_FILES "there are no procfs files; print from a timer or an end probe instead"
#define NO_RUNTIMES "language-runtime probes are not supported; try the runtime's markers, with process(\"PATH\").mark"

static const struct {
    const char *first, *second, *reason;
} refusals[] = {
    {"procfs", NULL, NO_FILES},
    {"prometheus", NULL, NO_FILES},
    {"json_data", NULL, NO_FILES},
    {"input", NULL, "a script cannot read the terminal; pass it arguments or -G instead"},
    {"netfilter", NULL, "netfilter hooks are not supported; try netdev.* or kernel.trace(\"net:*\")"},
    {"java", NULL, NO_RUNTIMES},
    {"hotspot", NULL, NO_RUNTIMES},
    {"python", NULL, NO_RUNTIMES},
    {"python2", NULL, NO_RUNTIMES},
    {"python3", NULL, NO_RUNTIMES},
    {"perl", NULL, NO_RUNTIMES},
    {"ruby", NULL, NO_RUNTIMES},
    {"tcl", NULL, NO_RUNTIMES},
    {"kernel", "mark", "kernels no longer have markers; use kernel.trace"},
    {"module", "mark", "kernels no longer have markers; use kernel.trace"},
};

static bool match(struct probes *probes G_GNUC_UNUSED, const struct probe_point *point, GPtrArray *sites G_GNUC_UNUSED,
                  GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        const char *second = refusals[i].second;
        if (strcmp(point->parts[0].name, refusals[i].first) == 0 &&
            (!second || (point->count > 1 && strcmp(point->parts[1].name, second) == 0)))
            return fail(error, "stacktap has no '%s' probes: %s", second ? second : refusals[i].first,
                        refusals[i].reason);
    }
    return true;
}

const struct probe_family unsupported_family = {.name = "unsupported", .match = match};
