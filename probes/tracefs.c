#include "probes/tracefs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#define EVENT_LIST "available_events"

/* Where tracefs is not mounted, this makes a mount that is attached nowhere, and goes with its last descriptor. */
static int open_event_list(void)
{
    int list = open("/sys/kernel/tracing/" EVENT_LIST, O_RDONLY | O_CLOEXEC);
    int context = list < 0 ? fsopen("tracefs", FSOPEN_CLOEXEC) : -1;
    if (context < 0)
        return list;
    int root = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                   ? fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)
                   : -1;
    close(context);
    if (root < 0)
        return -1;
    list = openat(root, EVENT_LIST, O_RDONLY | O_CLOEXEC);
    close(root);
    return list;
}

GHashTable *tracefs_systems(struct probes *probes)
{
    static const char key;
    GHashTable **systems = probes_state(probes, &key, sizeof(GHashTable *));
    int descriptor = *systems ? -1 : open_event_list();
    FILE *list = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!list)
        return *systems;
    *systems = arena_own(probes->arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
    for (char line[256]; fgets(line, sizeof line, list);) {
        char *system = arena_strdup(probes->arena, g_strchomp(line));
        char *colon = strchr(system, ':');
        if (colon) {
            *colon = '\0';
            g_hash_table_insert(*systems, colon + 1, system);
        }
    }
    (void)fclose(list);
    return *systems;
}
