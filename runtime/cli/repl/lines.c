#include "runtime/cli/repl/lines.h"

#include "lib/dynamic.h"
#include "lib/list.h"

#include <locale.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

/* clang-format off */
#define READLINE_SYMBOLS(X) \
    X(rl_callback_handler_install) \
    X(rl_callback_handler_remove) \
    X(rl_callback_read_char) \
    X(rl_callback_sigcleanup) \
    X(rl_clear_visible_line) \
    X(rl_forced_update_display) \
    X(rl_free_line_state) \
    X(rl_line_buffer) \
    X(rl_catch_signals) \
    X(rl_readline_name) \
    X(rl_attempted_completion_function) \
    X(rl_attempted_completion_over) \
    X(rl_completion_matches) \
    X(rl_completer_word_break_characters) \
    X(rl_completion_suppress_append) \
    X(rl_basic_quote_characters) \
    X(add_history) \
    X(read_history) \
    X(rl_set_prompt) \
    X(write_history) \
    X(stifle_history)
/* clang-format on */

static struct {
#define MEMBER(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    READLINE_SYMBOLS(MEMBER)
} readline_library;

static struct {
    bool is_terminal, is_editing, has_ended;
    GString *typed; /* what has been read and not yet given out */
    line_completer *complete;
    void *context;
    GPtrArray *completions;
    char *history_path;
} input;

static char *next_completion(const char *word G_GNUC_UNUSED, int index)
{
    return (guint)index < input.completions->len ? strdup(input.completions->pdata[index]) : NULL;
}

static char **complete_word(const char *word, int start, int end)
{
    g_autofree char *line = g_strndup(*readline_library.rl_line_buffer, (size_t)end);
    g_autoptr(GPtrArray) completions = input.complete(input.context, line, (size_t)(end - start));
    if (!completions)
        return NULL;
    input.completions = completions;
    *readline_library.rl_attempted_completion_over = true;
    *readline_library.rl_completion_suppress_append = true;
    return readline_library.rl_completion_matches(word, next_completion);
}

/* sudo may leave HOME as the user's. Root must not leave its files there, nor follow the user's links. */
static char *find_history(void)
{
    const char *home = g_get_home_dir();
    struct stat status;
    if (stat(home, &status) != 0 || status.st_uid != geteuid()) {
        const struct passwd *self = getpwuid(geteuid());
        home = self ? self->pw_dir : "/nonexistent";
    }
    return g_build_filename(home, ".stacktap_history", NULL);
}

bool lines_open(bool is_terminal, line_completer *complete, void *context, GError **error)
{
#define SYMBOL(name) DYNAMIC_SYMBOL(readline_library, name),
    static const struct dynamic_symbol symbols[] = {READLINE_SYMBOLS(SYMBOL)};
    if (is_terminal && !dynamic_load("libreadline.so.8", "libreadline8", symbols, G_N_ELEMENTS(symbols), error))
        return false;
    input.typed = g_string_new(NULL);
    input.is_terminal = is_terminal;
    if (!is_terminal)
        return true;

    setlocale(LC_CTYPE, "");
    input.complete = complete;
    input.context = context;
    *readline_library.rl_readline_name = "stacktap";
    *readline_library.rl_catch_signals = false;
    *readline_library.rl_attempted_completion_function = complete_word;
    *readline_library.rl_completer_word_break_characters = " \t\n\"'(){}[]<>=+*%&|!?,;";
    *readline_library.rl_basic_quote_characters = ""; /* else it closes the quote once more */
    input.history_path = find_history();
    readline_library.stifle_history(1000);
    readline_library.read_history(input.history_path);
    return true;
}

static void stop_editing(void)
{
    if (input.is_editing)
        readline_library.rl_callback_handler_remove();
    input.is_editing = false;
}

void lines_close(void)
{
    stop_editing();
    if (input.is_terminal)
        readline_library.write_history(input.history_path);
    g_free(input.history_path);
    g_string_free(input.typed, TRUE);
}

static void take_line(char *line)
{
    stop_editing();
    input.has_ended = !line;
    if (!line) {
        putchar('\n');
        return;
    }
    if (*line)
        readline_library.add_history(line);
    g_string_append_printf(input.typed, "%s\n", line);
    free(line);
}

void lines_prompt(const char *prompt)
{
    if (!input.is_terminal || input.is_editing || lines_are_waiting())
        return;
    readline_library.rl_callback_handler_install(prompt, take_line);
    input.is_editing = true;
}

static const char *end_of_line(void)
{
    return memchr(input.typed->str, '\n', input.typed->len);
}

bool lines_are_waiting(void)
{
    return input.has_ended || end_of_line();
}

static void read_from_pipe(void)
{
    enum {
        LONGEST_LINE = 16 << 20
    };
    char chunk[1 << 16];
    ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
    g_string_append_len(input.typed, chunk, MAX(size, 0));
    input.has_ended = size <= 0;
    if (input.typed->len > LONGEST_LINE) {
        notice("a line of input is longer than %d MB", LONGEST_LINE >> 20);
        g_string_truncate(input.typed, 0);
        input.has_ended = true;
    }
    if (input.has_ended && input.typed->len)
        g_string_append_c(input.typed, '\n');
}

enum line_result lines_read(char **line)
{
    if (!lines_are_waiting())
        (input.is_terminal ? readline_library.rl_callback_read_char : read_from_pipe)();
    const char *end = end_of_line();
    if (!end)
        return input.has_ended ? LINE_END : LINE_NOT_YET;
    *line = g_strndup(input.typed->str, (size_t)(end - input.typed->str));
    g_string_erase(input.typed, 0, end + 1 - input.typed->str);
    return LINE_READ;
}

void lines_hide(void)
{
    if (input.is_editing)
        readline_library.rl_clear_visible_line();
    fflush(stdout);
}

void lines_show(const char *prompt)
{
    if (!input.is_editing)
        return;
    readline_library.rl_set_prompt(prompt);
    readline_library.rl_forced_update_display();
}

void lines_abandon(void)
{
    if (!input.is_terminal)
        return;
    if (input.is_editing) {
        readline_library.rl_free_line_state();
        readline_library.rl_callback_sigcleanup();
    }
    stop_editing();
    g_string_truncate(input.typed, 0);
    putchar('\n');
}
