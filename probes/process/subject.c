/* Which files, and which processes, the start of a point means. */
#include "probes/process/libraries.h"
#include "probes/process/site.h"

#include "lib/list.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

const char *subject_guard(const struct subject *subject, bool checks_program)
{
    const struct probes *probes = subject->probes;
    if (subject->pid)
        return arena_printf(probes->arena, "__pid() == %d", subject->pid);
    const char *guard = probes->options.has_target ? "__in_target_set(__pid())" : NULL;
    struct stat status;
    if (checks_program && fstat(subject->program->file->descriptor, &status) == 0)
        guard = arena_printf(probes->arena, "%s && __runs_file(%" PRIu32 ", %jd)", guard ? guard : "1",
                             (uint32_t)status.st_ino, (intmax_t)status.st_size);
    return guard;
}

/* What runs a "#!" script, or NULL. */
static char *interpreter_of(const char *path)
{
    g_autofree char *found = strchr(path, '/') ? g_strdup(path) : g_find_program_in_path(path);
    int descriptor = found ? safe_open(NULL, found, 0, NULL) : -1;
    if (descriptor < 0)
        return NULL;
    char line[256] = "";
    bool is_script = read(descriptor, line, sizeof line - 1) > 2 && g_str_has_prefix(line, "#!");
    close(descriptor);
    char *rest, *word = is_script ? strtok_r(line + 2, " \t\r\n", &rest) : NULL;
    if (word && g_str_has_suffix(word, "/env"))
        word = strtok_r(NULL, " \t\r\n", &rest);
    return g_strdup(word);
}

static bool add_program(struct probes *probes, const char *path, pid_t pid, GPtrArray *subjects, GError **error)
{
    g_autofree char *interpreter = interpreter_of(path);
    struct binary *binary = binary_open(probes->types, interpreter ? interpreter : path, error);
    if (!binary)
        return false;
    FOR_EACH (const struct subject *, other, subjects)
        if (other->binary == binary)
            return true;
    struct subject subject = {.probes = probes, .binary = binary, .program = binary, .pid = pid};
    subject.spelling = pid ? arena_printf(probes->arena, "process(%d)", pid)
                           : arena_printf(probes->arena, "process(\"%s\")", binary->path);
    subject.guard = subject_guard(&subject, false);
    if (!binary_is_program(binary))
        subject.program = probes->options.program ? binary_open(probes->types, probes->options.program, NULL) : NULL;
    g_ptr_array_add(subjects, arena_copy(probes->arena, &subject, sizeof subject));
    return true;
}

bool subjects_of_process(struct probes *probes, const struct point_part *argument, GPtrArray *subjects, GError **error)
{
    if (!argument && !probes->options.program)
        return fail(error,
                    "'process' without a path means the target; give one with -c or -x, or write process(\"PATH\")");
    if (!argument)
        return add_program(probes, probes->options.program, 0, subjects, error);
    if (argument->argument == PART_NUMBER) {
        g_autofree char *path = g_strdup_printf("/proc/%" PRId64 "/exe", argument->number);
        if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0)
            return fail(error, "there is no process %" PRId64, argument->number);
        return add_program(probes, path, (pid_t)argument->number, subjects, error);
    }
    if (!pattern_is_wild(argument->text) || access(argument->text, F_OK) == 0)
        return add_program(probes, argument->text, 0, subjects, error);
    glob_t paths = {0};
    glob(argument->text, 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        add_program(probes, paths.gl_pathv[i], 0, subjects, NULL);
    globfree(&paths);
    return true;
}

pid_t subject_running_process(const struct subject *subject)
{
    const struct probes *probes = subject->probes;
    bool is_target = !subject->pid && probes->options.target &&
                     subject->program == binary_open(probes->types, probes->options.program, NULL);
    return is_target ? probes->options.target : subject->pid;
}

bool subjects_of_library(const struct subject *process, bool is_any_program, const char *pattern, GPtrArray *subjects,
                         GError **error)
{
    struct probes *probes = process->probes;
    g_autoptr(GPtrArray) libraries = libraries_find(process->binary, subject_running_process(process), pattern);
    FOR_EACH (struct binary *, library, libraries) {
        struct subject subject = *process;
        subject.binary = library;
        subject.program = process->binary;
        subject.spelling = arena_printf(probes->arena, "%s.library(\"%s\")", process->spelling, library->path);
        subject.guard = subject_guard(&subject, !is_any_program && binary_is_program(process->binary));
        g_ptr_array_add(subjects, arena_copy(probes->arena, &subject, sizeof subject));
    }
    return libraries->len || pattern_is_wild(pattern) ||
           fail(error, "'%s' uses no library named '%s'; give the library's path if it is loaded later",
                process->binary->path, pattern);
}
