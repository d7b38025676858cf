#include "runtime/cli/target.h"

#include "lib/inheritance.h"
#include "lib/process_tree.h"
#include "runtime/cli/account.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127, /* as in the shell */
    PATIENCE_MS = 1000,
};

/* Whether the line does more than quote words: it expands, redirects, joins commands or sets a variable. */
static bool has_shell_syntax(const char *line)
{
    size_t name = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (name && line[name] == '=')
        return true;
    char quote = 0;
    for (const char *at = line; *at; at++) {
        if (quote && *at == quote)
            quote = 0;
        else if (quote == '\'')
            continue;
        else if (*at == '\\' && at[1])
            at++;
        else if (strchr(quote ? "$`" : "$`|&;<>()*?[~\n", *at))
            return true;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
    }
    return false;
}

static bool is_shell_word(const char *word)
{
    static const char *const words[] = {"exec", "exit", "eval", "command", "cd", "ulimit", ":", ".", "!", NULL};
    return g_strv_contains(words, word);
}

/* A name with no slash is looked up in PATH. */
static char *find_program(const char *name, GError **error)
{
    char *path = g_find_program_in_path(name);
    if (path)
        return path;
    if (!strchr(name, '/') && g_file_test(name, G_FILE_TEST_IS_EXECUTABLE))
        fail(error, "-c: command '%s' not found; for the one in this directory, write ./%s", name, name);
    else if (!strchr(name, '/'))
        fail(error, "-c: command '%s' not found", name);
    else if (access(name, F_OK))
        fail_errno(error, "-c: cannot run %s", name);
    else
        fail(error, "-c: cannot run %s: it is not an executable file", name);
    return NULL;
}

/* The words to execute. Sets the program, which for a shell line is its first word if that names one. */
static char **split_command(struct target *target, const char *line, GError **error)
{
    g_auto(GStrv) words = NULL;
    bool is_split = g_shell_parse_argv(line, NULL, &words, NULL);
    target->needs_shell = has_shell_syntax(line) || (is_split && is_shell_word(words[0]));
    if (!is_split && !target->needs_shell) {
        fail(error, "-c: the command %s", *line ? "has a quote that is not closed" : "is empty");
        return NULL;
    }
    g_autofree char *program = is_split ? find_program(words[0], target->needs_shell ? NULL : error) : NULL;
    if (program)
        target->program = g_str_has_prefix(program, "/") ? g_strdup(program) : g_canonicalize_filename(program, NULL);
    if (target->needs_shell)
        return g_strdupv((char *[]){"sh", "-c", (char *)line, NULL});
    return program ? g_steal_pointer(&words) : NULL;
}

static G_NORETURN void run_child(int gate, const char *program, char **words, const struct passwd *user)
{
    inheritance_restore();
    GError *error = NULL;
    if (user && !account_become(user, &error)) {
        notice("%s", error->message);
        _exit(CANNOT_RUN);
    }
    /* The right to trace is ours alone. */
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);

    /* A rehearsal that fails brings in the pages, so that the probes see no page faults of ours. */
    execvp("/", words);

    /* The probes see this call return, and few scripts count polls, as they would reads. */
    struct pollfd opening = {.fd = gate, .events = POLLIN};
    while (poll(&opening, 1, -1) < 0 && errno == EINTR)
        continue;
    if (opening.revents & POLLIN) {
        execvp(program, words);
        notice("-c: cannot run %s: %s", program, g_strerror(errno));
    }
    _exit(CANNOT_RUN);
}

static bool fork_command(struct target *target, const char *program, char **words, const struct options *options,
                         GError **error)
{
    const struct passwd *user = options->user ? account_find(options->user, error) : NULL;
    if (options->user && !user)
        return false;
    int gate[2];
    if (pipe2(gate, O_CLOEXEC))
        return fail_errno(error, "cannot start the command");
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[1]);
        if (options->command_has_no_input)
            dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        run_child(gate[0], program, words, user);
    }
    target->is_child = pid > 0 || fail_errno(error, "cannot start the command");
    target->pid = MAX(pid, 0);
    target->gate = gate[1];
    close(gate[0]);
    /* If our parent left it ignored, the child's status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    return target->is_child;
}

static bool watch(struct target *target, GError **error)
{
    target->descriptor = pidfd_open(target->pid, 0);
    if (target->descriptor >= 0)
        return true;
    if (errno == ESRCH)
        return fail(error, "-x: there is no process %d", target->pid);
    if (errno == EINVAL || errno == ENOENT)
        return fail(error, "-x: %d is a thread; give the id of its process", target->pid);
    return fail_errno(error, "cannot watch process %d", target->pid);
}

bool target_init(struct target *target, const struct options *options, GError **error)
{
    *target = NO_TARGET;
    target->pid = (pid_t)options->pid;
    if (options->pid) {
        g_autofree char *link = g_strdup_printf("/proc/%d/exe", target->pid);
        target->program = g_file_read_link(link, NULL);
        return watch(target, error);
    }
    if (!options->command)
        return true;

    g_auto(GStrv) words = split_command(target, options->command, error);
    return words && fork_command(target, target->needs_shell ? "/bin/sh" : target->program, words, options, error) &&
           watch(target, error);
}

static bool has_ended(const struct target *target, int timeout_ms)
{
    struct pollfd end = {.fd = target->descriptor, .events = POLLIN};
    return poll(&end, 1, timeout_ms) > 0;
}

void target_deinit(struct target *target)
{
    bool is_held = target->gate >= 0;
    if (is_held)
        close(target->gate);
    if (target->is_child)
        waitpid(target->pid, NULL, is_held ? 0 : WNOHANG);
    if (target->descriptor >= 0)
        close(target->descriptor);
    g_free(target->program);
}

void target_await_gate(const struct target *target)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", target->pid);
    for (int waited_ms = 0; target->gate >= 0 && waited_ms < PATIENCE_MS; waited_ms++) {
        g_autofree char *fields = NULL;
        if (!g_file_get_contents(path, &fields, NULL, NULL) || strstr(fields, ") S ") || has_ended(target, 1))
            return;
    }
}

void target_release(struct target *target)
{
    if (target->gate < 0)
        return;
    /* It fails only if the child has been killed, which the descriptor tells. */
    (void)!write(target->gate, "", 1);
    close(target->gate);
    target->gate = -1;
}

bool target_command_is_running(const struct target *target)
{
    return target->is_child && target->gate < 0 && !has_ended(target, 0);
}

/* A stopped process takes no signal until it goes on. */
static void ask_to_end(pid_t process)
{
    kill(process, SIGTERM);
    kill(process, SIGCONT);
}

void target_end_command(struct target *target)
{
    /* A shell does not pass the signal on, so the programs of its line would be left running. */
    g_autoptr(GArray) family = target->needs_shell ? process_tree(target->pid) : NULL;
    ask_to_end(target->pid);
    for (guint i = 0; family && i < family->len; i++)
        if (g_array_index(family, pid_t, i) != target->pid)
            ask_to_end(g_array_index(family, pid_t, i));
    has_ended(target, PATIENCE_MS);
}

bool target_check_command(const struct target *target, GError **error)
{
    siginfo_t end = {0};
    if (!target->is_child || waitid(P_PID, (id_t)target->pid, &end, WEXITED | WNOHANG | WNOWAIT) || !end.si_pid)
        return true;
    if (end.si_code != CLD_EXITED)
        return fail(error, "the command was ended by signal %d (%s)", end.si_status, strsignal(end.si_status));
    return end.si_status == 0 || fail(error, "the command exited with status %d", end.si_status);
}
