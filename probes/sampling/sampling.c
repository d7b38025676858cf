/* What perf events deliver: timer.profile, the perf.* counters, and kernel.data watchpoints. */
#include "lib/kallsyms.h"
#include "lib/process_tree.h"
#include "probes/sampling/samplers.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

enum {
    SECOND_NS = 1000000000,
    PROFILE_HZ = 1000,
    FASTEST_HZ = 100000, /* the kernel's clock events fire no faster */
    DEFAULT_PERIOD = 1000000,
};

struct sampling_site {
    struct site site;
    struct perf_event_attr event;
    bool of_target; /* counts in the target and what it starts, not on each CPU */
};

static const char *const forms[] = {
    "timer.profile",
    "timer.profile.tick",
    "timer.profile.freq.hz(N)",
    "kernel.data(N).write",
    "kernel.data(N).rw",
    "kernel.data(S).write",
    "kernel.data(S).rw",
    "kernel.data(N).length(N).write",
    "kernel.data(N).length(N).rw",
    "kernel.data(S).length(N).write",
    "kernel.data(S).length(N).rw",
    NULL,
};

static const char *const software_events[] = {
    "cpu_clock",       "task_clock",      "page_faults",      "context_switches", "cpu_migrations",
    "page_faults_min", "page_faults_maj", "alignment_faults", "emulation_faults",
};
static const char *const hardware_events[] = {
    "cpu_cycles",    "instructions", "cache_references",        "cache_misses",           "branch_instructions",
    "branch_misses", "bus_cycles",   "stalled_cycles_frontend", "stalled_cycles_backend", "ref_cpu_cycles",
};
static const char *const caches[] = {"l1d", "l1i", "ll", "dtlb", "itlb", "bpu"};
static const char *const cache_operations[] = {"read", "write", "prefetch"};
static const char *const cache_results[] = {"access", "miss"};

static struct sampling_site *add_site(struct probes *probes, const struct probe_point *point, const char *form,
                                      GPtrArray *sites)
{
    struct sampling_site *site = probes_new_site(probes, &sampling_family, sizeof *site, HOOK_PERF_EVENT,
                                                 point_spell(probes->arena, point, form));
    g_ptr_array_add(sites, site);
    return site;
}

static bool set_rate(struct sampling_site *site, int64_t hertz, GError **error)
{
    if (hertz < 1 || hertz > FASTEST_HZ)
        return fail(error, "the rate in %s must be from 1 to %d", site->site.texts[SITE_POINT], FASTEST_HZ);
    bool is_clock = perf_event_is_clock(&site->event);
    site->site.interval_ns = SECOND_NS / hertz;
    site->event.freq = !is_clock;
    site->event.sample_period = (uint64_t)(is_clock ? SECOND_NS / hertz : hertz);
    return true;
}

static bool set_profile(struct sampling_site *site, const struct point_part *rate, GError **error)
{
    site->event.type = PERF_TYPE_SOFTWARE;
    site->event.config = PERF_COUNT_SW_CPU_CLOCK;
    return set_rate(site, rate ? rate->number : PROFILE_HZ, error);
}

static bool set_watchpoint(struct sampling_site *site, const struct probe_point *point, bool reads, GError **error)
{
    const struct point_part *place = point_argument(point, 0), *length = point_argument(point, 1);
    const struct kernel_symbol *symbol = place->argument == PART_TEXT ? kallsyms_require(place->text, error) : NULL;
    if (place->argument == PART_TEXT && !symbol)
        return false;
    struct perf_event_attr *event = &site->event;
    event->type = PERF_TYPE_BREAKPOINT;
    event->sample_period = 1;
    event->bp_type = reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
    event->bp_addr = symbol ? symbol->address : (uint64_t)place->number;
    event->bp_len = length ? (uint64_t)length->number : 1;
    if (event->bp_len < 1 || event->bp_len > HW_BREAKPOINT_LEN_8)
        return fail(error, "a watchpoint's length must be from 1 to 8");
    while (event->bp_len & (event->bp_len - 1))
        event->bp_len++;
    if (event->bp_addr % event->bp_len)
        return fail(error, "a watchpoint of %llu bytes needs an address that is a multiple of that", event->bp_len);
    return true;
}

static bool set_counter_options(struct sampling_site *site, const struct probe_point *point, GError **error)
{
    site->event.sample_period = DEFAULT_PERIOD;
    for (const struct point_part *part = point->parts; part < point->parts + point->count; part++) {
        if (strcmp(part->name, "type") == 0 && (uint64_t)part->number > UINT32_MAX)
            return fail(error, "the type in %s must fit in 32 bits", site->site.texts[SITE_POINT]);
        if (strcmp(part->name, "type") == 0)
            site->event.type = (uint32_t)part->number;
        else if (strcmp(part->name, "config") == 0)
            site->event.config = (uint64_t)part->number;
        else if (strcmp(part->name, "process") == 0)
            site->of_target = true;
        else if (strcmp(part->name, "hz") == 0 && !set_rate(site, part->number, error))
            return false;
        else if (strcmp(part->name, "sample") == 0 && part->number < 1)
            return fail(error, "the sample period in %s must be at least 1", site->site.texts[SITE_POINT]);
        else if (strcmp(part->name, "sample") == 0)
            site->event.sample_period = (uint64_t)part->number;
    }
    return true;
}

struct counter_search {
    struct probes *probes;
    const struct probe_point *point;
    GPtrArray *sites;     /* what fits, */
    GPtrArray *spellings; /* or else every name */
    GError **error;
};

static bool offer_counter(const struct counter_search *search, const char *name, uint32_t type, uint64_t config)
{
    static const char *const endings[] = {
        "", ".sample(N)", ".hz(N)", ".process", ".sample(N).process", ".process.sample(N)", ".hz(N).process",
    };
    if (search->spellings) {
        g_ptr_array_add(search->spellings, arena_strdup(search->probes->arena, name));
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *form = g_strconcat(name, endings[i], NULL);
        if (!point_fits(search->point, form))
            continue;
        struct sampling_site *site = add_site(search->probes, search->point, form, search->sites);
        site->event.type = type;
        site->event.config = config;
        return set_counter_options(site, search->point, search->error);
    }
    return true;
}

static bool offer_named(const struct counter_search *search, const char *kind, uint32_t type, const char *const *names,
                        size_t count)
{
    for (size_t config = 0; config < count; config++) {
        g_autofree char *name = g_strdup_printf("perf.%s.%s", kind, names[config]);
        if (!offer_counter(search, name, type, config))
            return false;
    }
    return true;
}

static bool offer_caches(const struct counter_search *search)
{
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++)
        for (size_t operation = 0; operation < G_N_ELEMENTS(cache_operations); operation++)
            for (size_t result = 0; result < G_N_ELEMENTS(cache_results); result++) {
                g_autofree char *name = g_strdup_printf("perf.hw_cache.%s.%s.%s", caches[cache],
                                                        cache_operations[operation], cache_results[result]);
                if (!offer_counter(search, name, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16))
                    return false;
            }
    return true;
}

static bool offer_counters(const struct counter_search *search)
{
    return offer_named(search, "sw", PERF_TYPE_SOFTWARE, software_events, G_N_ELEMENTS(software_events)) &&
           offer_named(search, "hw", PERF_TYPE_HARDWARE, hardware_events, G_N_ELEMENTS(hardware_events)) &&
           offer_caches(search) && offer_counter(search, "perf.type(N).config(N)", 0, 0);
}

static bool match_counters(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    for (const struct point_part *part = point->parts; part < point->parts + point->count; part++) {
        if (strcmp(part->name, "counter") == 0)
            return fail(error, "perf counters cannot be read with .counter and @perf; sample them with .sample(N)");
        if (strcmp(part->name, "process") == 0 && part->argument != PART_BARE)
            return fail(error, "a perf event follows the target: write .process without a name, and use -c or -x");
    }
    return offer_counters(&(struct counter_search){probes, point, sites, NULL, error});
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    for (int form = -1; (form = point_next_fit(point, forms, form + 1)) >= 0;) {
        struct sampling_site *site = add_site(probes, point, forms[form], sites);
        if (g_str_has_prefix(forms[form], "timer")
                ? !set_profile(site, point_argument(point, 0), error)
                : !set_watchpoint(site, point, g_str_has_suffix(forms[form], ".rw"), error))
            return false;
    }
    return !point_may_start(point, "perf") || match_counters(probes, point, sites, error);
}

static void suggest(struct probes *probes, const struct probe_point *point, GPtrArray *spellings)
{
    offer_counters(&(struct counter_search){.probes = probes, .point = point, .spellings = spellings});
}

static struct program_kind program_kind(const struct site *site G_GNUC_UNUSED)
{
    return (struct program_kind){.type = BPF_PROG_TYPE_PERF_EVENT};
}

/* Lists them first: a thread that starts later inherits the event, and must not get it twice. */
static bool attach_to_threads(struct probes *probes, struct perf_event_attr event, pid_t target, int program)
{
    g_autoptr(GArray) threads = process_threads(target);
    event.inherit = true;
    for (guint i = 0; i < threads->len; i++)
        if (!perf_event_attach(probes, event, g_array_index(threads, pid_t, i), -1, program, 0) && errno != ESRCH)
            return false;
    return true;
}

/* From errno. */
static bool explain_failure(const struct sampling_site *site, GError **error)
{
    const char *point = site->site.texts[SITE_POINT];
    if (errno == EACCES || errno == EPERM)
        return fail(error,
                    "%s needs perf events, which are not allowed here: run as root, or with "
                    "CAP_PERFMON and kernel.perf_event_paranoid at most 2",
                    point);
    if (site->event.type == PERF_TYPE_BREAKPOINT && errno == ENOSPC)
        return fail(error, "cannot set %s: the processor's debug registers are all in use", point);
    if (site->event.type == PERF_TYPE_BREAKPOINT && errno == EINVAL)
        return fail(error, "cannot set %s: this kernel does not allow a watchpoint at that address", point);
    if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV)
        return fail(error,
                    "this machine has no counter for %s (virtual machines often have no hardware counters); "
                    "try timer.profile or perf.sw.cpu_clock",
                    point);
    if (errno == EMFILE)
        return fail(error, "cannot start %s: it takes descriptors for each %s, and there are too few (ulimit -Hn)",
                    point, site->of_target ? "thread" : "CPU");
    return fail_errno(error, "cannot start %s", point);
}

/* The kernel refuses such a frequency. It would throttle such a clock, and tell of that only for a CPU's events. */
static bool check_rate(const struct sampling_site *site, GError **error)
{
    const struct perf_event_attr *event = &site->event;
    uint64_t hertz = event->freq ? event->sample_freq : 0;
    if (site->of_target && perf_event_is_clock(event) && !event->freq)
        hertz = SECOND_NS / event->sample_period;
    int64_t fastest = hertz ? perf_event_fastest_rate() : 0;
    return !fastest || (int64_t)hertz <= fastest ||
           fail(error, "%s is faster than kernel.perf_event_max_sample_rate, which is %" G_GINT64_FORMAT,
                site->site.texts[SITE_POINT], fastest);
}

static bool attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error)
{
    const struct sampling_site *site = sites->pdata[0];
    if (site->of_target && !target)
        return fail(error, "%s needs a target: use -c or -x", site->site.texts[SITE_POINT]);
    if (!check_rate(site, error))
        return false;
    if (site->of_target)
        return attach_to_threads(probes, site->event, target, program) || explain_failure(site, error);
    if (!probes->samplers)
        probes->samplers = samplers_create(error);
    return probes->samplers && (samplers_add(probes->samplers, site->event, program) || explain_failure(site, error));
}

const struct probe_family sampling_family = {
    .name = "perf event",
    .forms = forms,
    .match = match,
    .suggest = suggest,
    .program_kind = program_kind,
    .attach = attach,
};
