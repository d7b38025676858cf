#include "lang/check/constants.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#define NAMED(name) {#name, name},

/* clang-format off */
static const struct {
    const char *name;
    int64_t value;
} constants[] = {
    NAMED(O_RDONLY) NAMED(O_WRONLY) NAMED(O_RDWR) NAMED(O_ACCMODE) NAMED(O_CREAT) NAMED(O_EXCL) NAMED(O_NOCTTY)
    NAMED(O_TRUNC) NAMED(O_APPEND) NAMED(O_NONBLOCK) NAMED(O_DSYNC) NAMED(O_SYNC) NAMED(O_DIRECT) NAMED(O_DIRECTORY)
    NAMED(O_NOFOLLOW) NAMED(O_NOATIME) NAMED(O_CLOEXEC) NAMED(O_PATH) NAMED(O_TMPFILE) NAMED(AT_FDCWD) NAMED(SEEK_SET)
    NAMED(SEEK_CUR) NAMED(SEEK_END) NAMED(S_IFMT) NAMED(S_IFREG) NAMED(S_IFDIR) NAMED(S_IFLNK) NAMED(S_IFCHR)
    NAMED(S_IFBLK) NAMED(S_IFIFO) NAMED(S_IFSOCK) NAMED(S_ISUID) NAMED(S_ISGID) NAMED(PROT_NONE) NAMED(PROT_READ)
    NAMED(PROT_WRITE) NAMED(PROT_EXEC) NAMED(MAP_SHARED) NAMED(MAP_PRIVATE) NAMED(MAP_FIXED) NAMED(MAP_ANONYMOUS)
    NAMED(AF_UNSPEC) NAMED(AF_UNIX) NAMED(AF_LOCAL) NAMED(AF_INET) NAMED(AF_INET6) NAMED(AF_NETLINK) NAMED(AF_PACKET)
    NAMED(PF_UNIX) NAMED(PF_INET) NAMED(PF_INET6) NAMED(SOCK_STREAM) NAMED(SOCK_DGRAM) NAMED(SOCK_RAW) NAMED(SOL_SOCKET)
    NAMED(IPPROTO_IP) NAMED(IPPROTO_ICMP) NAMED(IPPROTO_TCP) NAMED(IPPROTO_UDP) NAMED(IPPROTO_IPV6) NAMED(IPPROTO_SCTP)
    NAMED(TCP_ESTABLISHED) NAMED(TCP_SYN_SENT) NAMED(TCP_SYN_RECV) NAMED(TCP_FIN_WAIT1) NAMED(TCP_FIN_WAIT2)
    NAMED(TCP_TIME_WAIT) NAMED(TCP_CLOSE) NAMED(TCP_CLOSE_WAIT) NAMED(TCP_LAST_ACK) NAMED(TCP_LISTEN) NAMED(TCP_CLOSING)
    NAMED(CLONE_VM) NAMED(CLONE_FS) NAMED(CLONE_FILES) NAMED(CLONE_SIGHAND) NAMED(CLONE_VFORK) NAMED(CLONE_THREAD)
    NAMED(FUTEX_WAIT) NAMED(FUTEX_WAKE) NAMED(FUTEX_WAIT_BITSET) NAMED(FUTEX_WAKE_BITSET) NAMED(FUTEX_PRIVATE_FLAG)
    NAMED(FUTEX_CLOCK_REALTIME) NAMED(CLOCK_REALTIME) NAMED(CLOCK_MONOTONIC) NAMED(PATH_MAX) NAMED(NAME_MAX)
    NAMED(INT_MAX) NAMED(INT_MIN) NAMED(UINT_MAX) NAMED(LONG_MAX) NAMED(LONG_MIN)
    NAMED(EWOULDBLOCK) NAMED(SIGIO)
};
/* clang-format on */

enum {
    LAST_ERRNO = 255,
};

bool find_constant(struct guess *guess, int64_t *value)
{
    const char *name = guess->written;
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        *value = constants[i].value;
        if (strcmp(name, constants[i].name) == 0)
            return true;
        guess_offer(guess, constants[i].name);
    }
    bool is_signal = g_str_has_prefix(name, "SIG");
    for (*value = 1; *value <= LAST_ERRNO; ++*value) {
        const char *known = is_signal ? sigabbrev_np((int)*value) : strerrorname_np((int)*value);
        if (known && strcmp(is_signal ? name + 3 : name, known) == 0)
            return true;
    }
    return false;
}
