#include "runtime/cli/signals.h"

#include "runtime/cli/status_line.h"
#include "runtime/cli/timers.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 2,
};

static atomic_int received;
static atomic_bool is_leaving;
static _Atomic uint64_t first_ns;
static struct vm *_Atomic watched;
static bool is_at_prompt;
static int wake_up = -1;

/* timeout(1) signals its child and then the whole group, and a closing terminal hangs up more than once. */
static bool is_echo(int number)
{
    return timers_now_ns() - first_ns < (number == SIGINT ? NS_PER_SECOND / 10 : NS_PER_SECOND);
}

static void on_request_to_end(int number)
{
    int saved_errno = errno;
    bool is_first = !atomic_exchange(&received, number);
    if (is_first)
        first_ns = timers_now_ns();
    bool insists = !is_first && !is_echo(number);
    bool is_keyboard = is_at_prompt && number == SIGINT;
    struct vm *vm = watched;
    if (vm && (insists || is_keyboard))
        vm_interrupt(vm);
    if (insists && !is_keyboard && !atomic_exchange(&is_leaving, true))
        alarm(GRACE_SECONDS);
    eventfd_write(wake_up, 1);
    errno = saved_errno;
}

static void on_alarm(int number G_GNUC_UNUSED)
{
    static const char message[] = "stacktap: interrupted twice; leaving before the output is complete\n";
    /* The message may be bound for the very pipe that we are stuck on. */
    signal(SIGALRM, SIG_DFL);
    alarm(1);
    status_line_hide();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(1);
}

static void on_suspend(int number G_GNUC_UNUSED)
{
    status_line_hide();
    raise(SIGSTOP);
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
    wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    handle(SIGINT, on_request_to_end);
    handle(SIGTERM, on_request_to_end);
    handle(SIGHUP, on_request_to_end);
    handle(SIGALRM, on_alarm);
    handle(SIGTSTP, on_suspend);
    handle(SIGPIPE, on_write_failure);
    handle(SIGXFSZ, on_write_failure);
}

struct vm *signals_watch(struct vm *vm)
{
    return atomic_exchange(&watched, vm);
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
