#include "runtime/cli/options.h"

#include "lib/same_file.h"
#include "runtime/cli/account.h"

#include <getopt.h>
#include <string.h>
#include <sys/stat.h>

enum {
    NOT_AN_OPTION = 1, /* what getopt returns for a plain word */
    FIRST_ROW = 256,   /* and, with the row's index added, for a long option */
};

char *option_spelling(const struct option_row *row)
{
    GString *text = g_string_new(NULL);
    if (row->letter)
        g_string_append_printf(text, "-%c%s", row->letter, row->name ? ", " : "");
    if (row->name)
        g_string_append_printf(text, "--%s", row->name);
    if (row->argument)
        g_string_append_printf(text, " %s", row->argument);
    return g_string_free(text, FALSE);
}

bool option_append(void *list, const char *item, GError **error G_GNUC_UNUSED)
{
    const char ***items = list;
    size_t count = *items ? g_strv_length((char **)*items) : 0;
    *items = g_renew(const char *, *items, count + 2);
    (*items)[count] = item;
    (*items)[count + 1] = NULL;
    return true;
}

static void describe_to_getopt(GString *letters, GArray *names)
{
    for (size_t i = 0; i < option_table_size; i++) {
        const struct option_row *row = &option_table[i];
        struct option name = {row->name, row->argument ? required_argument : no_argument, NULL, FIRST_ROW + (int)i};
        if (row->letter)
            g_string_append_printf(letters, "%c%s", row->letter, row->argument ? ":" : "");
        if (row->name)
            g_array_append_val(names, name);
    }
}

static const struct option_row *row_for(int code)
{
    if (code >= FIRST_ROW)
        return &option_table[code - FIRST_ROW];
    for (size_t i = 0; code && i < option_table_size; i++)
        if (option_table[i].letter == code)
            return &option_table[i];
    return NULL;
}

static bool fail_on_option(const char *word, GError **error)
{
    const struct option_row *row = row_for(optopt);
    if (row) {
        g_autofree char *spelling = option_spelling(row);
        return fail(error, "%s %s", spelling, row->argument ? "needs its argument" : "takes no argument");
    }
    if (g_ascii_isdigit(optopt))
        return fail(error, "unknown option '-%c'; put -- before a script's negative arguments", optopt);
    if (optopt)
        return fail(error, "unknown option '-%c'; see --help", optopt);
    return fail(error, "unknown or ambiguous option '%s'; see --help", word);
}

static bool refuse_here(const struct option_row *row, GError **error)
{
    g_autofree char *spelling = option_spelling(row);
    return fail(error, "%s cannot be given here; see `help`", spelling);
}

static bool apply(struct options *options, const struct option_row *row, GError **error)
{
    if (!row->parse || row->parse((char *)options + row->offset, optarg, error))
        return true;
    g_autofree char *spelling = option_spelling(row);
    g_prefix_error(error, "%s: ", spelling);
    return false;
}

static bool check_together(const struct options *options, GError **error)
{
    bool has_target = options->command || options->pid;
    if (options->command && options->pid)
        return fail(error, "there can be one target only: give either -c or -x");
    if (options->target_only && !has_target && !options->interactive && !options->explain &&
        options->last_pass == PASS_RUN)
        return fail(error, "--target-only needs a target: give -c COMMAND or -x PID");
    if ((options->replay || options->diff) && has_target)
        return fail(error, "--replay and --diff read recordings, and take no -c or -x");
    if (options->diff && (options->replay || options->script_text || options->export.record ||
                          options->export.functions || options->export.every_seconds))
        return fail(error, "--diff runs no script, and takes no -e, --replay, --record, --annotate or --every");
    return true;
}

static bool name_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return first && second && stat(first, &a) == 0 && stat(second, &b) == 0 && S_ISREG(a.st_mode) &&
           is_same_file(&a, &b);
}

static bool check_inputs_are_kept(const struct options *options, GError **error)
{
    const char *first = options->words && !options->script_text ? options->words[0] : NULL;
    const char *inputs[] = {first, options->diff && first ? options->words[1] : NULL, options->replay};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        if (name_same_file(options->output_path, inputs[i]))
            return fail(error, "-o would overwrite %s, which is an input", inputs[i]);
    return !name_same_file(options->export.record, first) ||
           fail(error, "--record would overwrite the script %s", first);
}

/* Else the last to be written would replace the others. */
static bool check_outputs_differ(const struct options *options, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, (char *)options->output_path);
    g_ptr_array_add(paths, (char *)options->export.record);
    for (const char *const *path = options->export.paths; path && *path; path++)
        g_ptr_array_add(paths, (char *)*path);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const char *, path, paths)
        if (path && !g_hash_table_add(seen, g_canonicalize_filename(path, NULL)))
            return fail(error, "%s is given for two outputs", path);
    return true;
}

static bool choose_owner(struct options *options, GError **error)
{
    const struct passwd *user = options->user ? account_find(options->user, error) : NULL;
    if (user)
        options->export.owner = (struct file_owner){true, user->pw_uid, user->pw_gid};
    return user || !options->user;
}

/* Word processors turn - and -- into dashes, which would make an option a script's argument. */
static bool is_pasted_option(const char *word)
{
    gunichar first = g_utf8_get_char_validated(word, -1);
    if (first == '-' || !g_unichar_validate(first))
        return false;
    const char *rest = g_utf8_next_char(word);
    bool is_dash = g_unichar_type(first) == G_UNICODE_DASH_PUNCTUATION || g_str_has_prefix(word, "−");
    return is_dash && g_ascii_isalpha(rest[*rest == '-']);
}

bool options_parse(struct options *options, int argc, char **argv, const char *only, GError **error)
{
    *options = (struct options){.limits = DEFAULT_LIMITS, .last_pass = PASS_RUN};
    g_autoptr(GString) letters = g_string_new("-:"); /* keep the order, and print no messages */
    g_autoptr(GArray) names = g_array_new(TRUE, TRUE, sizeof(struct option));
    describe_to_getopt(letters, names);

    optind = 0; /* the REPL parses more than once */
    for (int code; (code = getopt_long(argc, argv, letters->str, (struct option *)names->data, NULL)) != -1;) {
        const struct option_row *row = row_for(code);
        if (code == NOT_AN_OPTION && is_pasted_option(optarg))
            return fail(error, "'%s' starts with a typographic dash; write a plain - or --", optarg);
        if (code == NOT_AN_OPTION)
            option_append(&options->words, optarg, NULL);
        else if (!row)
            return fail_on_option(argv[optind - 1], error);
        else if (only && !(row->letter && strchr(only, row->letter)))
            return refuse_here(row, error);
        else if (!apply(options, row, error))
            return false;
    }
    while (optind < argc)
        option_append(&options->words, argv[optind++], NULL);
    return check_together(options, error) && check_inputs_are_kept(options, error) &&
           check_outputs_differ(options, error) && choose_owner(options, error);
}

void options_deinit(struct options *options)
{
    g_free(options->words);
    for (size_t i = 0; i < option_table_size; i++)
        if (option_table[i].parse == option_append)
            g_free(*(void **)((char *)options + option_table[i].offset));
}

void options_print_help(void)
{
    for (size_t i = 0; option_synopses[i]; i++)
        printf("%s stacktap %s\n", i ? "      " : "Usage:", option_synopses[i]);
    printf("\nRuns a script in the SystemTap language on BPF. Try: sudo stacktap cpu -c ./your-program\n");
    for (size_t i = 0; i < option_table_size; i++) {
        const struct option_row *row = &option_table[i];
        g_autofree char *spelling = option_spelling(row);
        if (option_is_heading(row))
            printf("\n%s:\n", row->help);
        else if (row->help)
            printf("  %-26s %s\n", spelling, row->help);
    }
}
