/* begin, end, error and never. */
#include "probes/family.h"

static const char *const forms[] = {"begin", "begin(N)", "end", "end(N)", "error", "error(N)", "never", NULL};
static const enum hook hooks[] = {HOOK_BEGIN, HOOK_BEGIN, HOOK_END, HOOK_END, HOOK_ERROR, HOOK_ERROR, HOOK_NEVER};

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites,
                  GError **error G_GNUC_UNUSED)
{
    for (int form = -1; (form = point_next_fit(point, forms, form + 1)) >= 0;) {
        struct site *site = probes_new_site(probes, &session_family, sizeof *site, hooks[form],
                                            point_spell(probes->arena, point, forms[form]));
        site->order = point_argument(point, 0) ? point_argument(point, 0)->number : 0;
        g_ptr_array_add(sites, site);
    }
    return true;
}

const struct probe_family session_family = {.name = "interpreter", .forms = forms, .match = match};
