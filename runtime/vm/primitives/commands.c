/* system(): shell commands that run beside the script. */
#include "runtime/vm/machine.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_COMMANDS = 256, /* at one time */
    GRACE_MS = 2000,
};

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

/* Returns an errno value. The shell inherits neither our descriptors nor what we do with signals. */
static int spawn_shell(const char *command, pid_t *pid)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int code =
        posix_spawn(pid, "/bin/sh", &actions, &attributes, (char *[]){"sh", "-c", (char *)command, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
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
