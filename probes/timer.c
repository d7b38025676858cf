/* Interval timers. They run in the interpreter, so they need no privilege. */
#include "probes/family.h"
#include "probes/x86_64.h"

#include <time.h>

#define UNIT(name) "timer." name "(N)", "timer." name "(N).randomize(N)"

static const char *const forms[] = {
    UNIT("s"),  UNIT("sec"),  UNIT("ms"),      UNIT("msec"),  UNIT("us"), UNIT("usec"),
    UNIT("ns"), UNIT("nsec"), UNIT("jiffies"), "timer.hz(N)", NULL,
};

enum {
    SECOND_NS = 1000000000,
    FORMS_PER_UNIT = 4,
    FORM_JIFFIES = 16,
    FORM_HZ = 18,
};

#define LONGEST_NS (INT64_MAX / 4)

static int64_t jiffy_ns(void)
{
    struct timespec jiffy; /* the coarse clocks move once a tick */
    clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
    return jiffy.tv_nsec;
}

static int64_t unit_ns(int form)
{
    static const int64_t units[] = {SECOND_NS, 1000000, 1000, 1};
    return form < FORM_JIFFIES ? units[form / FORMS_PER_UNIT] : jiffy_ns();
}

static bool set_interval(struct site *site, const struct probe_point *point, int form, GError **error)
{
    int64_t count = point_argument(point, 0)->number;
    int64_t spread = point_argument(point, 1) ? point_argument(point, 1)->number : 0;
    int64_t most = form == FORM_HZ ? SECOND_NS : LONGEST_NS / unit_ns(form);
    if (count < 1 || count > most)
        return fail(error, "the number in %s must be from 1 to %" G_GINT64_FORMAT, site->texts[SITE_POINT], most);
    if (spread < 0 || spread > count)
        return fail(error, "in %s, randomize must be from 0 to the interval", site->texts[SITE_POINT]);
    site->interval_ns = (uint64_t)(form == FORM_HZ ? SECOND_NS / count : count * unit_ns(form));
    site->jitter_ns = (uint64_t)(spread * unit_ns(form));
    return true;
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    if (!point_may_start(point, "timer"))
        return true;
    for (int form = -1; (form = point_next_fit(point, forms, form + 1)) >= 0;) {
        struct site *site = probes_new_site(probes, &timer_family, sizeof *site, HOOK_TIMER,
                                            point_spell(probes->arena, point, forms[form]));
        if (!set_interval(site, point, form, error))
            return false;
        g_ptr_array_add(sites, site);
    }
    return true;
}

/* @var("HZ", "timer") and @var("TSC_MHZ", "timer") are how the library learns the rates of the machine's clocks. */
static const char *expand_global(struct probes *probes, const struct site *site G_GNUC_UNUSED,
                                 const struct target_expression *target, GError **error G_GNUC_UNUSED)
{
    if (g_strcmp0(target->module, "timer") != 0)
        return NULL;
    if (strcmp(target->name, "HZ") == 0)
        return arena_printf(probes->arena, "%" G_GINT64_FORMAT, (SECOND_NS + jiffy_ns() / 2) / jiffy_ns());
    return strcmp(target->name, "TSC_MHZ") == 0 ? arena_printf(probes->arena, "%u", cycle_counter_megahertz()) : NULL;
}

const struct probe_family timer_family = {
    .name = "interpreter timer",
    .forms = forms,
    .match = match,
    .expand_global = expand_global,
};
