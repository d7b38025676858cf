/* Regular expressions: against the C library's matcher on random patterns, and what is refused. */
#include "lang/regex.h"
#include "runtime/bpf/regex.h"

#include <regex.h>
#include <string.h>

static int64_t match(const char *pattern, const char *text, int group)
{
    static struct matcher matcher;
    g_autoptr(arena_t) arena = arena_create();
    g_autoptr(GError) error = NULL;
    const char *program = regex_compile(arena, pattern, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(regex_word(program, 0), ==, strlen(program));
    matcher_start(&matcher, group);
    for (size_t length = strlen(text); !matcher_step(&matcher, program, text, length);)
        ;
    return matcher_result(&matcher);
}

static int64_t span(int64_t start, int64_t end)
{
    return start << 32 | end;
}

static void append_pattern(GRand *random, GString *pattern, int depth)
{
    static const char *const atoms[] = {"a", "b", "c", ".", "[ab]", "[^a]", "[[:alpha:]]", "[b-c]"};
    static const char *const repeats[] = {"", "", "", "*", "+", "?", "{2}", "{0,2}", "{2,}", "{0}"};
    for (int count = g_rand_int_range(random, 1, 4); count--;) {
        if (depth && g_rand_int_range(random, 0, 3) == 0) {
            g_string_append_c(pattern, '(');
            append_pattern(random, pattern, depth - 1);
            if (g_rand_boolean(random))
                append_pattern(random, g_string_append_c(pattern, '|'), depth - 1);
            g_string_append_c(pattern, ')');
        } else {
            g_string_append(pattern, atoms[g_rand_int_range(random, 0, G_N_ELEMENTS(atoms))]);
        }
        g_string_append(pattern, repeats[g_rand_int_range(random, 0, G_N_ELEMENTS(repeats))]);
    }
}

static void test_against_libc(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 1000; round++) {
        g_autoptr(GString) pattern = g_string_new(round % 5 ? "" : "^");
        append_pattern(random, pattern, 2);
        g_string_append(pattern, round % 7 ? "" : "$");
        regex_t reference;
        g_assert_cmpint(regcomp(&reference, pattern->str, REG_EXTENDED), ==, 0);
        for (int length = 0; length < 10; length++) {
            char text[10] = "";
            for (int i = 0; i < length; i++)
                text[i] = "aabc1"[g_rand_int_range(random, 0, 5)];
            regmatch_t found;
            int64_t expected = regexec(&reference, text, 1, &found, 0) ? -1 : span(found.rm_so, found.rm_eo);
            if (match(pattern->str, text, 0) != expected || (match(pattern->str, text, -1) < 0) != (expected < 0))
                g_test_fail_printf("%s on \"%s\"", pattern->str, text);
        }
        regfree(&reference);
    }
}

static void test_groups(void)
{
    g_assert_cmpint(match("(a*)(a*)", "aaa", 1), ==, span(0, 3));
    g_assert_cmpint(match("(a*)(a*)", "aaa", 2), ==, span(3, 3));
    g_assert_cmpint(match("x(a|b)+", "-xaab", 1), ==, span(4, 5));
    g_assert_cmpint(match("(a)|(b)", "-b", 1), ==, span(0, 0));
    g_assert_cmpint(match("(a|ab)(c|bcd)", "abcd", 2), ==, span(1, 4));
    g_assert_cmpint(match("[\xc3-\xff]\xa9", "caf\xc3\xa9", 0), ==, span(3, 5));
}

/* A matcher that backtracks would not finish. */
static void test_nested_repeats(void)
{
    g_autofree char *text = g_strnfill(100000, 'a');
    g_assert_cmpint(match("(a*)*(a|aa)+b", text, 0), ==, -1);
}

static void test_refusals(void)
{
    g_autofree char *deep = g_strnfill(100000, '(');
    const char *cases[][2] = {
        {"(a", "has no ')'"},
        {"a)", "has no '('"},
        {"[a", "has no ']'"},
        {"*a", "nothing to repeat"},
        {"a{2,1}", "at most"},
        {"a\\", "backslash"},
        {"[[:word:]]", "unknown"},
        {"[z-a]", "backwards"},
        {"((a{999}){999}){999}", "too large"},
        {"a{99999999999}", "too large"},
        {deep, "too many groups"},
    };
    g_autoptr(arena_t) arena = arena_create();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(regex_compile(arena, cases[i][0], &error));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/regex/against-libc", test_against_libc);
    g_test_add_func("/regex/groups", test_groups);
    g_test_add_func("/regex/nested-repeats", test_nested_repeats);
    g_test_add_func("/regex/refusals", test_refusals);
    return g_test_run();
}
