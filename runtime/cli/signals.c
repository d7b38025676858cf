#include "runtime/cli/signals.h"

#include "runtime/cli/status_line.h"
#include "runtime/cli/timers.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

enum {
    STALL_MS = 3000,       /* a reader that takes nothing for so long is not waited for, after SIGTERM or SIGHUP */
    READER_GRACE_MS = 500, /* after the second signal; the rest of the time is for exports */
    GRACE_SECONDS = 2,
};

static atomic_int received;
static _Atomic uint64_t first_ns, insisted_ns;
static struct vm *_Atomic run_vm, *_Atomic statement_vm;
static bool is_at_prompt, edits_lines;
static struct termios first_modes; /* if it edits lines */
static int wake_up = -1;

/* timeout(1) signals its child and then the whole group, and a closing terminal hangs up more than once. */
static bool is_echo(int number)
{
    return monotonic_ns() - first_ns < (number == SIGINT ? NS_PER_SECOND / 10 : NS_PER_SECOND);
}

static void on_request_to_end(int number)
{
    int saved_errno = errno;
    bool is_first = !atomic_exchange(&received, number);
    if (is_first)
        first_ns = monotonic_ns();
    bool insists = !is_first && !is_echo(number);
    struct vm *vm = statement_vm ?: insists ? run_vm : NULL;
    if (vm)
        vm_interrupt(vm);
    if (insists && !(is_at_prompt && number == SIGINT) && !insisted_ns) {
        insisted_ns = monotonic_ns();
        alarm(GRACE_SECONDS);
    }
    eventfd_write(wake_up, 1);
    errno = saved_errno;
}

static void on_alarm(int number G_GNUC_UNUSED)
{
    static const char message[] = "stacktap: interrupted twice; " LEAVING_EARLY "\n";
    /* The message may be bound for the very pipe that we are stuck on. */
    signal(SIGALRM, SIG_DFL);
    alarm(1);
    status_line_hide();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(1);
}

static void on_suspend_or_quit(int number)
{
    int saved_errno = errno;
    struct termios modes;
    bool changes_modes = edits_lines && tcgetattr(STDIN_FILENO, &modes) == 0;
    status_line_hide();
    if (changes_modes)
        tcsetattr(STDIN_FILENO, TCSANOW, &first_modes);

    struct sigaction ours;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(number);
    sigaction(number, &ours, NULL);

    if (changes_modes)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    errno = saved_errno;
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that we start. */
static void on_write_failure(int number G_GNUC_UNUSED)
{
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction before;
    sigaction(number, NULL, &before);
    /* nohup's wish stands. A shell ignores SIGINT for each background job, yet `kill -INT` is how they are ended. */
    if (before.sa_handler == SIG_IGN && number != SIGINT && number != SIGALRM)
        return;
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER}, NULL);
}

void signals_install(bool at_prompt)
{
    is_at_prompt = at_prompt;
    edits_lines = at_prompt && tcgetattr(STDIN_FILENO, &first_modes) == 0;
    wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    handle(SIGINT, on_request_to_end);
    handle(SIGTERM, on_request_to_end);
    handle(SIGHUP, on_request_to_end);
    handle(SIGALRM, on_alarm);
    handle(SIGTSTP, on_suspend_or_quit);
    handle(SIGQUIT, on_suspend_or_quit);
    handle(SIGPIPE, on_write_failure);
    handle(SIGXFSZ, on_write_failure);
}

void signals_watch_run(struct vm *vm)
{
    run_vm = vm;
}

void signals_watch_statement(struct vm *vm)
{
    statement_vm = vm;
}

int signals_descriptor(void)
{
    return wake_up;
}

int signals_received(void)
{
    return received;
}

void signals_forget(void)
{
    eventfd_t count;
    eventfd_read(wake_up, &count);
    received = 0;
}

int signals_patience_ms(void)
{
    /* Whoever pressed Ctrl-C may be reading in a pager, and can press it again. */
    if (!insisted_ns)
        return received && received != SIGINT ? STALL_MS : -1;
    uint64_t waited_ms = (monotonic_ns() - insisted_ns) / NS_PER_MS;
    return waited_ms < READER_GRACE_MS ? READER_GRACE_MS - (int)waited_ms : 0;
}
