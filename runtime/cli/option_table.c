/* Every option, and how its argument is read. */
#include "runtime/cli/options.h"

#include <limits.h>
#include <string.h>

static bool set_flag(void *field, const char *argument G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    *(bool *)field = true;
    return true;
}

static bool count_up(void *field, const char *argument G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    ++*(unsigned *)field;
    return true;
}

static bool set_text(void *field, const char *argument, GError **error)
{
    const char **text = field;
    if (*text)
        return fail(error, "can be given only once");
    *text = argument;
    return true;
}

static bool read_number(const char *text, uint64_t most, uint64_t *number, GError **error)
{
    bool is_hex = g_str_has_prefix(text, "0x");
    return g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 1, most, number, NULL) ||
           fail(error, "'%s' is not a number from 1 to %" G_GUINT64_FORMAT, text, most);
}

static bool set_bounded(unsigned *field, const char *argument, unsigned most, GError **error)
{
    uint64_t number = 0;
    if (!read_number(argument, most, &number, error))
        return false;
    *field = (unsigned)number;
    return true;
}

static bool set_number(void *field, const char *argument, GError **error)
{
    return set_bounded(field, argument, INT_MAX, error);
}

static bool set_pass(void *field, const char *argument, GError **error)
{
    return set_bounded(field, argument, PASS_RUN, error);
}

static bool set_megabytes(void *field, const char *argument, GError **error)
{
    unsigned megabytes = 0;
    bool is_valid = set_bounded(&megabytes, argument, 1024, error);
    *(size_t *)field = (size_t)megabytes << 20;
    return is_valid;
}

static bool set_seconds(void *field, const char *argument, GError **error)
{
    char *end;
    double seconds = g_ascii_strtod(argument, &end);
    if (*end || !(seconds >= 1e-9 && seconds <= 1e9))
        return fail(error, "'%s' is not a positive number of seconds", argument);
    *(uint64_t *)field = (uint64_t)(seconds * 1e9);
    return true;
}

static bool set_actions(struct limits *limits, const char *value, GError **error)
{
    if (!read_number(value, INT64_MAX / 10, &limits->kernel_actions, error))
        return false;
    limits->user_actions = 10 * limits->kernel_actions;
    return true;
}

/* The rest of SystemTap's macros tune its kernel module, so they have nothing to act on. */
static bool is_module_macro(const char *name)
{
    static const char *const prefixes[] = {"MAX",   "MIN",     "STP_",          "STAP_",
                                           "DEBUG", "TRYLOCK", "INTERRUPTIBLE", "KRETACTIVE"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

static bool define_macro(void *field, const char *argument, GError **error)
{
    struct options *options = field;
    struct limits *limits = &options->limits;
    size_t length = strcspn(argument, "=");
    g_autofree char *name = g_strndup(argument, length);
    const char *value = argument[length] ? argument + length + 1 : "";
    if (g_str_equal(name, "MAXACTION"))
        return set_actions(limits, value, error);
    if (g_str_equal(name, "MAXSTRINGLEN"))
        return set_bounded(&limits->string_length, value, 1 << 24, error);
    if (g_str_equal(name, "MAXBACKTRACE"))
        return set_bounded(&limits->backtrace, value, 1 << 16, error);
    if (g_str_equal(name, "MAXMAPENTRIES"))
        return set_bounded(&limits->map_entries, value, 1 << 27, error);
    if (g_str_equal(name, "MAXNESTING"))
        return set_bounded(&limits->nesting, value, 1 << 12, error);
    if (g_str_equal(name, "MAXMEMORY"))
        return set_number(&options->memory_kilobytes, value, error);
    if (!is_module_macro(name))
        notice("warning: -D %s has no effect; to set a script's global, use -G", name);
    return true;
}

static bool lift_action_limit(void *field, const char *argument G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    struct limits *limits = field;
    limits->kernel_actions = limits->user_actions = INT64_MAX;
    return true;
}

static bool refuse_guru_mode(void *field G_GNUC_UNUSED, const char *argument G_GNUC_UNUSED, GError **error)
{
    return fail(error, "there is no guru mode: scripts run as BPF, which cannot hold embedded C or change the kernel");
}

#define INTO(parser, member) .parse = (parser), .offset = offsetof(struct options, member)
#define FLAG(member) INTO(set_flag, member)
#define TEXT(member) INTO(set_text, member)
#define LIST(member) INTO(option_append, member)

const char *const option_synopses[] = {
    "[OPTION]... FILE|RECIPE|- [ARGUMENT]...", "[OPTION]... -e SCRIPT [ARGUMENT]...", "[OPTION]... -i [FILE]",
    "[OPTION]... --replay RECORDING [FILE]",   "[OPTION]... --diff BEFORE AFTER",     NULL,
};

const struct option_row option_table[] = {
    {.help = "The script"},
    {'e', NULL, "SCRIPT", TEXT(script_text), "run this text"},
    {'E', NULL, "SCRIPT", LIST(extra_texts), "add this text to the script"},
    {'G', NULL, "NAME=VALUE", LIST(assignments), "set a global, such as a recipe's parameter"},
    {'I', NULL, "DIR", LIST(include_paths), "use the .stp and .stpm files in DIR as a library"},
    {'D', NULL, "LIMIT=N", .parse = define_macro,
     .help = "set MAXACTION, MAXSTRINGLEN, MAXMAPENTRIES, MAXBACKTRACE, MAXNESTING or MAXMEMORY"},
    {'w', NULL, NULL, FLAG(hide_warnings), "hide warnings"},
    {'W', NULL, NULL, FLAG(warnings_are_errors), "treat the compiler's warnings as errors"},
    {0, "skip-badvars", NULL, FLAG(skip_bad_variables), "read an unavailable $variable as 0"},
    {0, "suppress-handler-errors", NULL, FLAG(suppress_errors), "count run-time errors, and go on"},
    {0, "suppress-time-limits", NULL, INTO(lift_action_limit, limits), "lift MAXACTION"},

    {.help = "The run"},
    {'c', NULL, "COMMAND", TEXT(command), "start COMMAND as the target, and end when it does"},
    {'x', NULL, "PID", INTO(set_number, pid), "take a running process as the target, and end when it does"},
    {0, "target-only", NULL, FLAG(target_only), "see only the target and its descendants"},
    {'T', NULL, "SECONDS", INTO(set_seconds, time_limit_ns), "end after this long"},
    {'o', NULL, "FILE", TEXT(output_path), "print to FILE, whose name may hold strftime conversions"},
    {0, "user", "USER", TEXT(user), "run COMMAND as USER, and give USER the files written"},
    {'s', NULL, "MEGABYTES", INTO(set_megabytes, ring_bytes), "size the buffer for output from the kernel"},
    {'v', "verbose", NULL, INTO(count_up, verbosity), "report progress, hits and losses on stderr"},
    {'t', NULL, NULL, FLAG(time_handlers), "report each probe's hits and time at the end"},

    {.help = "Symbols"},
    {0, "debug-dir", "DIR", LIST(debug_directories), "look for separate debug files in DIR too"},
    {0, "debuginfod", NULL, FLAG(debuginfod), "fetch missing debug files from DEBUGINFOD_URLS"},
    {0, "sysroot", "DIR", TEXT(sysroot), "look for programs and debug files under DIR"},
    {'d', NULL, "FILE", LIST(preload), "accepted; programs and libraries are always named"},
    {0, "ldd", NULL, .help = "accepted; libraries are always named"},
    {0, "all-modules", NULL, .help = "accepted; kernel modules are always named"},

    {.help = "Pictures and recordings"},
    {0, "export", "FILE", LIST(export.paths), "write the stacks as .html, .svg, .folded, .json or .pb.gz"},
    {0, "export-array", "NAME", TEXT(export.array), "export this array; NAME:count or NAME:sum chooses the weight"},
    {0, "every", "SECONDS", INTO(set_number, export.every_seconds), "export each interval to a time-stamped file"},
    {0, "label", "NAME=VALUE", LIST(export.labels), "attach a label to exports and recordings"},
    {0, "annotate", "FUNCTION", LIST(export.functions), "show the samples in each line and instruction"},
    {0, "record", "FILE", TEXT(export.record), "save the run, to be replayed anywhere"},
    {0, "replay", "FILE", TEXT(replay), "run a recording's end probes, or an edited script's"},
    {0, "diff", NULL, FLAG(diff), "compare the recordings BEFORE and AFTER"},

    {.help = "Finding out"},
    {'i', "interactive", NULL, FLAG(interactive), "try statements and probes at a prompt"},
    {0, "recipes", NULL, FLAG(list_recipes), "list the built-in scripts"},
    {0, "show", "RECIPE", TEXT(shown_recipe), "print one of them"},
    {'l', NULL, "POINT", TEXT(list_points), "list the probe points that match"},
    {'L', NULL, "POINT", TEXT(list_variables), "list them with their variables"},
    {0, "doc", "NAME", TEXT(doc_name), "describe library functions and aliases; NAME may hold wildcards"},
    {0, "explain", NULL, FLAG(explain), "show what the script becomes, and do not run it"},
    {'p', NULL, "PASS", INTO(set_pass, last_pass), "stop early: 1 parses, 2 and 3 print the IR, 4 loads it"},
    {0, "check-system", NULL, FLAG(check_system), "say what this kernel and these privileges allow"},
    {0, "verifier-log", NULL, FLAG(show_verifier_log), "if the kernel refuses a handler, show its log"},
    {'h', "help", NULL, FLAG(help), "print this summary"},
    {'V', "version", NULL, FLAG(version), "print the version"},

    {'g', .parse = refuse_guru_mode},
    {.letter = 'k'},
    {.letter = 'u'},
    {.letter = 'P'},
    {'m', .argument = "MODULE"},
    {'B', .argument = "NAME=VALUE"},
    {0, "bpf", .argument = NULL},
    {0, "disable-cache", .argument = NULL},
    {0, "poison-cache", .argument = NULL},
    {0, "prologue-searching", .argument = NULL},
    {0, "check-version", .argument = NULL},
    {0, "compatible", .argument = "VERSION"},
    {0, "runtime", .argument = "MODE"},
    {0, "tmpdir", .argument = "DIR"},
    {0, "vp", .argument = "DIGITS"},
};

const size_t option_table_size = G_N_ELEMENTS(option_table);
