/* odd_calls KIND [PROGRAM]: system calls that do not just enter and return. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    X32_BIT = 1 << 30,
    NO_SUCH_CALL = 1000,
};

/* 3 calls through the 32-bit interface, where writev's number means getpid, and 2 through x32's. */
static void call_other_interfaces(void)
{
    for (int i = 0; i < 3; i++) {
        long call = SYS_writev;
        __asm__ volatile("int $0x80" : "+a"(call) : : "memory", "r8", "r9", "r10", "r11");
    }
    for (int i = 0; i < 2; i++)
        syscall(X32_BIT | SYS_getsid, 0);
    syscall(SYS_writev, -1, NULL, 0);
}

static void call_refused(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getsid, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    syscall(SYS_getsid, -7);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter});
    syscall(SYS_getsid, -8);
    syscall(NO_SUCH_CALL);
}

static int ends[2];

/* Lets the read end, once a signal has interrupted it: the kernel then steps back to the instruction that made it. */
static void feed_if_restarting(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_RAX] == SYS_read && registers[REG_RCX] == registers[REG_RIP] + 2) {
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
        signal(SIGALRM, SIG_IGN);
        (void)!write(ends[1], "x", 1);
    }
}

static void call_restarted(void)
{
    char bytes[77];
    (void)!pipe(ends);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = feed_if_restarting, .sa_flags = SA_RESTART | SA_SIGINFO},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    (void)!read(ends[0], bytes, sizeof bytes);
}

static void *run_program(void *program)
{
    execv(program, (char *[]){program, NULL});
    return NULL;
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (strcmp(kind, "interfaces") == 0)
        call_other_interfaces();
    else if (strcmp(kind, "refused") == 0)
        call_refused();
    else if (strcmp(kind, "restarted") == 0)
        call_restarted();
    else if (strcmp(kind, "exec") == 0 && pthread_create(&thread, NULL, run_program, argv[2]) == 0)
        pthread_join(thread, NULL);
    else if (strcmp(kind, "execveat") == 0)
        execveat(AT_FDCWD, argv[2], argv + 2, environ, 0);
    return 0;
}
