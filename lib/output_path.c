#include "lib/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40, /* as in the kernel */
};

struct walk {
    unsigned links;
    GError **error;
};

static int take_step(struct walk *walk, int directory, const char *name);

static int give_up(struct walk *walk, int code)
{
    fail(walk->error, "%s", g_strerror(code));
    return -1;
}

static int walk_path(struct walk *walk, int start, const char *path)
{
    int at = take_step(walk, start, *path == '/' ? "/" : ".");
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name && at >= 0; name++) {
        if (!**name)
            continue;
        int next = take_step(walk, at, *name);
        close(at);
        at = next;
    }
    return at;
}

static bool may_lead_to(uid_t maker, int target)
{
    struct stat status;
    return geteuid() != 0 || maker == 0 ||
           (fstat(target, &status) == 0 && (status.st_uid == maker || status.st_mode & S_IWOTH));
}

static int follow_link(struct walk *walk, int directory, const char *name, int link, uid_t maker)
{
    /* The kernel makes those of /proc, and their text may be no path: /dev/stdout can end in "pipe:[12]". */
    struct statfs system;
    if (fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        int target = openat(directory, name, O_PATH | O_CLOEXEC);
        return target < 0 ? give_up(walk, errno) : target;
    }
    if (++walk->links > MOST_LINKS)
        return give_up(walk, ELOOP);
    char text[PATH_MAX + 1] = "";
    if (readlinkat(link, "", text, PATH_MAX) < 0)
        return give_up(walk, errno);
    int target = walk_path(walk, directory, text);
    if (target < 0 || may_lead_to(maker, target))
        return target;
    close(target);
    fail(walk->error, "user %u made a symbolic link on the way, to something that is not theirs; give the real path",
         maker);
    return -1;
}

static int take_step(struct walk *walk, int directory, const char *name)
{
    /* Only O_DIRECTORY sets off an automount. */
    int handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC | O_DIRECTORY);
    if (handle < 0 && errno == ENOTDIR)
        handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return give_up(walk, errno);
    struct stat status;
    bool is_known = fstat(handle, &status) == 0;
    if (is_known && !S_ISLNK(status.st_mode))
        return handle;
    int target = is_known ? follow_link(walk, directory, name, handle, status.st_uid) : give_up(walk, errno);
    close(handle);
    return target;
}

int output_path_directory(const char *path, const char **name, GError **error)
{
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    g_autofree char *directory = g_strndup(path, *name - path);
    if (slash && !**name)
        *name = ".";
    return walk_path(&(struct walk){.error = error}, AT_FDCWD, directory);
}

int output_path_follow(int directory, const char *name, GError **error)
{
    return take_step(&(struct walk){.error = error}, directory, name);
}
