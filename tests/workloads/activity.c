/*
 * activity DIRECTORY: does a known number of each kind of thing that the kernel probes see. Its sockets talk only to
 * each other, in a network namespace of its own.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    PAGES = 64,
    FILE_DESCRIPTOR = 40,
    TCP_PORT = 4242,
    UDP_PORT = 4343,
};

#define MAPPING ((char *)0x10000000)
#define MUST(call) must((long)(call), #call)

static char block[1000] = "hi\n\0\"there";

static long must(long result, const char *what)
{
    if (result < 0) {
        perror(what);
        exit(1);
    }
    return result;
}

/* 10 writes and 10 reads of 1,000 bytes, one vector each way, and 3 opens that fail. */
static void use_files(void)
{
    char name[] = "data", missing[] = "missing"; /* on the stack, so that they are resident */
    int opened = (int)MUST(syscall(SYS_open, name, O_RDWR | O_CREAT | O_TRUNC, 0640));
    int file = (int)MUST(dup2(opened, FILE_DESCRIPTOR));
    close(opened);
    block[sizeof block - 1] = 1;
    for (int i = 0; i < 10; i++)
        MUST(write(file, block, sizeof block));
    MUST(lseek(file, 0, SEEK_SET));
    for (int i = 0; i < 10; i++)
        MUST(read(file, block, sizeof block));
    struct iovec pieces[] = {{block, 30}, {block, 40}};
    MUST(writev(file, pieces, 2));
    MUST(lseek(file, 0, SEEK_SET));
    MUST(readv(file, pieces, 2));
    MUST(fchmod(file, 0600));
    close(file);
    for (int i = 0; i < 3; i++)
        syscall(SYS_open, missing, O_RDONLY | O_CLOEXEC);
}

/* 64 write faults. */
static void use_memory(void)
{
    MUST(mmap(MAPPING, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    for (size_t page = 0; page < PAGES; page++)
        ((volatile char *)MAPPING)[page * PAGE] = 1;
    MUST(munmap(MAPPING, (size_t)PAGES * PAGE));
    syscall(SYS_brk, syscall(SYS_brk, 0) + 12345);
}

static void ignore(int number)
{
    (void)number;
}

/* 7 signals, all handled. */
static void use_signals(void)
{
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL));
    for (int i = 0; i < 7; i++)
        MUST(kill(getpid(), SIGUSR1));
    MUST(syscall(SYS_tkill, getpid(), 0));
    MUST(syscall(SYS_tgkill, getpid(), getpid(), 0));
    MUST(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &(long){0x800}, NULL, sizeof(long)));
}

/* 5 children: one runs a program, one exits with 0, one is killed, and two exit with 3. */
static void use_processes(void)
{
    for (int i = 0; i < 5; i++) {
        pid_t child = (pid_t)MUST(fork());
        char program[] = "/proc/self/exe", name[] = "again";
        if (child == 0 && i == 0)
            execve(program, (char *[]){name, NULL}, (char *[]){NULL});
        if (child == 0 && i == 2)
            pause();
        if (child == 0)
            _exit(i == 1 ? 0 : 3);
        if (i == 2)
            kill(child, SIGKILL);
        MUST(waitpid(child, NULL, 0));
    }
}

/* 5 sleeps of 2 ms, and 2 futex waits that time out. */
static void wait_a_little(void)
{
    struct timespec pause = {0, 2000000};
    for (int i = 0; i < 5; i++)
        syscall(SYS_nanosleep, &pause, NULL);
    static int word;
    for (int i = 0; i < 2; i++)
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &pause, NULL, 0);
}

static struct sockaddr *loopback(int port)
{
    static struct sockaddr_in address;
    address = (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    return (struct sockaddr *)&address;
}

static int bound_socket(int type, int port)
{
    int result = (int)MUST(socket(AF_INET, type, 0));
    MUST(bind(result, loopback(port), sizeof(struct sockaddr_in)));
    return result;
}

static int connected_socket(int type, int port)
{
    int result = bound_socket(type, port + 1);
    MUST(connect(result, loopback(port), sizeof(struct sockaddr_in)));
    return result;
}

static void exchange(int from, int to, int times, size_t bytes)
{
    for (int i = 0; i < times; i++) {
        MUST(send(from, block, bytes, 0));
        MUST(recv(to, block, bytes, MSG_WAITALL));
    }
    MUST(connect(from, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)));
    close(from);
    close(to);
}

/* 4 datagrams of 100 bytes, and 3 TCP messages of 200. */
static void use_network(void)
{
    MUST(unshare(CLONE_NEWNET));
    int server = bound_socket(SOCK_DGRAM, UDP_PORT);
    MUST(ioctl(server, SIOCSIFMTU, &(struct ifreq){.ifr_name = "lo", .ifr_mtu = 9000}));
    MUST(ioctl(server, SIOCSIFHWADDR, &(struct ifreq){.ifr_name = "lo", .ifr_hwaddr = {772, {2, 0, 0, 0, 0, 7}}}));
    MUST(ioctl(server, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_PROMISC}));
    exchange(connected_socket(SOCK_DGRAM, UDP_PORT), server, 4, 100);

    int listener = bound_socket(SOCK_STREAM, TCP_PORT);
    MUST(listen(listener, 1));
    int client = connected_socket(SOCK_STREAM, TCP_PORT);
    MUST(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    exchange(client, (int)MUST(accept(listener, NULL, NULL)), 3, 200);
    MUST(ioctl(listener, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo"}));
    close(listener);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 0;
    MUST(chdir(argv[1]));
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){77, 77}));
    MUST(setpriority(PRIO_PROCESS, 0, 5));
    MUST(setresgid(31, 32, 0));
    for (int i = 0; i < 100; i++)
        syscall(SYS_getppid);
    use_files();
    use_memory();
    use_signals();
    use_processes();
    wait_a_little();
    use_network();
    MUST(setresuid(21, 22, 0));
    /* A last call with known arguments, at which a test can look at the process. */
    char text[] = "one \"two\"\n";
    long numbers[] = {-2, 0x1122334455667788};
    syscall(SYS_sysfs, -1, text, numbers, 0x100000004L, 5L, -6L);
    return 0;
}
