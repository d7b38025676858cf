#include "runtime/cli/status_line.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033[A"
#define SCROLL_ABOVE "\033[1;%dr"
#define SCROLL_ALL "\033[r"
#define ERASE_LAST_ROW "\033[999;1H\033[K"

static volatile sig_atomic_t is_shown;

bool status_line_is_possible(void)
{
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void status_line_show(const char *text)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || size.ws_row < 2)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    const char *room = is_shown ? "" : MAKE_ROOM_BELOW;
    is_shown = true;
    fprintf(stderr, "%s" SAVE_CURSOR SCROLL_ABOVE ERASE_LAST_ROW "%.*s" RESTORE_CURSOR, room, size.ws_row - 1,
            size.ws_col - 1, text);
}

void status_line_hide(void)
{
    static const char erase[] = SAVE_CURSOR SCROLL_ALL ERASE_LAST_ROW RESTORE_CURSOR;
    if (is_shown)
        (void)!write(STDERR_FILENO, erase, sizeof erase - 1);
    is_shown = false;
}
