/* From IR to loaded programs. Verifying is most of the time that a run takes to start, so handlers load in parallel. */
#include "lang/bpf/emit.h"
#include "lang/diagnostics.h"
#include "lang/ir/query.h"
#include "lib/btf.h"
#include "lib/kernel_memory.h"
#include "lib/thread.h"
#include "runtime/kernel/link.h"
#include "runtime/kernel/state.h"
#include "runtime/stacks/capture.h"

#include <errno.h>

struct job {
    const struct ir_handler *handler;
    struct code *code;
    struct program_kind kind;
    GString *log; /* or NULL */
    int cause;    /* of a refusal */
};

static void destroy_job(void *data)
{
    struct job *job = data;
    code_destroy(job->code);
    g_free(job);
}

static void run_job(struct kernel *kernel, struct job *job)
{
    struct link_maps maps = {kernel->memory_map, kernel->arrays};
    int program = link_and_load(kernel->object, job->code, &maps, &job->kind, job->log);
    job->cause = program < 0 ? errno : 0;
    kernel->programs[job->handler->index] = program;
}

struct loading {
    struct kernel *kernel;
    const GPtrArray *jobs;
    GError **error;
    bool has_follower;
};

static void load_one(size_t index, void *context)
{
    struct loading *loading = context;
    if (index < loading->jobs->len)
        run_job(loading->kernel, loading->jobs->pdata[index]);
    else
        loading->has_follower = load_followers(loading->kernel, loading->error);
}

static const char *explain_refusal(int cause)
{
    switch (cause) {
    case EPERM:
        return "it needs privilege: run as root (sudo), or with CAP_BPF and CAP_PERFMON";
    case EMFILE:
        return "there are too many handlers for the limit on open files (ulimit -n)";
    case E2BIG:
        return "it is too large, or uses too many arrays that the kernel reads; split it into several probes";
    default:
        return kernel_memory_obstacle() ?: "this is a fault in stacktap; please report it, with --verifier-log";
    }
}

static void redo_job(struct kernel *kernel, struct job *job, struct emit_options options)
{
    code_destroy(job->code);
    job->code = emit_handler(kernel->layout, job->handler, options);
    run_job(kernel, job);
}

/* With code that asks less of the kernel. */
static bool try_again(struct kernel *kernel, struct job *job, GError **error)
{
    const struct ir_handler *handler = job->handler;
    if (job->code->sleeps)
        redo_job(kernel, job, (struct emit_options){0});
    g_autoptr(GString) log = job->log = kernel->options.show_verifier_log ? g_string_new(NULL) : NULL;
    if (job->cause)
        redo_job(kernel, job, (struct emit_options){.avoid_registers = true});
    if (!job->cause)
        return true;
    if (log)
        fputs(log->str, stderr);
    return fail_at(error, handler->location, "the kernel refused the handler for %s: %s",
                   ir_site_text(handler, 0, SITE_POINT), explain_refusal(job->cause));
}

static struct emit_options best_options(const struct ir_program *program)
{
    bool needs_cpu = false;
    FOR_EACH (struct ir_global *, global, program->globals)
        needs_cpu |= global_needs_cpu(global);
    const struct btf_types *types = needs_cpu ? btf_kernel(NULL) : NULL;
    if (!types)
        return (struct emit_options){.may_sleep = true};
    return (struct emit_options){.may_sleep = true,
                                 .save_interrupts = btf_find(types, BTF_KIND_FUNC, "bpf_local_irq_save"),
                                 .restore_interrupts = btf_find(types, BTF_KIND_FUNC, "bpf_local_irq_restore")};
}

bool load_handlers(struct kernel *kernel, GError **error)
{
    kernel->layout = layout_for_this_machine(kernel->program, error);
    if (!kernel->layout)
        return false;
    struct emit_options options = best_options(kernel->program);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(destroy_job);
    FOR_EACH (struct ir_handler *, handler, kernel->program->handlers) {
        if (!hook_is_kernel(handler->hook))
            continue;
        struct job job = {handler, emit_handler(kernel->layout, handler, options),
                          .kind = probes_program_kind(kernel->options.probes, handler->sites->pdata[0])};
        g_ptr_array_add(jobs, g_memdup2(&job, sizeof job));
    }
    if (!create_maps(kernel, error) || (kernel->capture && !capture_start(kernel->capture, error)))
        return false;
    struct loading loading = {kernel, jobs, error, false};
    threads_share(jobs->len + 1, g_get_num_processors(), load_one, &loading);
    if (!loading.has_follower)
        return false;
    FOR_EACH (struct job *, job, jobs)
        if (job->cause && !try_again(kernel, job, error))
            return false;
    return true;
}
