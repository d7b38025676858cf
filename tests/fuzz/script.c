/* Compiles any bytes as a script, against the real library and a made-up set of probe points. */
#include "lang/compile.h"
#include "runtime/embedded.h"
#include "tests/unit/fake_sites.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const arguments[] = {"41", "two words", "-3", "1 + 2", "\"quoted\"", "%(", NULL};
    struct source script = {.name = "fuzz.stp", .text = (const char *)data, .length = size};
    struct compile_options options = {.arguments = arguments,
                                      .library = embedded_library.files,
                                      .library_count = embedded_library.count,
                                      .resolver = &fake_resolver,
                                      .limits = DEFAULT_LIMITS};
    g_autoptr(GString) messages = g_string_new(NULL);
    struct diagnostics diagnostics = {.text = messages};
    struct ir_program *program = compile(&script, &options, &diagnostics);
    g_assert_true((program == NULL) == (diagnostics.errors > 0));
    g_assert_true(program || messages->len > 0);
    g_assert_true(g_utf8_validate(messages->str, (gssize)messages->len, NULL));
    ir_program_destroy(program);
    return 0;
}
