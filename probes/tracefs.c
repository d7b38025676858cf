#include "probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

/* Where tracefs is not mounted, this makes a mount that is attached nowhere, and goes with its last descriptor. */
int tracefs_open(const char *name, int flags)
{
    g_autofree char *path = g_build_filename("/sys/kernel/tracing", name, NULL);
    int file = open(path, flags | O_CLOEXEC);
    int context = file < 0 && errno == ENOENT ? fsopen("tracefs", FSOPEN_CLOEXEC) : -1;
    if (context < 0)
        return file;
    int root = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0 ? fsmount(context, FSMOUNT_CLOEXEC, 0) : -1;
    close(context);
    if (root < 0)
        return -1;
    file = openat(root, name, flags | O_CLOEXEC);
    close(root);
    return file;
}

/* Reads lines of "KEY", "KEY COMMENT" or "VALUE:KEY", once. */
static GHashTable *read_list(struct probes *probes, const char *name)
{
    GHashTable **table = probes_state(probes, name, sizeof(GHashTable *));
    int descriptor = *table ? -1 : tracefs_open(name, O_RDONLY);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!file)
        return *table;
    *table = arena_own(probes->arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
    for (char line[1024]; fgets(line, sizeof line, file);) {
        char *text = arena_strndup(probes->arena, line, strcspn(line, " \n"));
        char *colon = strchr(text, ':');
        if (colon)
            *colon = '\0';
        g_hash_table_insert(*table, colon ? colon + 1 : text, text);
    }
    (void)fclose(file);
    return *table;
}

GHashTable *tracefs_systems(struct probes *probes)
{
    return read_list(probes, "available_events");
}

GHashTable *tracefs_functions(struct probes *probes)
{
    return read_list(probes, "available_filter_functions");
}
