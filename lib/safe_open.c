#include "lib/safe_open.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct rights {
    uid_t uid;
    gid_t gid;
    int group_count;
    gid_t *groups;
};

/* These calls, unlike the C library's setgroups, change only the calling thread. */
static void take_rights(const struct rights *rights)
{
    syscall(SYS_setgroups, rights->group_count, rights->groups);
    setfsgid(rights->gid);
    setfsuid(rights->uid);
}

/* The path is first opened with O_PATH, which runs no driver's code and cannot block. */
static int open_regular(int root, const char *path, int flags, GError **error)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags, .resolve = root < 0 ? 0 : RESOLVE_IN_ROOT};
    if (flags & O_NOFOLLOW || (uid_t)setfsuid(-1) != geteuid() || root >= 0)
        how.resolve |= RESOLVE_NO_MAGICLINKS;
    int handle = (int)syscall(SYS_openat2, root < 0 ? AT_FDCWD : root, path, &how, sizeof how), descriptor = -1;
    if (handle < 0) {
        fail_errno(error, "cannot open %s", path);
        return -1;
    }
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
    struct stat status;
    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
        fail(error, "%s is not a regular file", path);
    else if ((descriptor = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        fail_errno(error, "cannot open %s", path);
    close(handle);
    return descriptor;
}

static int open_as_user(const struct file_view *view, const char *path, int flags, GError **error)
{
    if (!view || view->uid == geteuid())
        return open_regular(view ? view->root : -1, path, flags, error);
    int count = MAX(getgroups(0, NULL), 0);
    g_autofree gid_t *groups = g_new(gid_t, count + 1);
    struct rights ours = {geteuid(), getegid(), getgroups(count, groups), groups};
    take_rights(&(struct rights){.uid = view->uid, .gid = view->gid});
    /* setfsuid reports no failure. A user other than root stays themself, and so is shown nothing new. */
    int descriptor = -1;
    if (ours.uid == 0 && setfsuid(-1) == 0)
        fail(error, "cannot open %s as user %u", path, view->uid);
    else
        descriptor = open_regular(view->root, path, flags, error);
    take_rights(&ours);
    return descriptor;
}

int safe_open(const struct file_view *view, const char *path, int flags, GError **error)
{
    int descriptor = view && view->has_own_files ? open_regular(view->root, path, flags, NULL) : -1;
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_uid == view->uid)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    return open_as_user(view, path, flags, error);
}
