#include "runtime/export/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Renaming would replace a device or a link itself, which is never what the user meant. */
static bool check_replaceable(const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return (errno == ENOENT && *path) || fail_errno(error, "cannot write '%s'", path);
    return S_ISREG(status.st_mode) || fail(error, "cannot write '%s': it is %s", path,
                                           S_ISDIR(status.st_mode)   ? "a directory"
                                           : S_ISLNK(status.st_mode) ? "a symbolic link"
                                                                     : "not a regular file");
}

/* The leading dot keeps it from whoever collects the directory's files. */
static int create_temporary(const char *path, char **name, GError **error)
{
    if (!check_replaceable(path, error))
        return -1;
    g_autofree char *directory = g_path_get_dirname(path);
    *name = g_build_filename(directory, ".stacktap-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(*name, O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0)
        fail_errno(error, "cannot write '%s'", path);
    return descriptor;
}

bool output_file_check(const char *path, GError **error)
{
    g_autofree char *temporary = NULL;
    int descriptor = create_temporary(path, &temporary, error);
    if (descriptor < 0)
        return false;
    close(descriptor);
    unlink(temporary);
    return true;
}

static void copy_permissions(const char *path, int descriptor)
{
    struct stat status;
    if (lstat(path, &status) == 0 && status.st_uid == geteuid())
        fchmod(descriptor, status.st_mode & 0666);
}

bool output_file_write(const char *path, struct file_owner owner, file_writer *writer, const void *content,
                       GError **error)
{
    g_autofree char *temporary = NULL;
    int descriptor = create_temporary(path, &temporary, error);
    if (descriptor < 0)
        return false;
    copy_permissions(path, descriptor);
    if (fchown(descriptor, owner.user, owner.group) != 0)
        notice("cannot change the owner of '%s': %s", path, g_strerror(errno));

    char buffer[1 << 16];
    FILE *out = fdopen(descriptor, "w");
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    bool made = writer(out, content, error);
    bool written = !ferror(out);
    written &= fclose(out) == 0;
    if (made && written && rename(temporary, path) == 0)
        return true;
    if (made)
        fail_errno(error, "cannot write '%s'", path);
    unlink(temporary);
    return false;
}
