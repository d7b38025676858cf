/* Which sites share a handler, and what the library's index finds. */
#include "lang/library.h"
#include "runtime/embedded.h"
#include "tests/unit/fake_sites.h"

static struct compile_options options(void)
{
    return (struct compile_options){.library = embedded_library.files,
                                    .library_count = embedded_library.count,
                                    .resolver = &fake_resolver,
                                    .limits = DEFAULT_LIMITS};
}

/* `expected` has the names of each handler's sites, with a '|' after each handler. */
static void check_handlers(const char *text, const char *expected)
{
    struct source script = {.name = "test", .text = text, .length = strlen(text)};
    struct compile_options chosen = options();
    g_autoptr(GString) messages = g_string_new(NULL);
    struct ir_program *program = compile(&script, &chosen, &(struct diagnostics){.text = messages});
    g_assert_cmpstr(messages->str, ==, "");
    g_autoptr(GString) found = g_string_new(NULL);
    FOR_EACH (const struct ir_handler *, handler, program->handlers) {
        FOR_EACH (const struct site *, site, handler->sites)
            g_string_append(found, site->texts[SITE_FUNCTION]);
        g_string_append_c(found, '|');
    }
    g_assert_cmpstr(found->str, ==, expected);
    ir_program_destroy(program);
}

static void test_sharing(void)
{
    check_handlers("probe call.* { println(name, $file) }", "abcd|");
    check_handlers("probe call.a, call.c { println(name) }", "ac|");
    check_handlers("probe call.* { println(@choose_defined($extra, 0)) }", "ab|cd|");
    check_handlers("probe call.* { file = $file; println(file->next) }", "abc|d|");
    check_handlers("probe call.* { file = $file; println(@defined($extra), file->next) }", "ab|c|d|");
}

static void test_aliases(void)
{
    check_handlers("probe x = call.* { unread = $extra } probe x { println(name) }", "abcd|");
    check_handlers("probe x = call.a {} probe y = call.b {} probe x, y { println(name) }", "a|b|");
    check_handlers("probe x = call.a, call.b { } probe x.return { println(name) }", "ab|");
    check_handlers("probe x = call { } probe x.a, x.c { println(name) }", "ac|");
    check_handlers("global on = 1 probe x = call { } probe x.a if (on), x.c { println(name) }", "a|c|");
    check_handlers("probe x = call.none !, call.b !, call.c { } probe x { println(name) }", "b|");
    check_handlers("probe call.b = call.b { } probe call.* { println(name) }", "b|acd|");
}

static void test_entry(void)
{
    check_handlers("probe call.*.return { println(@entry($file)) }", "abcd|abcd|");
    check_handlers("probe call.*.return { println(@entry($file)->next) }", "abc|abc|d|d|");
    check_handlers("probe call.*.return { println(@choose_defined(@entry($extra), 0)) }", "ab|cd|cd|");
    check_handlers("probe call.*.return { println(@defined(@entry($file))) }", "abcd|");
}

static void test_error_in_library(void)
{
    static const char library_text[] = "function outer() { return inner() }\nfunction inner() { return @var(\"v\") }\n";
    static const char text[] = "probe begin { println(outer()) }";
    struct source library = {"library.stp", library_text, sizeof library_text - 1, .is_library = true};
    struct source script = {"test", text, .length = sizeof text - 1};
    struct compile_options chosen = {.library = &library, .library_count = 1, .resolver = &fake_resolver};
    g_autoptr(GString) messages = g_string_new(NULL);
    g_assert_null(compile(&script, &chosen, &(struct diagnostics){.text = messages}));
    g_assert_true(g_str_has_prefix(messages->str, "test:1:23: error: there is no such variable"));
    g_assert_nonnull(strstr(messages->str, "library.stp:2:27: note"));
}

static GPtrArray *definitions_of(struct arena *arena, const char *text, bool *is_incomplete)
{
    struct source *script = ARENA_NEW(arena, struct source, 1);
    *script = (struct source){.name = "test", .text = text, .length = strlen(text)};
    struct compile_options chosen = options();
    g_autoptr(GString) messages = g_string_new(NULL);
    return script_definitions(arena, script, &chosen, &(struct diagnostics){.text = messages}, is_incomplete);
}

static void test_incomplete(void)
{
    static const struct {
        const char *text;
        bool is_incomplete;
    } cases[] = {
        {"probe begin {", true},        {"function f(a,", true},     {"/* open", true},
        {"@define a %( 1", true},       {"global a,", true},         {"probe begin { ) ", false},
        {"probe begin { \"a }", false}, {"probe begin { }}", false},
    };
    g_autoptr(arena_t) arena = arena_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bool is_incomplete = !cases[i].is_incomplete;
        g_assert_null(definitions_of(arena, cases[i].text, &is_incomplete));
        g_assert_cmpint(is_incomplete, ==, cases[i].is_incomplete);
    }
}

static void test_definitions(void)
{
    g_autoptr(arena_t) arena = arena_create();
    bool is_incomplete = false;
    const GPtrArray *found = definitions_of(arena,
                                            "global a%[4], b = \"x\"\n/**\n * Adds.\n * Twice.\n */\n"
                                            "function f:long(x:long, y) { }\n/* plain */ probe p.q = begin { }",
                                            &is_incomplete);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const struct definition *, definition, found)
        g_string_append_printf(text, "%s<%s> ", definition->signature, definition->documentation);
    g_assert_cmpstr(text->str, ==, "a%[4]<> b = \"x\"<> f:long(x:long, y)<Adds.\nTwice.> p.q<> ");
}

/* The index finds a definition by the start of its line, so one that is indented would be lost. */
static void test_library_is_indexed(void)
{
    g_autoptr(arena_t) arena = arena_create();
    struct compile_options chosen = options();
    const GPtrArray *definitions = library_definitions(arena, &chosen);
    g_assert_cmpuint(definitions->len, >, 100);
    FOR_EACH (const struct definition *, definition, definitions)
        if (definition->location.column != 1)
            g_error("%s does not start its line", definition->name);
    for (size_t i = 0; i < embedded_library.count; i++) {
        g_autoptr(GString) messages = g_string_new(NULL);
        check_syntax(&embedded_library.files[i], &chosen, &(struct diagnostics){.text = messages});
        g_assert_cmpstr(messages->str, ==, "");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/handlers/sharing", test_sharing);
    g_test_add_func("/handlers/aliases", test_aliases);
    g_test_add_func("/handlers/entry", test_entry);
    g_test_add_func("/handlers/error-in-library", test_error_in_library);
    g_test_add_func("/definitions/incomplete", test_incomplete);
    g_test_add_func("/definitions/listed", test_definitions);
    g_test_add_func("/definitions/library", test_library_is_indexed);
    return g_test_run();
}
