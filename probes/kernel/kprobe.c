#include "probes/kernel/kprobe.h"

#include "lib/kallsyms.h"
#include "lib/list.h"
#include "probes/perf_event.h"
#include "probes/tracefs.h"
#include "probes/x86_64.h"

#include <bpf/bpf.h>
#include <errno.h>

bool kprobe_check_support(GError **error)
{
    struct perf_event_attr event = {0};
    return perf_event_choose_probe(&event, "kprobe", false) ||
           fail(error, "this kernel was built without kprobes (CONFIG_KPROBE_EVENTS); try kernel.trace or syscall.*");
}

static bool has_multi(struct probes *probes)
{
    static const char key;
    struct {
        bool is_known, answer;
    } *state = probes_state(probes, &key, sizeof *state);
    if (!state->is_known)
        state->answer = kallsyms_find("register_fprobe_ips") != NULL;
    state->is_known = true;
    return state->answer;
}

void kprobe_site_init(struct probes *probes, struct kprobe_site *site, uint64_t address, bool is_entry, bool is_return,
                      size_t matches)
{
    site->address = address;
    site->is_optional = matches > 0;
    site->is_multi = is_entry && matches > FEW_FUNCTIONS && has_multi(probes);
    site->site.hook = is_return ? HOOK_KRETPROBE : HOOK_KPROBE;
    site->site.group = site->is_multi ? "kprobe_multi" : "kprobe";
    site->site.numbers[0] = (int64_t)address;
    if (is_entry && !site->is_multi) /* whose stack pointer at a return depends on the kernel */
        site->site.frame = is_return ? STACK_POINTER " - 8" : STACK_POINTER;
}

const char *kprobe_mechanism(const struct site *site)
{
    return site->group;
}

struct program_kind kprobe_program_kind(const struct site *site)
{
    bool is_multi = ((const struct kprobe_site *)site)->is_multi;
    return (struct program_kind){.type = BPF_PROG_TYPE_KPROBE, .attach_type = is_multi ? BPF_TRACE_KPROBE_MULTI : 0};
}

/* Whether errno is the kernel's way of saying that this place is off limits. */
static bool is_refusal(void)
{
    return errno == EINVAL || errno == ENOENT || errno == EILSEQ || errno == ERANGE || errno == EBUSY ||
           errno == EOPNOTSUPP;
}

/* A place counts once, however many handlers wanted it. */
static void count_refusal(struct probes *probes, uint64_t address)
{
    g_hash_table_add(probes->refused, GSIZE_TO_POINTER(address));
}

bool kprobe_report_failure(struct probes *probes, const struct kprobe_site *site, GError **error)
{
    if (!is_refusal())
        return fail_errno(error, "cannot attach to %s", site->site.texts[SITE_POINT]);
    if (!site->is_optional)
        return fail(error, "the kernel does not allow a probe at %s", site->site.texts[SITE_POINT]);
    count_refusal(probes, site->address);
    return true;
}

struct attaching {
    struct probes *probes;
    int program;
    bool is_return;
};

static bool attach_each(const struct attaching *attaching, const GPtrArray *sites, GError **error)
{
    struct perf_event_attr event = {0};
    perf_event_choose_probe(&event, "kprobe", attaching->is_return);
    FOR_EACH (const struct kprobe_site *, site, sites) {
        event.kprobe_addr = site->address;
        if (!perf_event_attach(attaching->probes, event, -1, 0, attaching->program, site_index) &&
            !kprobe_report_failure(attaching->probes, site, error))
            return false;
    }
    return true;
}

/* One refused address fails the whole call, so halve until it is alone. */
static bool attach_together(const struct attaching *attaching, const unsigned long *addresses, const __u64 *cookies,
                            uint32_t count)
{
    if (!count)
        return true;
    LIBBPF_OPTS(bpf_link_create_opts, options,
                .kprobe_multi = {.flags = attaching->is_return ? BPF_F_KPROBE_MULTI_RETURN : 0,
                                 .cnt = count,
                                 .addrs = addresses,
                                 .cookies = cookies});
    int link = bpf_link_create(attaching->program, 0, BPF_TRACE_KPROBE_MULTI, &options);
    if (link >= 0) {
        probes_hold(attaching->probes, link);
        return true;
    }
    if (!is_refusal())
        return false;
    if (count == 1) {
        count_refusal(attaching->probes, addresses[0]);
        return true;
    }
    uint32_t half = count / 2;
    return attach_together(attaching, addresses, cookies, half) &&
           attach_together(attaching, addresses + half, cookies + half, count - half);
}

static bool attach_multi(const struct attaching *attaching, const GPtrArray *sites, GError **error)
{
    GHashTable *traceable = tracefs_functions(attaching->probes);
    g_autofree unsigned long *addresses = g_new(unsigned long, sites->len);
    g_autofree __u64 *cookies = g_new(__u64, sites->len);
    uint32_t count = 0;
    size_t symbol_count;
    const struct kernel_symbol *symbols = kallsyms_all(&symbol_count);
    FOR_EACH (const struct kprobe_site *, site, sites) {
        const struct kernel_symbol *symbol = kallsyms_at(symbols, symbol_count, site->address);
        if (traceable && symbol && !g_hash_table_contains(traceable, symbol->name)) {
            count_refusal(attaching->probes, site->address);
            continue;
        }
        addresses[count] = site->address;
        cookies[count++] = site_index;
    }
    return attach_together(attaching, addresses, cookies, count) ||
           fail_errno(error, "cannot attach to %u kernel functions", count);
}

/* A kprobe does not keep its module loaded, as fentry and tracepoints do. */
static void remember_modules(struct probes *probes, const GPtrArray *sites)
{
    FOR_EACH (const struct site *, site, sites) {
        const char *module = site->family->module ? site->family->module(site) : NULL;
        if (module && !g_hash_table_contains(probes->modules, module))
            g_hash_table_insert(probes->modules, (char *)module, GSIZE_TO_POINTER(kernel_module_instance(module)));
    }
}

bool kprobe_attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target G_GNUC_UNUSED,
                   GError **error)
{
    const struct kprobe_site *first = sites->pdata[0];
    struct attaching attaching = {probes, program, first->site.hook == HOOK_KRETPROBE};
    guint before = probes->held->len;
    remember_modules(probes, sites);
    bool is_attached = first->is_multi ? attach_multi(&attaching, sites, error) : attach_each(&attaching, sites, error);
    for (guint i = before; i < probes->held->len; i++)
        g_array_append_val(probes->function_links, g_array_index(probes->held, int, i));
    return is_attached;
}
