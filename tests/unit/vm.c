/* The interpreter's arrays, aggregates and deferred text, through its interface to the kernel side. */
#include "lang/bpf/abi.h"
#include "runtime/vm/iterator.h"
#include "runtime/vm/statistics.h"

struct fixture {
    struct ir_program *program;
    struct ir_global *array;
    struct stacks *stacks;
    struct vm *vm;
};

static void set_up(struct fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    static const struct frame_name name = {.function = "leaf"};
    static const struct code_place places[] = {{.module = "/one", .names = &name, .name_count = 1}, {.module = "/two"}};
    static const struct frame frames[] = {{0x1000, &places[0]}, {0x1000, &places[1]}};
    fixture->program = ir_program_create(DEFAULT_LIMITS);
    fixture->array = ir_add_global(fixture->program, "array", (struct location){0});
    fixture->array->type = fixture->array->key_types[0] = TYPE_LONG;
    fixture->array->key_count = 1;
    fixture->stacks = stacks_create(&(struct stacks_options){0});
    for (int i = 0; i < 2; i++)
        stacks_add(fixture->stacks, &(struct stack){.id = i + 1, .frames = &frames[i], .frame_count = 1});
    fixture->vm = vm_create(fixture->program, &(struct vm_options){.stacks = fixture->stacks});
}

static void tear_down(struct fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    vm_destroy(fixture->vm);
    stacks_destroy(fixture->stacks);
    ir_program_destroy(fixture->program);
    g_assert_cmpuint(value_memory, ==, 0);
}

enum {
    KEYS = 300,
};

/* Each key's value is the round that inserted it, so the order of insertion is that of the values. */
static void check_order(struct fixture *fixture, const int64_t *model, int direction, int64_t limit)
{
    struct iterator *iterator = iterator_create(fixture->vm, &fixture->vm->variables[0], NULL, 1,
                                                (struct ir_order){.direction = direction, .column = 1}, limit);
    int64_t sign = direction < 0 ? -1 : 1, previous = INT64_MIN;
    for (int64_t taken = 0; taken < limit; taken++) {
        int next = -1;
        for (int key = 0; key < KEYS; key++)
            if (model[key] && sign * model[key] > previous && (next < 0 || sign * model[key] < sign * model[next]))
                next = key;
        if (next < 0)
            break;
        g_assert_true(iterator_step(&iterator));
        g_assert_cmpint(iterator_item(iterator, 0).number, ==, next);
        previous = sign * model[next];
    }
    g_assert_false(iterator_step(&iterator));
}

static void test_array_against_model(struct fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t model[KEYS] = {0};
    for (int round = 1; round < 100000; round++) {
        union value key = number_value(g_rand_int_range(random, 0, KEYS));
        if (g_rand_int_range(random, 0, 10) < round / 5000 % 10) {
            variable_delete(fixture->vm, &fixture->vm->variables[0], &key, 0);
            model[key.number] = 0;
        } else {
            union value *element = vm_element(fixture->vm, fixture->array, &key);
            g_assert_cmpint(element->number, ==, model[key.number]);
            if (!element->number)
                element->number = model[key.number] = round;
        }
        if (round % 500 == 0)
            check_order(fixture, model, g_rand_int_range(random, -1, 2), 1 << g_rand_int_range(random, 0, 10));
    }
}

static int64_t variance_of(int64_t base, int64_t step, int count)
{
    struct aggregate aggregate = {0};
    for (int i = 0; i < count; i++)
        aggregate_sample(&aggregate, &(struct histogram){0}, base + i * step);
    return aggregate_extract(&aggregate, EXTRACT_VARIANCE);
}

/* That of N evenly spaced samples is step^2 N (N + 1) / 12, wherever they start. */
static void test_variance(void)
{
    const int64_t bases[] = {0, -500, INT64_MIN, INT64_MAX - (1LL << 40), 1700000000000000000};
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        g_assert_cmpint(variance_of(bases[i], 1, 10), ==, 9);
        g_assert_cmpint(variance_of(bases[i], 7, 1000), ==, 4087416);
        g_assert_cmpint(variance_of(bases[i], 3000000000, 2), ==, 4500000000000000000);
        g_assert_cmpint(variance_of(bases[i], 1, 1), ==, 0);
    }
    g_assert_cmpint(variance_of(INT64_MIN, INT64_MAX, 2), ==, INT64_MAX);
}

static void test_import(struct fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    /* "<", stack 1 in STYLE_NAME, ">", and stack 1 itself. */
    static const char bytes[] = "<\0\5\14\0\0\0\10\0\1\0\0\0\0\0\0\0>\0\0\10\0\1\0\0\0\0\0\0\0";
    for (size_t length = 1; length < sizeof bytes; length++) {
        struct string *string = vm_import_string(fixture->vm, bytes, length);
        struct string *text = string_as_text(fixture->vm, string);
        bool is_whole = length == sizeof bytes - 1;
        g_assert_cmpstr(text->bytes, ==,
                        length < 17    ? "<"
                        : length == 17 ? "<leaf"
                        : is_whole     ? "<leaf>0x1000 "
                                       : "<leaf>");
        g_assert_true(string->has_stacks == is_whole);
        string_release(string);
        string_release(text);
    }
}

static void test_stacks_compare_by_frames(struct fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    struct string *strings[] = {string_from_stack(1), string_from_stack(1), string_from_stack(2),
                                text_value("0x1000 ").string, text_value("0x0").string};
    g_assert_cmpint(string_compare(fixture->vm, strings[0], strings[1]), ==, 0);
    g_assert_cmpint(string_compare(fixture->vm, strings[0], strings[2]), !=, 0);
    g_assert_cmpint(string_compare(fixture->vm, strings[0], strings[3]), ==, 0);
    g_assert_cmpint(string_compare(fixture->vm, strings[0], strings[4]), >, 0);

    const struct format *format = format_parse(fixture->program->arena, "%s|%.3s", NULL);
    struct string *formatted =
        format_string(fixture->vm, format, (union value[]){{.string = strings[2]}, {.string = strings[2]}});
    uint64_t id = 0;
    g_assert_true(string_stack_at(formatted, 0, &id));
    g_assert_cmpuint(id, ==, 2);
    g_assert_cmpstr(formatted->bytes + STACK_TOKEN_SIZE, ==, "|0x1");
    string_release(formatted);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        string_release(strings[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/vm/array-against-model", struct fixture, NULL, set_up, test_array_against_model, tear_down);
    g_test_add("/vm/import", struct fixture, NULL, set_up, test_import, tear_down);
    g_test_add("/vm/stacks-compare-by-frames", struct fixture, NULL, set_up, test_stacks_compare_by_frames, tear_down);
    g_test_add_func("/vm/variance", test_variance);
    return g_test_run();
}
