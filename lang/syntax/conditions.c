/* The conditions of %( %): comparisons of literals and of facts about the system, joined by && and ||. */
#include "lang/syntax/parser.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/utsname.h>
#include <zlib.h>

/* The SystemTap release whose language this is. */
#define LANGUAGE_VERSION "4.8"

struct operand {
    enum {
        OPERAND_NUMBER,
        OPERAND_STRING,
        OPERAND_VERSION, /* ordered as versions are, and equal to a pattern that matches it */
        OPERAND_SETTING, /* likewise, or else a number */
    } kind;
    const char *text;
    int64_t number;
};

static GHashTable *read_kernel_config(struct syntax *syntax, const char *release, struct location where)
{
    struct arena *arena = syntax->arena;
    GHashTable *settings = name_table_create(arena);
    gzFile file = gzopen("/proc/config.gz", "re");
    if (!file)
        file = gzopen(arena_printf(arena, "/boot/config-%s", release), "re");
    if (!file) {
        report_warning(syntax->diagnostics, where,
                       "neither /proc/config.gz nor /boot/config-%s can be read, so each CONFIG_ name counts as unset",
                       release);
        return settings;
    }
    for (char line[4096]; gzgets(file, line, sizeof line);) {
        char *equals = strchr(g_strchomp(line), '=');
        if (equals && g_str_has_prefix(line, "CONFIG_"))
            g_hash_table_insert(settings, arena_strndup(arena, line, equals - line), arena_strdup(arena, equals + 1));
    }
    gzclose(file);
    return settings;
}

static bool look_up_fact(struct syntax *syntax, const struct lexeme *token, struct operand *fact)
{
    const char *name = token->text;
    struct utsname system;
    uname(&system);
    if (g_str_has_prefix(name, "CONFIG_")) {
        if (!syntax->kernel_config)
            syntax->kernel_config = read_kernel_config(syntax, system.release, token->location);
        const char *value = g_hash_table_lookup(syntax->kernel_config, name);
        *fact = (struct operand){OPERAND_SETTING, value ? value : "", value ? g_ascii_strtoll(value, NULL, 0) : 0};
        return true;
    }
    g_autofree char *version = g_strndup(system.release, strcspn(system.release, "-"));
    const struct {
        const char *name, *value;
    } facts[] = {
        {"kernel_v", version}, {"kernel_vr", system.release},     {"arch", system.machine},
        {"runtime", "kernel"}, {"systemtap_v", LANGUAGE_VERSION}, {"systemtap_privilege", "stapdev"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        if (strcmp(name, facts[i].name) == 0) {
            *fact = (struct operand){.kind = OPERAND_VERSION, .text = arena_strdup(syntax->arena, facts[i].value)};
            return true;
        }
    }
    *fact = (struct operand){.kind = OPERAND_NUMBER};
    return strcmp(name, "guru_mode") == 0;
}

static bool take_operand(struct syntax *syntax, struct token_range *tokens, struct operand *operand)
{
    bool is_negative = tokens->next < tokens->end && tokens->next->kind == '-';
    tokens->next += is_negative;
    if (tokens->next == tokens->end)
        return false;
    const struct lexeme *token = tokens->next;
    *operand = (struct operand){.kind = token->kind == TOKEN_STRING ? OPERAND_STRING : OPERAND_NUMBER, token->text};
    bool is_valid = token->kind == TOKEN_NUMBER ? token_number(token->text, &operand->number)
                    : token->kind == TOKEN_NAME ? !is_negative && look_up_fact(syntax, token, operand)
                                                : !is_negative && token->kind == TOKEN_STRING;
    if (is_negative)
        operand->number = (int64_t)(0 - (uint64_t)operand->number);
    tokens->next += is_valid;
    return is_valid;
}

/* False if the two cannot be compared. */
static bool order_of(struct operand left, struct operand right, bool is_equality, int *order)
{
    if (left.kind == OPERAND_NUMBER || right.kind == OPERAND_NUMBER) {
        *order = (left.number > right.number) - (left.number < right.number);
        return left.kind == right.kind || left.kind == OPERAND_SETTING || right.kind == OPERAND_SETTING;
    }
    if (left.kind == OPERAND_STRING)
        *order = strcmp(left.text, right.text);
    else if (is_equality && strpbrk(right.text, "*?["))
        *order = fnmatch(right.text, left.text, FNM_NOESCAPE);
    else
        *order = strverscmp(left.text, right.text);
    return true;
}

static bool take_comparison(struct syntax *syntax, struct token_range *tokens, bool *result)
{
    struct operand left, right;
    if (!take_operand(syntax, tokens, &left) || tokens->next == tokens->end || tokens->next->kind != TOKEN_COMPARE ||
        tokens->next->text[1] == '~')
        return false;
    const char *sign = tokens->next++->text;
    int order = 0;
    if (!take_operand(syntax, tokens, &right))
        return false;
    if (!order_of(left, right, sign[0] == '=' || sign[0] == '!', &order)) {
        tokens->next--;
        return false;
    }
    *result = sign[0] == '!' ? order != 0 : order == 0 ? sign[1] == '=' : sign[0] == (order < 0 ? '<' : '>');
    return true;
}

bool evaluate_condition(struct syntax *syntax, struct token_range tokens, struct location where, bool *result)
{
    bool any = false, all = true, holds = false;
    while (take_comparison(syntax, &tokens, &holds)) {
        all = all && holds;
        if (tokens.next == tokens.end) {
            *result = any || all;
            return true;
        }
        if (tokens.next->kind == TOKEN_OR) {
            any = any || all;
            all = true;
        } else if (tokens.next->kind != TOKEN_AND) {
            break;
        }
        tokens.next++;
    }
    report_error(syntax->diagnostics, tokens.next < tokens.end ? tokens.next->location : where,
                 "a condition compares two numbers or two strings");
    report_help(syntax->diagnostics, "it may name kernel_v, kernel_vr, arch, systemtap_v, systemtap_privilege, "
                                     "runtime, guru_mode or CONFIG_NAME, and use && and ||");
    return false;
}
