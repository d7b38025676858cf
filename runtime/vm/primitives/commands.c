/* system(): shell commands that run beside the script. */
#include "lib/inheritance.h"
#include "runtime/vm/machine.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_COMMANDS = 256, /* at one time */
    GRACE_MS = 2000,
};

static volatile int start_failure; /* an errno value, from a child that could not become the shell */

/* Returns how many are still running. */
static guint reap(GArray *commands)
{
    for (guint i = commands->len; i--;)
        if (waitpid(g_array_index(commands, pid_t, i), NULL, WNOHANG) != 0)
            g_array_remove_index_fast(commands, i);
    return commands->len;
}

static bool wait_until_fewer(struct vm *vm, guint count)
{
    for (int waited = 0; reap(vm->commands) >= count; waited++) {
        if (waited == GRACE_MS || vm->must_stop)
            return false;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

void commands_finish(struct vm *vm)
{
    wait_until_fewer(vm, 1);
}

/* The shell inherits neither our descriptors, nor what we do with signals, nor what we took for tracing. */
static G_NORETURN void become_shell(const char *command)
{
    inheritance_restore();
    closefrom(STDERR_FILENO + 1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execl("/bin/sh", "sh", "-c", command, NULL);
    start_failure = errno;
    _exit(EXIT_FAILURE);
}

/* Returns an errno value. posix_spawn cannot set limits. The child shares our memory, so no handler may run in it. */
static int spawn_shell(const char *command, pid_t *pid)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    start_failure = 0;
    *pid = vfork();
    if (*pid == 0)
        become_shell(command);
    if (*pid < 0)
        start_failure = errno;
    else if (start_failure)
        waitpid(*pid, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return start_failure;
}

USER_PRIMITIVE(system)
{
    vm_flush(vm);
    if (!wait_until_fewer(vm, MOST_COMMANDS))
        return vm_fail(vm, "cannot run the command: %d others are still running", MOST_COMMANDS);
    pid_t pid;
    int code = spawn_shell(arguments[0].string->bytes, &pid);
    if (code)
        return vm_fail(vm, "cannot run the command: %s", g_strerror(code));
    g_array_append_val(vm->commands, pid);
    return NO_VALUE;
}
