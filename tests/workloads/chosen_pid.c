/* chosen_pid: a child with pid 500 calls getsid. For a pid namespace in which that is free. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    pid_t pid = 500;
    struct clone_args arguments = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    if (syscall(SYS_clone3, &arguments, sizeof arguments) == 0)
        return getsid(0) < 0;
    return wait(NULL) != pid;
}
