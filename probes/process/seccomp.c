#include "probes/process/seccomp.h"

#include "lib/btf.h"
#include "lib/procfs.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    URETPROBE_CALL = 335,
    FILTERED = EXDEV, /* which the call itself never gives */
};

static void leave_unfiltered(int number G_GNUC_UNUSED)
{
    _exit(0);
}

/* In a child. Made from anywhere but the trampoline, the call fails or raises SIGILL. */
static G_NORETURN void try_filtered_call(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, URETPROBE_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | FILTERED),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    signal(SIGILL, leave_unfiltered);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    _exit(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){G_N_ELEMENTS(steps), steps}) == 0 &&
          syscall(URETPROBE_CALL) < 0 && errno == FILTERED);
}

static void *find_whether_filtered(void *unused G_GNUC_UNUSED)
{
    const struct btf_types *kernel = btf_kernel(NULL);
    if (!kernel || !btf_find(kernel, BTF_KIND_FUNC, "arch_uprobe_trampoline")) /* it came with the call */
        return NULL;
    pid_t child = _Fork();
    if (child == 0)
        try_filtered_call();
    int status = 1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return GINT_TO_POINTER(status != 0);
}

bool seccomp_may_stop_trampolines(const struct subject *subject)
{
    static GOnce once = G_ONCE_INIT;
    if (!g_once(&once, find_whether_filtered, NULL))
        return false;
    const struct probes_options *options = &subject->probes->options;
    pid_t process = subject->pid ?: options->target ?: getpid(); /* a command inherits our filter */
    uint64_t mode = 0;
    return !(subject->pid || options->has_target) || (process_status(process, "Seccomp:", &mode) && mode);
}
