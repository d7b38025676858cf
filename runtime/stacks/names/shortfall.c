#include "runtime/stacks/names/shortfall.h"

enum {
    MOST_EXAMPLES = 3,
    MOST_TALLIES = 256, /* of each kind; a long run can see any number of files */
};

/* Each follows the list of the files or processes concerned. */
static const char *const explanations[GAP_COUNT] = {
    [GAP_STRIPPED] = "stripped; install the debug symbols, or pass --debug-dir or --debuginfod",
    [GAP_NO_SYMBOL] = "no symbol covers the code",
    [GAP_FILE_LOST] = "gone or rewritten before it could be read",
    [GAP_NO_JIT_MAP] = ("JIT code with no perf map or jitdump of its own; run node with --perf-prof, or java with "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"),
    [GAP_NOT_IN_JIT_MAP] = "JIT code that its perf map or jitdump does not name for that moment",
    [GAP_KERNEL] = "code that has no symbol, or has been unloaded",
};

/* A file, or a reason for a cut. */
struct tally {
    char *label;
    uint64_t stacks, last_stack;
};

struct shortfall {
    GHashTable *noted; /* ids of the stacks that lack something */
    uint64_t cut, unnamed;
    GHashTable *cuts, *gaps[GAP_COUNT]; /* tallies by label */
};

static GHashTable *new_tallies(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

struct shortfall *shortfall_create(void)
{
    struct shortfall *shortfall = g_new(struct shortfall, 1);
    *shortfall = (struct shortfall){.noted = g_hash_table_new(NULL, NULL), .cuts = new_tallies()};
    for (size_t i = 0; i < GAP_COUNT; i++)
        shortfall->gaps[i] = new_tallies();
    return shortfall;
}

void shortfall_destroy(struct shortfall *shortfall)
{
    for (size_t i = 0; i < GAP_COUNT; i++)
        g_hash_table_destroy(shortfall->gaps[i]);
    g_hash_table_destroy(shortfall->cuts);
    g_hash_table_destroy(shortfall->noted);
    g_free(shortfall);
}

static void count(GHashTable *tallies, const char *label, uint64_t stack)
{
    struct tally *tally = g_hash_table_lookup(tallies, label);
    if (!tally && g_hash_table_size(tallies) == MOST_TALLIES)
        return;
    if (!tally) {
        tally = g_memdup2(&(struct tally){.label = g_strdup(label)}, sizeof *tally);
        g_hash_table_insert(tallies, tally->label, tally);
    }
    tally->stacks += !tally->stacks || tally->last_stack != stack;
    tally->last_stack = stack;
}

void shortfall_note(struct shortfall *shortfall, const struct stack *stack)
{
    bool has_gaps = false;
    for (uint32_t i = 0; i < stack->frame_count; i++)
        has_gaps |= ((const struct place *)stack->frames[i].place)->gap != GAP_NONE;
    if ((!has_gaps && !stack->truncated) || !g_hash_table_add(shortfall->noted, GSIZE_TO_POINTER(stack->id)))
        return;
    shortfall->unnamed += has_gaps;
    shortfall->cut += stack->truncated != NULL;
    if (stack->truncated)
        count(shortfall->cuts, stack->truncated, stack->id);
    for (uint32_t i = 0; i < stack->frame_count; i++) {
        const struct place *place = (const struct place *)stack->frames[i].place;
        if (place->gap != GAP_NONE)
            count(shortfall->gaps[place->gap], *place->key.origin->label ? place->key.origin->label : "a file",
                  stack->id);
    }
}

void shortfall_forget(struct shortfall *shortfall, uint64_t id)
{
    g_hash_table_remove(shortfall->noted, GSIZE_TO_POINTER(id));
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return a->stacks != b->stacks ? (a->stacks < b->stacks) - (a->stacks > b->stacks) : strcmp(a->label, b->label);
}

static GList *commonest_first(GHashTable *tallies)
{
    return g_list_sort(g_hash_table_get_values(tallies), compare_tallies);
}

static const char *plural(uint64_t number)
{
    return number == 1 ? "" : "s";
}

static void append_examples(GString *line, GHashTable *tallies, const char *separator)
{
    g_autoptr(GList) sorted = commonest_first(tallies);
    unsigned shown = 0;
    for (const GList *item = sorted; item && shown < MOST_EXAMPLES; item = item->next)
        g_string_append_printf(line, "%s%s", shown++ ? separator : "", ((const struct tally *)item->data)->label);
    if (g_hash_table_size(tallies) > shown)
        g_string_append_printf(line, " and %s%u more", g_hash_table_size(tallies) == MOST_TALLIES ? "at least " : "",
                               g_hash_table_size(tallies) - shown);
}

static void print_each(GHashTable *tallies, const char *what, const char *explanation)
{
    g_autoptr(GList) sorted = commonest_first(tallies);
    for (const GList *item = sorted; item; item = item->next) {
        const struct tally *tally = item->data;
        notice("  %" G_GUINT64_FORMAT " stack%s %s %s%s%s", tally->stacks, plural(tally->stacks), what, tally->label,
               explanation ? ": " : "", explanation ?: "");
    }
}

void shortfall_print(const struct shortfall *shortfall, bool in_detail)
{
    if (!shortfall->cut && !shortfall->unnamed)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    if (shortfall->cut) {
        g_string_printf(line, "%" G_GUINT64_FORMAT " stack%s cut (", shortfall->cut,
                        shortfall->cut == 1 ? " was" : "s were");
        append_examples(line, shortfall->cuts, "; ");
        g_string_append(line, shortfall->unnamed ? "); " : ")");
    }
    if (shortfall->unnamed)
        g_string_append_printf(line, "%" G_GUINT64_FORMAT " stack%s had unnamed frames", shortfall->unnamed,
                               plural(shortfall->unnamed));
    for (size_t gap = 0, shown = 0; gap < GAP_COUNT; gap++) {
        if (!g_hash_table_size(shortfall->gaps[gap]))
            continue;
        g_string_append(line, shown++ ? ", and in " : " in ");
        append_examples(line, shortfall->gaps[gap], ", ");
        g_string_append_printf(line, " (%s)", explanations[gap]);
    }
    notice("%s", line->str);
    if (!in_detail)
        return;
    print_each(shortfall->cuts, "cut:", NULL);
    for (size_t gap = 0; gap < GAP_COUNT; gap++)
        print_each(shortfall->gaps[gap], "with unnamed frames in", explanations[gap]);
}
