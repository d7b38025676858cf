/* Reads the command line, and does the one thing that it asks for. */
#include "lib/inheritance.h"
#include "runtime/cli/compiler.h"
#include "runtime/cli/output.h"
#include "runtime/cli/reference.h"
#include "runtime/cli/repl/repl.h"
#include "runtime/cli/run.h"
#include "runtime/cli/script.h"
#include "runtime/cli/system.h"

#include <fcntl.h>
#include <unistd.h>

/* Else a map or an export would take the number of a closed stream, and be printed into. */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

/* Wrappers around stap take the first "version N.N" for the version of the language. */
static void print_version(void)
{
    printf("stacktap " VERSION " (SystemTap language version 4.8)\n");
}

/* -l, -L and --doc. A target gives `process` its meaning. */
static bool look_up(const struct options *options, GError **error)
{
    struct target target;
    bool is_fine = target_init(&target, options, error);
    if (is_fine) {
        struct compiler compiler;
        compiler_init(&compiler, options, &target, options->words);
        if (options->doc_name)
            is_fine = reference_print(&compiler, options->doc_name, error);
        else
            is_fine = compiler_list_points(&compiler, options->list_variables ?: options->list_points,
                                           options->list_variables != NULL);
        compiler_deinit(&compiler);
    }
    target_deinit(&target);
    return is_fine;
}

static bool act(struct options *options, GError **error)
{
    if (options->help)
        options_print_help();
    else if (options->version)
        print_version();
    else if (options->list_recipes)
        recipes_print_list();
    else if (options->shown_recipe)
        return recipe_print(options->shown_recipe, error);
    else if (options->list_points || options->list_variables || options->doc_name)
        return look_up(options, error);
    else if (options->check_system)
        return system_check(options);
    else if (options->interactive)
        return repl_run(options, error);
    else if (options->diff)
        return run_diff(options, error);
    else if (options->replay)
        return run_replay(options, error);
    else
        return run_script(options, error);
    return true;
}

static bool flush_stdout(GError **error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail_errno(error, "cannot write to standard output");
}

int main(int argc, char **argv)
{
    if (g_strcmp0(argv[0], PROBES_SWEEPER) == 0) {
        probes_run_sweeper();
        return EXIT_SUCCESS;
    }
    fill_closed_streams();
    output_adopt_stderr();
    inheritance_note();
    g_autoptr(GError) error = NULL;
    struct options options;
    bool is_fine = options_parse(&options, argc, argv, NULL, &error) && act(&options, &error) && flush_stdout(&error);
    if (error)
        notice("%s", error->message);
    options_deinit(&options);
    return is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
