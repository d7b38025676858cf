#include "probes/process/trace_events.h"

#include "probes/perf_event.h"
#include "probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROUP "stacktap"

enum {
    SWEEPS = 600,
    SWEEP_INTERVAL_US = 50000,
};

struct trace_events {
    char run[24]; /* starts the name of each of our events */
    unsigned count;
    int sweeper; /* a socket */
};

/*
 * An event that is defined but not yet in use looks abandoned, so this lock is held until the sweeper uses it.
 * Truncating the file would remove everyone's events.
 */
static int lock_definitions(void)
{
    int file = tracefs_open("uprobe_events", O_RDWR | O_APPEND);
    while (file >= 0 && flock(file, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return file;
}

bool trace_events_can_be_defined(void)
{
    int file = tracefs_open("uprobe_events", O_WRONLY | O_APPEND);
    return file >= 0 && close(file) == 0;
}

/* Removes the unused events of any run, since a sweeper can be killed too. Says whether all of ours have gone. */
static bool sweep(const char *run)
{
    int file = lock_definitions();
    FILE *lines = file < 0 ? NULL : fdopen(file, "r");
    if (!lines)
        return true;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char line[PATH_MAX], name[64]; fgets(line, sizeof line, lines);)
        if (sscanf(line, "%*c:" GROUP "/%63s", name) == 1)
            g_hash_table_add(names, g_strdup(name));
    bool is_clean = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        is_clean &= dprintf(file, "-:" GROUP "/%s\n", (char *)name) > 0 || !g_str_has_prefix(name, run);
    (void)fclose(lines);
    return is_clean;
}

/* For the sweeper, which never calls exec: the last flag saves a pass to set breakpoints in it. */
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

/* Answers each id with its own process id, once it uses that event, or with minus errno. */
static void use_events(int requests)
{
    for (uint32_t id; recv(requests, &id, sizeof id, 0) == sizeof id;) {
        struct perf_event_attr use = idle_use(id);
        pid_t answer = syscall(SYS_perf_event_open, &use, 0, -1, -1, 0) < 0 ? -errno : getpid();
        send(requests, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}

static G_NORETURN void run_sweeper(int requests, const char *run)
{
    setsid();
    prctl(PR_SET_NAME, "probe-sweeper");
    dup2(requests, STDIN_FILENO);
    close_range(STDIN_FILENO + 1, UINT_MAX, 0);
    use_events(STDIN_FILENO);
    close_range(0, UINT_MAX, 0);
    /* The run may still be closing its own. */
    for (int i = 0; i < SWEEPS && !sweep(run); i++)
        g_usleep(SWEEP_INTERVAL_US);
    _exit(0);
}

struct trace_events *trace_events_create(void)
{
    int ends[2];
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, GRND_INSECURE) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    struct trace_events *events = g_new0(struct trace_events, 1);
    g_snprintf(events->run, sizeof events->run, "run%016" PRIx64, unique);
    events->sweeper = ends[0];
    pid_t parent = fork();
    if (parent == 0) {
        if (_Fork() == 0) /* an orphan, which nobody here need wait for */
            run_sweeper(ends[1], events->run);
        _exit(0);
    }
    if (parent > 0)
        waitpid(parent, NULL, 0);
    close(ends[1]);
    return events;
}

void trace_events_destroy(struct trace_events *events)
{
    close(events->sweeper);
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

/* Gives the sweeper's process id, or 0 with errno. */
static pid_t have_sweeper_use(const struct trace_events *events, uint32_t id)
{
    pid_t answer = -ECHILD;
    if (send(events->sweeper, &id, sizeof id, MSG_NOSIGNAL) > 0)
        while (recv(events->sweeper, &answer, sizeof answer, 0) < 0 && errno == EINTR)
            continue;
    if (answer < 0)
        errno = -answer;
    return MAX(answer, 0);
}

uint32_t trace_events_define(struct trace_events *events, const struct breakpoints *breakpoints, struct probes *holder)
{
    int file = lock_definitions();
    if (file < 0)
        return 0;
    g_autofree char *name = g_strdup_printf("%s_%u", events->run, events->count++);
    uint32_t id = write_definition(file, name, breakpoints) ? read_id(name) : 0;
    pid_t sweeper = id ? have_sweeper_use(events, id) : 0;
    int reason = errno;
    close(file);
    errno = reason;
    /* A program on any perf event serves the whole trace event. On an inherited one, a child's exit would detach it. */
    return sweeper && perf_event_attach(holder, idle_use(id), sweeper, -1, breakpoints->program, 0) ? id : 0;
}
