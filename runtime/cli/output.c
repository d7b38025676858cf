#include "runtime/cli/output.h"

#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

static char *expand_time(const char *path)
{
    if (!strchr(path, '%'))
        return g_strdup(path);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    char *expanded = g_date_time_format(now, path);
    return expanded ? expanded : g_strdup(path);
}

FILE *output_open(const struct options *options, GError **error)
{
    if (!options->output_path)
        return stdout;
    g_autofree char *path = expand_time(options->output_path);
    /* Opened with the user's own rights, so that a link of theirs leads nowhere that they could not go. */
    setfsgid(options->user ? options->export.group : getegid());
    setfsuid(options->user ? options->export.owner : geteuid());
    FILE *output = fopen(path, "we");
    if (!output)
        fail_errno(error, "cannot write to %s", path);
    setfsuid(geteuid());
    setfsgid(getegid());
    return output;
}

bool output_close(FILE *output, GError **error)
{
    bool is_written = fflush(output) == 0 && !ferror(output);
    if (output != stdout && fclose(output))
        is_written = false;
    return is_written || fail_errno(error, "cannot write the output");
}
