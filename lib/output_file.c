#include "lib/output_file.h"

#include "lib/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file while it is written. Where the file system allows, it has no name, so that SIGKILL leaves nothing behind. */
struct draft {
    int directory, descriptor;
    const char *name;    /* that it is to have */
    struct stat earlier; /* the file that has that name now; all 0 if none does */
    char temporary[32];
    bool is_named; /* by `temporary` */
};

static bool fail_with_cause(GError **error)
{
    return fail(error, "%s", g_strerror(errno));
}

static bool name_failure(const char *path, GError **error)
{
    g_prefix_error(error, "cannot write '%s': ", path);
    return false;
}

static char *path_of_descriptor(int descriptor)
{
    return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

static void give_away(int descriptor, const char *path, struct file_owner owner)
{
    if (owner.is_given && fchown(descriptor, owner.user, owner.group) != 0)
        notice("cannot change the owner of '%s': %s", path, g_strerror(errno));
}

/* Renaming would replace a device or a link itself, which is never what the user meant. */
static bool check_replaceable(struct draft *draft, GError **error)
{
    if (fstatat(draft->directory, draft->name, &draft->earlier, AT_SYMLINK_NOFOLLOW) != 0)
        return (errno == ENOENT && *draft->name) || fail_with_cause(error);
    mode_t mode = draft->earlier.st_mode;
    if (S_ISDIR(mode))
        return fail(error, "it is a directory");
    return S_ISREG(mode) || fail(error, "it is %s", S_ISLNK(mode) ? "a symbolic link" : "not a regular file");
}

/* Call draft_deinit even if it fails. */
static bool draft_init(struct draft *draft, const char *path, GError **error)
{
    *draft = (struct draft){.descriptor = -1};
    draft->directory = output_path_directory(path, &draft->name, error);
    if (draft->directory < 0 || !check_replaceable(draft, error))
        return false;
    /* The leading dot keeps it from whoever collects the directory's files. */
    snprintf(draft->temporary, sizeof draft->temporary, ".stacktap-%08x%08x", g_random_int(), g_random_int());
    draft->descriptor = openat(draft->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->descriptor < 0 && errno == EOPNOTSUPP) {
        draft->descriptor = openat(draft->directory, draft->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        draft->is_named = draft->descriptor >= 0;
    }
    return draft->descriptor >= 0 || fail_with_cause(error);
}

static void draft_deinit(struct draft *draft)
{
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    if (draft->is_named)
        unlinkat(draft->directory, draft->temporary, 0);
    if (draft->directory >= 0)
        close(draft->directory);
}

static bool draft_fill(struct draft *draft, file_writer *writer, const void *content, GError **error)
{
    FILE *out = fdopen(fcntl(draft->descriptor, F_DUPFD_CLOEXEC, 0), "w");
    if (!out)
        return fail_with_cause(error);
    char buffer[1 << 16];
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    bool is_made = writer(out, content, error);
    bool is_written = !ferror(out);
    is_written &= fclose(out) == 0;
    return is_made && (is_written || fail_with_cause(error));
}

static bool draft_publish(struct draft *draft, GError **error)
{
    /* Some disks tell only now that they are full, and the earlier file must not go for one that is not whole. */
    if (draft->earlier.st_size && fdatasync(draft->descriptor) != 0)
        return fail_with_cause(error);
    g_autofree char *self = path_of_descriptor(draft->descriptor);
    if (!draft->is_named)
        draft->is_named = linkat(AT_FDCWD, self, draft->directory, draft->temporary, AT_SYMLINK_FOLLOW) == 0;
    if (!draft->is_named || renameat(draft->directory, draft->temporary, draft->directory, draft->name) != 0)
        return fail_with_cause(error);
    draft->is_named = false;
    return true;
}

bool output_file_write(const char *path, struct file_owner owner, file_writer *writer, const void *content,
                       GError **error)
{
    struct draft draft;
    bool is_open = draft_init(&draft, path, error);
    if (is_open) {
        /* A private file stays private. A stranger's file says nothing of who may read ours. */
        uid_t earlier_user = draft.earlier.st_uid;
        if (draft.earlier.st_mode && (earlier_user == geteuid() || (owner.is_given && earlier_user == owner.user)))
            fchmod(draft.descriptor, draft.earlier.st_mode & 0666);
        give_away(draft.descriptor, path, owner);
    }
    bool is_written = is_open && draft_fill(&draft, writer, content, error) && draft_publish(&draft, error);
    draft_deinit(&draft);
    return is_written || name_failure(path, error);
}

bool output_file_check(const char *path, GError **error)
{
    struct draft draft;
    bool is_possible = draft_init(&draft, path, error);
    draft_deinit(&draft);
    return is_possible || name_failure(path, error);
}

/* Whether we may write for `owner` into a file that is there already. */
static bool check_existing(int handle, struct file_owner owner, GError **error)
{
    struct stat status;
    if (fstat(handle, &status) != 0)
        return fail_with_cause(error);
    return !owner.is_given || !S_ISREG(status.st_mode) || status.st_uid == owner.user || status.st_mode & S_IWOTH ||
           fail(error, "it belongs to another user than that of --user; remove it first");
}

static int open_existing(int directory, const char *name, struct file_owner owner, GError **error)
{
    /* O_CREAT lets the kernel refuse a file that a stranger put in /tmp to read our output. */
    int descriptor = openat(directory, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == ELOOP) {
        int handle = output_path_follow(directory, name, error);
        if (handle < 0)
            return -1;
        g_autofree char *target = path_of_descriptor(handle);
        descriptor = open(target, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        close(handle);
    }
    if (descriptor < 0) {
        fail_with_cause(error);
    } else if (!check_existing(descriptor, owner, error)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

int output_file_open(const char *path, struct file_owner owner, GError **error)
{
    const char *name;
    int directory = output_path_directory(path, &name, error);
    if (directory < 0)
        return -1;
    int descriptor = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        give_away(descriptor, path, owner);
    else if (errno == EEXIST)
        descriptor = open_existing(directory, name, owner, error);
    else
        fail_with_cause(error);
    close(directory);
    return descriptor;
}
