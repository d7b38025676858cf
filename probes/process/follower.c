#include "probes/process/follower.h"

#include "lib/clock.h"
#include "lib/list.h"
#include "lib/process_tree.h"
#include "probes/process/heritage.h"
#include "probes/process/task_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
    CLOSING_THREADS = 16,
    DELIVERY_PASSES = 2,
    SETTLING_NS = 1000000000,
};

/* One handler's breakpoints. */
struct set {
    struct breakpoints *breakpoints; /* unless inherited, with its own descriptor of the program */
    bool is_deferred;                /* while it is being given to many */
    uint32_t event;                  /* if inherited */
};

/* Times are those of task records. */
struct member {
    struct probes *holder;    /* of what is its alone, or NULL */
    uint64_t bequeaths_since; /* tasks that it started before then inherited too little */
    uint64_t anchored_since;
};

struct follower {
    struct probes *probes;
    pid_t target;
    const char *file;
    bool inherits, needs_anchors;
    struct task_watch *watch;
    GThreadPool *closers;

    GMutex lock; /* for the rest */
    GPtrArray *sets;
    GHashTable *members;    /* by process id */
    struct probes *estate;  /* holds what is inherited, which must outlast the task that it was given to */
    uint64_t exposed_until; /* an exit before then may have taken another process's breakpoints along */
    unsigned late, unreached;
    int obstacle; /* the errno of the last that was not reached */
    /* Threads that may have been inside fork when they were given an event, too late for that child to inherit it. */
    GHashTable *unsure;
    uint64_t settled_at; /* from then on none is added, or each first child would need events of its own for ever */
};

static struct follower *follower_of(struct probes *probes)
{
    static const char key;
    return probes_state(probes, &key, sizeof(struct follower));
}

static struct member *find_member(const struct follower *follower, pid_t process)
{
    return g_hash_table_lookup(follower->members, GINT_TO_POINTER(process));
}

static void close_holder(void *holder, void *unused G_GNUC_UNUSED)
{
    probes_destroy(holder);
}

static void remove_member(struct follower *follower, pid_t process)
{
    const struct member *member = find_member(follower, process);
    if (member && member->holder)
        g_thread_pool_push(follower->closers, member->holder, NULL);
    g_hash_table_remove(follower->members, GINT_TO_POINTER(process));
}

static struct probes *holder_of(const struct follower *follower, struct member *member)
{
    if (!member->holder)
        member->holder = probes_create(&follower->probes->options);
    return member->holder;
}

static void anchor(const struct follower *follower, const struct set *set, pid_t process, struct member *member)
{
    if (follower->needs_anchors) {
        heritage_anchor(set->event, process, holder_of(follower, member));
        member->anchored_since = monotonic_ns();
    }
}

/* A task that has ended is no failure. */
static bool give(const struct follower *follower, const struct set *set, pid_t thread)
{
    if (monotonic_ns() < follower->settled_at)
        g_hash_table_add(follower->unsure, GINT_TO_POINTER(thread));
    return heritage_give(set->event, thread, set->is_deferred, follower->estate) || errno == ESRCH;
}

static bool set_in_member(const struct follower *follower, const struct set *set, pid_t process, struct member *member)
{
    if (!follower->inherits)
        return breakpoints_set(set->breakpoints, process, holder_of(follower, member)) || errno == ESRCH;
    g_autoptr(GArray) threads = process_threads(process);
    if (!threads->len && kill(process, 0) == 0)
        return false;
    for (guint i = 0; i < threads->len; i++)
        if (!give(follower, set, g_array_index(threads, pid_t, i)))
            return false;
    member->bequeaths_since = monotonic_ns();
    anchor(follower, set, process, member);
    return true;
}

static void note_unreached(struct follower *follower)
{
    follower->unreached++;
    follower->obstacle = errno;
}

static void add_member(struct follower *follower, pid_t process, bool has_inherited)
{
    struct member *member = g_new0(struct member, 1);
    g_hash_table_insert(follower->members, GINT_TO_POINTER(process), member);
    FOR_EACH (const struct set *, set, follower->sets) {
        if (has_inherited) {
            anchor(follower, set, process, member);
        } else if (!set_in_member(follower, set, process, member)) {
            note_unreached(follower);
            break;
        }
    }
    follower->late += !follower->inherits && follower->sets->len;
}

/* At the start, and when news of some processes has been lost. */
static void add_tree(struct follower *follower)
{
    g_autoptr(GArray) tree = process_tree(follower->target);
    for (guint i = 0; i < tree->len; i++) {
        pid_t process = g_array_index(tree, pid_t, i);
        if (process != getpid() && !find_member(follower, process))
            add_member(follower, process, follower->inherits);
    }
}

static void note_start(struct follower *follower, const struct task_record *record)
{
    const struct member *parent = find_member(follower, record->parent);
    bool has_inherited = parent && follower->inherits && record->time > parent->bequeaths_since &&
                         !g_hash_table_remove(follower->unsure, GINT_TO_POINTER(record->parent_thread));
    if (record->process != record->thread) {
        if (parent && follower->inherits && !has_inherited)
            FOR_EACH (const struct set *, set, follower->sets)
                if (!give(follower, set, record->thread))
                    note_unreached(follower);
    } else if (!parent) {
        remove_member(follower, record->process); /* in case its id was reused, and that news lost */
    } else if (!find_member(follower, record->process)) {
        add_member(follower, record->process, has_inherited);
        if (follower->needs_anchors &&
            (record->parent_thread != record->parent || record->time < parent->anchored_since))
            follower->exposed_until = monotonic_ns();
    }
}

static void note_end(struct follower *follower, const struct task_record *record)
{
    const struct member *member = find_member(follower, record->process);
    if (!member)
        return;
    bool exposes_own_process = record->process != record->thread && record->time < member->anchored_since;
    if (exposes_own_process || record->time < follower->exposed_until) {
        follower->exposed_until = 0;
        follower->late++;
    }
    if (record->process != record->thread)
        return;
    /* A task's perf events, though not its links, also end when it runs a program that raises its rights. */
    bool goes_on = process_is_running(record->process);
    if (goes_on && !follower->inherits && breakpoints_share_a_link())
        return;
    remove_member(follower, record->process);
    if (goes_on) {
        add_member(follower, record->process, false);
        follower->late += follower->inherits;
    }
}

static void note_task(void *context, const struct task_record *record)
{
    struct follower *follower = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    if (record->header.type == PERF_RECORD_FORK)
        note_start(follower, record);
    else if (record->header.type == PERF_RECORD_EXIT)
        note_end(follower, record);
    else if (record->header.type == PERF_RECORD_LOST)
        add_tree(follower);
}

static void stop(struct probes *probes)
{
    struct follower *follower = follower_of(probes);
    if (follower->watch)
        task_watch_destroy(follower->watch);
    g_autoptr(GList) processes = g_hash_table_get_keys(follower->members);
    for (const GList *each = processes; each; each = each->next)
        remove_member(follower, GPOINTER_TO_INT(each->data));
    g_thread_pool_free(follower->closers, FALSE, TRUE);
    probes_destroy(follower->estate);
    heritage_end(probes);
    if (follower->late)
        notice("%u child process%s may have run for a moment before the probes in %s reached %s; without -c or -x "
               "they are set in every process, and miss nothing",
               follower->late, follower->late == 1 ? "" : "es", follower->file, follower->late == 1 ? "it" : "them");
    if (follower->unreached)
        notice("the probes in %s could not be set in %u of the target's new tasks: %s", follower->file,
               follower->unreached, g_strerror(follower->obstacle));

    FOR_EACH (const struct set *, set, follower->sets)
        if (!follower->inherits)
            close(set->breakpoints->program);
    g_ptr_array_unref(follower->sets);
    g_hash_table_unref(follower->members);
    g_hash_table_unref(follower->unsure);
    g_mutex_clear(&follower->lock);
    *follower = (struct follower){0};
}

static bool start(struct follower *follower)
{
    g_mutex_init(&follower->lock);
    follower->inherits = heritage_is_possible(follower->probes);
    follower->needs_anchors = follower->inherits && heritage_can_be_swapped();
    follower->sets = g_ptr_array_new_with_free_func(g_free);
    follower->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    follower->unsure = g_hash_table_new(NULL, NULL);
    follower->estate = probes_create(&follower->probes->options);
    follower->closers = g_thread_pool_new(close_holder, NULL, CLOSING_THREADS, FALSE, NULL);
    follower->probes->before_detach = stop;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    if (!(follower->watch = task_watch_create(note_task, follower)))
        return false;
    add_member(follower, follower->target, false);
    if (follower->probes->options.target) /* a command of ours has no children yet */
        add_tree(follower);
    return true;
}

static bool add_set(struct follower *follower, struct breakpoints *breakpoints)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    struct set set = {.breakpoints = breakpoints};
    if (follower->inherits ? !(set.event = heritage_create(follower->probes, breakpoints, follower->estate))
                           : (breakpoints->program = fcntl(breakpoints->program, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    g_ptr_array_add(follower->sets, g_memdup2(&set, sizeof set));
    if (follower->probes->options.target)
        follower->settled_at = UINT64_MAX;
    set.is_deferred = follower->inherits && g_hash_table_size(follower->members) > DELIVERY_PASSES;
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->members);
    for (void *process, *member; g_hash_table_iter_next(&each, &process, &member);)
        if (!set_in_member(follower, &set, GPOINTER_TO_INT(process), member))
            return false;
    if (follower->settled_at)
        follower->settled_at = monotonic_ns() + SETTLING_NS;
    return !set.is_deferred || heritage_deliver(set.event);
}

bool follower_add(struct probes *probes, pid_t target, struct breakpoints *breakpoints, const char *file)
{
    struct follower *follower = follower_of(probes);
    if (!follower->probes) {
        *follower = (struct follower){.probes = probes, .target = target, .file = file};
        if (!start(follower))
            return false;
    }
    if (!add_set(follower, breakpoints))
        return false;
    task_watch_catch_up(follower->watch); /* with the children that were born meanwhile */
    return true;
}
