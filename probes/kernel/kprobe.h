/* Sites on the kernel's instructions, for any family. Use the last three functions as the family's operations. */
#pragma once

#include "probes/family.h"

enum {
    FEW_FUNCTIONS = 24, /* more than this are attached together, where the kernel can */
};

/* A family embeds this at the start of its own record. */
struct kprobe_site {
    struct site site;
    uint64_t address; /* where it is now, as lib/kallsyms.h has it */
    bool is_optional; /* it came from a wildcard, so it is left out if the kernel refuses it */
    bool is_multi;    /* attached in one call with the others of its handler */
};

/* False, with the reason, if this kernel has no kprobes. */
bool kprobe_check_support(GError **error);

/*
 * Sets the hook, the group and the fields above. `is_entry`: the address is a function's first instruction.
 * `matches`: how many sites the point has, or 0 if it has no wildcard.
 */
void kprobe_site_init(struct probes *probes, struct kprobe_site *site, uint64_t address, bool is_entry, bool is_return,
                      size_t matches);

/* After an attachment failed with errno: true if the run can go on without the site. */
bool kprobe_report_failure(struct probes *probes, const struct kprobe_site *site, GError **error);

const char *kprobe_mechanism(const struct site *site);
struct program_kind kprobe_program_kind(const struct site *site);
bool kprobe_attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error);
