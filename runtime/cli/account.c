#include "runtime/cli/account.h"

#include <grp.h>
#include <stdint.h>
#include <unistd.h>

const struct passwd *account_find(const char *name, GError **error)
{
    uint64_t number;
    const struct passwd *user = getpwnam(name);
    if (!user && g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32, &number, NULL))
        user = getpwuid((uid_t)number);
    if (!user) {
        fail(error, "--user: there is no user '%s'", name);
        return NULL;
    }
    if (geteuid() != 0 && geteuid() != user->pw_uid) {
        fail(error, "--user: only root can act as '%s'", name);
        return NULL;
    }
    return user;
}

bool account_become(const struct passwd *user, GError **error)
{
    if (geteuid() == user->pw_uid)
        return true;
    g_setenv("HOME", user->pw_dir, TRUE);
    g_setenv("USER", user->pw_name, TRUE);
    g_setenv("LOGNAME", user->pw_name, TRUE);
    if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) || setuid(user->pw_uid))
        return fail_errno(error, "cannot become %s", user->pw_name);
    return true;
}
