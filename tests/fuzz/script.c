/*
 * Compiles any bytes as a script, down to BPF, against part of the library and a made-up set of probe points. Changed
 * bytes seldom get past the parser, so most mutations move whole words and lines.
 */
#include "lang/bpf/emit.h"
#include "lang/compile.h"
#include "runtime/embedded.h"
#include "tests/unit/fake_sites.h"

enum {
    CPUS = 2,
};

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed);

static const char *const library_names[] = {
    "/context.stp", "/logging.stp", "/memory_formats.stp", "/regex.stp",    "/stacks.stp",
    "/strings.stp", "/system.stp",  "/this.stp",           "/tokenize.stp",
};
static struct source library[G_N_ELEMENTS(library_names)];

/* Each compilation indexes its library anew, and the whole of it would take longer than the script. */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(library); i++) {
        for (size_t j = 0; j < embedded_library.count; j++)
            if (g_str_has_suffix(embedded_library.files[j].name, library_names[i]))
                library[i] = embedded_library.files[j];
        g_assert_nonnull(library[i].text);
    }
    return 0;
}

struct stretch {
    size_t start, end;
};

static bool is_in_word(uint8_t byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte == '@';
}

static bool is_in_line(uint8_t byte)
{
    return byte != '\n';
}

static struct stretch pick(const uint8_t *data, size_t size, bool (*is_inside)(uint8_t), unsigned *seed)
{
    size_t start = rand_r(seed) % (size + 1);
    while (start < size && !is_inside(data[start]))
        start++;
    size_t end = start;
    while (start > 0 && is_inside(data[start - 1]))
        start--;
    while (end < size && is_inside(data[end]))
        end++;
    return (struct stretch){start, end};
}

/* Puts a word or a line of `other` in place of one of `data`, or a line after one. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed)
{
    bool (*is_inside)(uint8_t) = rand_r(&seed) % 3 ? is_in_line : is_in_word;
    struct stretch old = pick(data, size, is_inside, &seed), new = pick(other, other_size, is_inside, &seed);
    if (is_inside == is_in_line && new.start > 0 && rand_r(&seed) % 4) {
        old.start = old.end;
        new.start--;
    }
    g_autoptr(GByteArray) mixed = g_byte_array_sized_new(room);
    g_byte_array_append(mixed, data, old.start);
    g_byte_array_append(mixed, other + new.start, new.end - new.start);
    g_byte_array_append(mixed, data + old.end, size - old.end);
    memcpy(out, mixed->data, MIN(mixed->len, room));
    return MIN(mixed->len, room);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size, room);
    return LLVMFuzzerCustomCrossOver(data, size, data, size, data, room, seed);
}

static void emit_program(const struct ir_program *program)
{
    g_autoptr(GError) error = NULL;
    struct layout *layout = layout_create(program, CPUS, &error);
    g_assert_true((layout == NULL) == (error != NULL));
    if (!layout)
        return;
    FOR_EACH (const struct ir_handler *, handler, program->handlers)
        if (hook_is_kernel(handler->hook))
            code_destroy(emit_handler(layout, handler, (struct emit_options){0}));
    layout_destroy(layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const arguments[] = {"41", "two words", "-3", "1 + 2", "\"quoted\"", "%(", NULL};
    struct source script = {.name = "fuzz.stp", .text = (const char *)data, .length = size};
    struct compile_options options = {.arguments = arguments,
                                      .library = library,
                                      .library_count = G_N_ELEMENTS(library),
                                      .resolver = &fake_resolver,
                                      .limits = DEFAULT_LIMITS};
    g_autoptr(GString) messages = g_string_new(NULL);
    struct diagnostics diagnostics = {.text = messages};
    struct ir_program *program = compile(&script, &options, &diagnostics);
    g_assert_true((program == NULL) == (diagnostics.errors > 0));
    g_assert_true(program || messages->len > 0);
    g_assert_true(g_utf8_validate(messages->str, (gssize)messages->len, NULL));
    if (program)
        emit_program(program);
    ir_program_destroy(program);
    return 0;
}
