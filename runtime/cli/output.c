#include "runtime/cli/output.h"

#include "lib/same_file.h"
#include "runtime/cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As write(), but it fails with ECANCELED once the reader has had its time. */
static ssize_t write_some(struct output *output, const char *bytes, size_t size)
{
    struct pollfd events[] = {
        {output->descriptor, .events = POLLOUT},
        {signals_received() ? -1 : signals_descriptor(), .events = POLLIN},
    };
    int patience_ms = output->is_stalled ? 0 : signals_patience_ms();
    int ready = poll(events, G_N_ELEMENTS(events), patience_ms);
    output->is_stalled = ready == 0;
    if (!events[0].revents) {
        errno = output->is_stalled ? ECANCELED : EINTR;
        return -1;
    }
    /* More than the room that poll() vouches for can block, and only a further signal would cut that short. */
    return write(output->descriptor, bytes, signals_patience_ms() < 0 ? size : MIN(size, PIPE_BUF));
}

static ssize_t write_patiently(void *cookie, const char *bytes, size_t size)
{
    struct output *output = cookie;
    output_begin(output);
    size_t done = 0;
    while (done < size) {
        ssize_t written = write_some(output, bytes + done, size - done);
        if (written >= 0) {
            done += written;
        } else if (errno != EINTR && errno != EAGAIN) {
            output->failure = output->failure ?: errno;
            break;
        }
    }
    return (ssize_t)done;
}

static FILE *open_stream(struct output *output)
{
    output->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = write_patiently});
    setvbuf(output->stream, NULL, _IONBF, 0);
    return output->stream;
}

void output_adopt_stderr(void)
{
    static struct output messages = {.descriptor = STDERR_FILENO, .has_begun = true};
    stderr = open_stream(&messages);
}

static char *expand_time(const char *path)
{
    if (!strchr(path, '%'))
        return g_strdup(path);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return g_date_time_format(now, path) ?: g_strdup(path);
}

static int open_file(const struct output *output, GError **error)
{
    g_autofree char *first = expand_time(output->path);
    g_autofree char *path = output->switches ? g_strdup_printf("%s.%u", first, output->switches) : g_strdup(first);
    int descriptor = output_file_open(path, output->owner, error);
    if (descriptor < 0)
        g_prefix_error(error, "cannot write to %s: ", path);
    return descriptor;
}

/* With `-o /dev/stderr 2>>log`, the log must be neither emptied nor written from two positions. */
static void share_standard_stream(struct output *output)
{
    struct stat ours;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO && !output->has_begun; stream++)
        output->has_begun = fstat(output->descriptor, &ours) == 0 && S_ISREG(ours.st_mode) &&
                            are_open_on_same_file(output->descriptor, stream) &&
                            dup3(stream, output->descriptor, O_CLOEXEC) >= 0;
}

bool output_open(struct output *output, const char *path, struct file_owner owner, GError **error)
{
    *output = (struct output){.path = path, .owner = owner};
    output->descriptor = path ? open_file(output, error) : STDOUT_FILENO;
    if (path)
        share_standard_stream(output);
    return output->descriptor >= 0 && open_stream(output);
}

void output_begin(struct output *output)
{
    /* EINVAL is for a pipe or a device. */
    if (output->path && !output->has_begun && ftruncate(output->descriptor, 0) != 0 && errno != EINVAL)
        output->failure = errno;
    output->has_begun = true;
}

static void close_file(struct output *output)
{
    if (output->path && close(output->descriptor) != 0)
        output->failure = output->failure ?: errno;
}

bool output_switch(void *context, GError **error)
{
    struct output *output = context;
    if (!output->path)
        return true;
    output->switches++;
    int next = open_file(output, error);
    if (next < 0)
        return false;
    close_file(output);
    output->descriptor = next;
    output->has_begun = false;
    output_begin(output);
    return true;
}

bool output_check(struct output *output, GError **error)
{
    int failure = output->failure;
    output->failure = 0;
    const char *cause = failure == ECANCELED ? "its reader has stalled; " LEAVING_EARLY : g_strerror(failure);
    return !failure || fail(error, "cannot write to %s: %s", output->path ?: "standard output", cause);
}

bool output_close(struct output *output, GError **error)
{
    fclose(output->stream);
    close_file(output);
    return output_check(output, error);
}
