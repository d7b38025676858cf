/* The operators that start with '@'. */
#include "lang/bpf/aggregate.h"
#include "lang/check/checker.h"
#include "lang/check/constants.h"
#include "lang/limits.h"
#include "lang/syntax/tokens.h"

static const char *const extractors[] = {
    [EXTRACT_COUNT] = "@count", [EXTRACT_SUM] = "@sum", [EXTRACT_MIN] = "@min",
    [EXTRACT_MAX] = "@max",     [EXTRACT_AVG] = "@avg", [EXTRACT_VARIANCE] = "@variance"};

bool find_extractor(const char *name, enum extractor *extractor)
{
    for (*extractor = 0; *extractor < G_N_ELEMENTS(extractors); ++*extractor)
        if (strcmp(name, extractors[*extractor]) == 0)
            return true;
    return false;
}

/* SystemTap's @variance may be given a precision, which an exact result has no use for. */
static struct term *check_extractor(struct checker *checker, const struct node *node, enum extractor extractor)
{
    if (node->count != 1 && (node->count != 2 || extractor != EXTRACT_VARIANCE))
        return wrong(checker, node->location, "this is written %s(AGGREGATE)", node->text);
    struct term *term = term_create(checker, TERM_EXTRACT, TYPE_LONG, node->location);
    term->extractor = extractor;
    return term_append(checker, term, check_place(checker, node->children[0], USE_READ | USE_AGGREGATE));
}

bool is_histogram(const struct node *node)
{
    return node->kind == NODE_OPERATOR &&
           (strcmp(node->text, "@hist_log") == 0 || strcmp(node->text, "@hist_linear") == 0);
}

static bool check_linear_range(struct checker *checker, const struct node *node, struct histogram *histogram)
{
    int64_t *bounds[] = {&histogram->low, &histogram->high, &histogram->step};
    for (unsigned i = 0; i < G_N_ELEMENTS(bounds); i++) {
        const struct term *bound = check_typed(checker, node->children[i + 1], TYPE_LONG);
        if (bound->kind != TERM_NUMBER)
            check_error(checker, bound->location, "a histogram's range must be constant");
        if (bound->kind != TERM_NUMBER || bound->is_wrong)
            return false;
        *bounds[i] = bound->number;
    }
    if (histogram->step <= 0 || histogram->high < histogram->low) {
        check_error(checker, node->location, "a histogram needs LOW <= HIGH, and a STEP above 0");
        return false;
    }
    uint64_t steps = ((uint64_t)histogram->high - (uint64_t)histogram->low) / (uint64_t)histogram->step;
    if (steps > MAX_HISTOGRAM_BUCKETS - 3) {
        check_error(checker, node->location, "a histogram can have at most %d buckets; use a larger step",
                    MAX_HISTOGRAM_BUCKETS);
        return false;
    }
    histogram->kind = HISTOGRAM_LINEAR;
    histogram->buckets = steps + 3;
    return true;
}

struct term *check_histogram(struct checker *checker, const struct node *node)
{
    bool is_linear = strcmp(node->text, "@hist_linear") == 0;
    if (node->count != (is_linear ? 4 : 1))
        return wrong(checker, node->location, "this is written %s(AGGREGATE%s)", node->text,
                     is_linear ? ", LOW, HIGH, STEP" : "");
    struct term *place = check_place(checker, node->children[0], USE_READ | USE_AGGREGATE);
    struct histogram wanted = {.kind = HISTOGRAM_LOG, .buckets = LOG_BUCKETS};
    if (place->is_wrong || (is_linear && !check_linear_range(checker, node, &wanted)))
        return wrong_term(checker, node->location);

    struct global *global = place->variable->global;
    const struct histogram *has = &global->histogram;
    if (has->kind == HISTOGRAM_NONE) {
        global->histogram = wanted;
        global->histogram_use = node->location;
    } else if (has->kind != wanted.kind || has->low != wanted.low || has->high != wanted.high ||
               has->step != wanted.step) {
        check_error(checker, node->location, "'%s' can have only one kind of histogram", place->variable->name);
        report_note(checker->diagnostics, global->histogram_use, "it already has another");
    }
    return term_append(checker, term_create(checker, TERM_HISTOGRAM, TYPE_STRING, node->location), place);
}

static struct term *refuse_histogram(struct checker *checker, const struct node *node)
{
    return wrong(checker, node->location, "a histogram can only be printed, indexed, or gone through by foreach");
}

static struct term *check_defined(struct checker *checker, const struct node *node)
{
    if (node->count != 1)
        return wrong(checker, node->location, "this is written @defined(EXPRESSION)");
    guint saved_count = count_saved(checker);
    const struct term *tried = try_value(checker, node->children[0]);
    forget_saved(checker, saved_count);
    if (tried && tried->kind == TERM_LOCAL && !tried->variable->is_written)
        tried = NULL;
    struct term *term = term_number(checker, tried != NULL, node->location);
    term->is_decided = true;
    return term;
}

static struct term *check_choose_defined(struct checker *checker, const struct node *node)
{
    if (node->count != 2)
        return wrong(checker, node->location, "this is written @choose_defined(EXPRESSION, FALLBACK)");
    struct term *tried = try_value(checker, node->children[0]);
    return tried ? tried : check_value(checker, node->children[1]);
}

static struct term *check_constant(struct checker *checker, const struct node *node)
{
    if (node->count != 1 || node->children[0]->kind != NODE_STRING)
        return wrong(checker, node->location, "this is written @const(\"NAME\")");
    int64_t value = 0;
    struct guess guess = {.written = node->children[0]->text};
    if (find_constant(&guess, &value))
        return term_number(checker, value, node->location);
    struct term *term =
        wrong(checker, node->location, "there are no C headers to read, and '%s' is not built in", guess.written);
    guess_report(&guess, checker->diagnostics);
    return term;
}

static struct term *check_string_limit(struct checker *checker, const struct node *node)
{
    return term_number(checker, checker->options->limits.string_length, node->location);
}

static struct term *refuse_counter(struct checker *checker, const struct node *node)
{
    return wrong(checker, node->location, "@perf is not supported; count with a perf.* probe instead");
}

struct term *check_operator(struct checker *checker, const struct node *node)
{
    static const struct {
        const char *name;
        struct term *(*check)(struct checker *checker, const struct node *node);
    } operators[] = {
        {"@cast", check_target},
        {"@var", check_target},
        {"@entry", check_entry},
        {"@const", check_constant},
        {"@defined", check_defined},
        {"@choose_defined", check_choose_defined},
        {"@hist_log", refuse_histogram},
        {"@hist_linear", refuse_histogram},
        {"@MAXSTRINGLEN", check_string_limit},
        {"@perf", refuse_counter},
    };
    enum extractor extractor = EXTRACT_COUNT;
    if (find_extractor(node->text, &extractor))
        return check_extractor(checker, node, extractor);
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (strcmp(node->text, operators[i].name) == 0)
            return operators[i].check(checker, node);

    struct guess guess = {.written = node->text};
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        guess_offer(&guess, operators[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(extractors); i++)
        guess_offer(&guess, extractors[i]);
    guess_offer_all(&guess, library_macros(&checker->index->syntax));
    FOR_EACH (const struct macro *, macro, checker->index->script->macros)
        guess_offer(&guess, macro->name);
    check_error(checker, node->location, "unknown macro or operator '%s'", node->text);
    guess_report(&guess, checker->diagnostics);
    return wrong_term(checker, node->location);
}
