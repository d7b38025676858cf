#include "probes/process/trace_events.h"

#include "lib/procfs.h"
#include "lib/thread.h"
#include "probes/perf_event.h"
#include "probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROUP "stacktap"

enum {
    SWEEPS = 600,
    SWEEP_INTERVAL_US = 50000,
    SWEEPER_REQUESTS = STDIN_FILENO,
    SWEEPER_DEFINITIONS = STDOUT_FILENO,
};

struct trace_events {
    int64_t run;
    unsigned count;
    int definitions; /* holds the run's lock */
    int requests;    /* a socket to the sweeper */
    pid_t sweeper;
};

/* Truncating the file would remove everyone's events. */
static int open_definitions(void)
{
    return tracefs_open("uprobe_events", O_RDWR | O_APPEND);
}

bool trace_events_can_be_defined(void)
{
    int file = open_definitions();
    return file >= 0 && close(file) == 0;
}

static struct flock lock_of(int64_t run)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = run, .l_len = 1};
}

/* The lock that `definitions` itself holds does not count. */
static bool is_in_other_hands(int definitions, const char *name)
{
    struct flock lock = lock_of(g_ascii_strtoll(name + strlen("run"), NULL, 16));
    return fcntl(definitions, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static GHashTable *list_names(void)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int file = open_definitions();
    FILE *lines = file < 0 ? NULL : fdopen(file, "r");
    if (!lines)
        return names;
    for (char line[PATH_MAX], name[64]; fgets(line, sizeof line, lines);)
        if (sscanf(line, "%*c:" GROUP "/%63s", name) == 1 && g_str_has_prefix(name, "run"))
            g_hash_table_add(names, g_strdup(name));
    (void)fclose(lines);
    return names;
}

/* Removes the events of our run, and of those that have gone. False if one is still in use. */
static bool sweep(int definitions)
{
    g_autoptr(GHashTable) names = list_names();
    bool is_clean = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (!is_in_other_hands(definitions, name))
            is_clean &= dprintf(definitions, "-:" GROUP "/%s\n", (char *)name) > 0 || errno != EBUSY;
    return is_clean;
}

/* For the sweeper, which calls exec no more: the last flag saves a pass to set breakpoints in it. */
static struct perf_event_attr idle_use(uint32_t id)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_TRACEPOINT,
        .config = id,
        .disabled = true,
        .enable_on_exec = true,
    };
}

void probes_run_sweeper(void)
{
    prctl(PR_SET_NAME, PROBES_SWEEPER);
    for (uint32_t id; recv(SWEEPER_REQUESTS, &id, sizeof id, 0) == sizeof id;) {
        struct perf_event_attr use = idle_use(id);
        syscall(SYS_perf_event_open, &use, 0, -1, -1, 0);
    }
    closefrom(SWEEPER_DEFINITIONS + 1);
    /* A run that was killed may still be closing its own. */
    for (int i = 0; i < SWEEPS && !sweep(SWEEPER_DEFINITIONS); i++)
        g_usleep(SWEEP_INTERVAL_US);
}

/* It is this program anew, since a fork would keep our BPF maps alive. Signals to our group or terminal miss it. */
static int spawn_sweeper(struct trace_events *events, int requests)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, requests, SWEEPER_REQUESTS);
    posix_spawn_file_actions_adddup2(&files, events->definitions, SWEEPER_DEFINITIONS);
    posix_spawn_file_actions_addclosefrom_np(&files, SWEEPER_DEFINITIONS + 1);
    posix_spawn_file_actions_addchdir_np(&files, "/");
    sigset_t every_signal;
    sigfillset(&every_signal);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &every_signal);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure =
        posix_spawn(&events->sweeper, "/proc/self/exe", &files, &attributes, (char *[]){PROBES_SWEEPER, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

struct trace_events *trace_events_create(void)
{
    struct trace_events events = {.run = (int64_t)g_random_int() << 30 ^ g_random_int()};
    struct flock lock = lock_of(events.run);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    events.requests = ends[0];
    events.definitions = open_definitions();
    bool is_locked = events.definitions >= 0 && fcntl(events.definitions, F_OFD_SETLK, &lock) == 0;
    int failure = is_locked ? spawn_sweeper(&events, ends[1]) : errno;
    close(ends[1]);
    if (!failure)
        return g_memdup2(&events, sizeof events);
    close(events.requests);
    if (events.definitions >= 0)
        close(events.definitions);
    errno = failure;
    return NULL;
}

static void *await_sweeper(void *sweeper)
{
    while (waitpid(GPOINTER_TO_INT(sweeper), NULL, 0) < 0 && errno == EINTR)
        continue;
    return NULL;
}

void trace_events_destroy(struct trace_events *events)
{
    bool was_killed = waitpid(events->sweeper, NULL, WNOHANG) != 0;
    close(events->requests);
    if (was_killed) {
        sweep(events->definitions);
    } else if (process_is_in_pid_namespace()) { /* which may end with us, and take the sweeper along */
        await_sweeper(GINT_TO_POINTER(events->sweeper));
    } else {
        GThread *waiter = thread_start(await_sweeper, GINT_TO_POINTER(events->sweeper), NULL);
        g_clear_pointer(&waiter, g_thread_unref);
    }
    close(events->definitions);
    g_free(events);
}

static bool write_definition(int file, const char *name, const struct breakpoints *breakpoints)
{
    for (size_t i = 0; i < breakpoints->count; i++)
        if (dprintf(file, "%c:" GROUP "/%s %s:%" PRIu64 "(%" PRIu64 ") key=\\%" PRIu64 "\n",
                    breakpoints->uses_trampoline ? 'r' : 'p', name, breakpoints->path, breakpoints->offsets[i],
                    breakpoints->semaphores[i], breakpoints->cookies[i]) < 0)
            return false;
    return true;
}

static uint32_t read_id(const char *name)
{
    g_autofree char *path = g_strdup_printf("events/" GROUP "/%s/id", name);
    int file = tracefs_open(path, O_RDONLY);
    if (file < 0)
        return 0;
    char text[16] = "";
    bool is_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    return is_read ? (uint32_t)strtoul(text, NULL, 10) : 0;
}

uint32_t trace_events_define(struct trace_events *events, const struct breakpoints *breakpoints, struct probes *holder)
{
    g_autofree char *name = g_strdup_printf("run%016" PRIx64 "_%u", events->run, events->count++);
    uint32_t id = write_definition(events->definitions, name, breakpoints) ? read_id(name) : 0;
    /* A program on any perf event serves the whole trace event. On an inherited one, a child's exit would detach it. */
    if (!id || !perf_event_attach(holder, idle_use(id), events->sweeper, -1, breakpoints->program, 0))
        return 0;
    send(events->requests, &id, sizeof id, MSG_NOSIGNAL);
    return id;
}
