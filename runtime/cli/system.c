#include "runtime/cli/system.h"

#include "runtime/cli/compiler.h"
#include "runtime/cli/session.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static const struct {
    int capability;
    const char *name, *allows;
} extras[] = {
    {CAP_SYSLOG, "CAP_SYSLOG", "names for kernel frames"},
    {CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "names in others' containers"},
    {CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH", "names in files you cannot read"},
    {CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE", "names in deleted files"},
};

void system_warn_of_limits(void)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(extras) && geteuid() != 0; i++)
        if (!has_capability(extras[i].capability))
            g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", extras[i].allows);
    if (missing->len)
        notice("without root there may be no %s; see --check-system", missing->str);
}

static void print_row(const char *what, const char *obstacle)
{
    printf("%-4s %s\n", obstacle ? "no" : "yes", what);
    if (obstacle)
        printf("       %s\n", obstacle);
}

static bool try_program(const struct options *options, const struct ir_program *program, struct compiler *compiler,
                        GError **error)
{
    struct target self = NO_TARGET;
    self.pid = getpid();
    struct output nowhere = {.descriptor = -1};
    struct session session;
    session_init(&session, &(struct session_plan){options, program, compiler->probes, &self, &nowhere,
                                                  .invocation = &(struct invocation){0}});
    bool works = session_load(&session, error) && kernel_start(session.kernel, error);
    if (works)
        kernel_stop(session.kernel);
    session_deinit(&session);
    return works;
}

/* NULL if the probe can be attached; else why not. */
static char *find_obstacle(const struct options *given, const char *probe)
{
    struct options options = {.limits = given->limits,
                              .target_only = true,
                              .hide_warnings = true,
                              .show_verifier_log = given->show_verifier_log};
    struct compiler compiler;
    compiler_init(&compiler, &options, &NO_TARGET, NULL);
    g_autofree char *text = g_strconcat("global n probe ", probe, NULL);
    struct source source = {.name = "<input>", .text = text, .length = strlen(text)};
    struct ir_program *program = compile(&source, &compiler.options, &compiler.diagnostics);
    g_autoptr(GError) error = NULL;
    char *obstacle = NULL;
    if (!program) {
        const char *message = strstr(compiler.diagnostics.text->str, "error: ");
        message = message ? message + strlen("error: ") : compiler.diagnostics.text->str;
        obstacle = g_strndup(message, strcspn(message, "\n"));
    } else {
        if (!try_program(&options, program, &compiler, &error))
            obstacle = g_strdup(error->message);
        ir_program_destroy(program);
    }
    compiler_deinit(&compiler);
    return obstacle;
}

static bool check_probe(const struct options *options, const char *what, const char *probe)
{
    g_autofree char *obstacle = find_obstacle(options, probe);
    print_row(what, obstacle);
    return !obstacle;
}

bool system_check(const struct options *options)
{
    struct utsname kernel;
    uname(&kernel);
    printf("Linux %s on %s, as user %u\n\n", kernel.release, kernel.machine, geteuid());
    print_row("begin, end and interval timers, the REPL, and --replay", NULL);
    if (!check_probe(options, "system calls: syscall.*", "syscall.getppid { n++ }")) {
        printf("\nEvery other kind of probe needs that too.\n");
        return false;
    }
    Dl_info libc;
    dladdr(dlsym(RTLD_NEXT, "getppid"), &libc);
    g_autofree char *user_probe = g_strdup_printf("process(\"%s\").function(\"getppid\") { n++ }", libc.dli_fname);
    check_probe(options, "tracepoints: kernel.trace", "kernel.trace(\"sched_process_fork\") { n++ }");
    check_probe(options, "sampling with stacks: timer.profile", "timer.profile { n[ubacktrace(), backtrace()]++ }");
    check_probe(options, "kernel functions: kernel.function", "kernel.function(\"vfs_read\") { n++ }");
    check_probe(options, "user functions and markers: process", user_probe);
    check_probe(options, "hardware counters: perf.hw", "perf.hw.cpu_cycles { n++ }");
    for (size_t i = 0; i < G_N_ELEMENTS(extras); i++) {
        g_autofree char *advice = g_strdup_printf("run as root, or add %s", extras[i].name);
        print_row(extras[i].allows, has_capability(extras[i].capability) ? NULL : advice);
    }
    return true;
}
