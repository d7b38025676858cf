/* --user: whom a command runs as, and who owns the files that a run writes. */
#pragma once

#include "lib/error.h"

#include <pwd.h>

/* By name or number. The record is valid until the next look-up. */
const struct passwd *account_find(const char *name, GError **error);
/* For good, with the user's groups, HOME, USER and LOGNAME. */
bool account_become(const struct passwd *user, GError **error);
