#include "runtime/export/recordings/contents.h"

#include "lang/ir/query.h"
#include "lib/safe_open.h"
#include "runtime/export/restore.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_RECORDING_BYTES = 0x7ffff000, /* the most that SQLite serialises, and that one read() gives */
};

/* Read, not mapped: the file may be cut short meanwhile. */
static struct recording *read_recording(int descriptor, GError **error)
{
    struct stat status;
    fstat(descriptor, &status);
    if (status.st_size > MAX_RECORDING_BYTES) {
        fail(error, "it is larger than 2 GiB, which no recording is");
        return NULL;
    }
    g_autofree char *bytes = g_malloc(status.st_size);
    ssize_t size = read(descriptor, bytes, status.st_size);
    if (size < 0)
        fail_errno(error, "cannot read it");
    return size < 0 ? NULL : recording_parse(database_read, bytes, size, error);
}

struct recording *recording_open(const char *path, GError **error)
{
    int descriptor = safe_open(NULL, path, 0, error);
    if (descriptor < 0)
        return NULL;
    struct recording *recording = read_recording(descriptor, error);
    close(descriptor);
    if (recording)
        recording->path = arena_strdup(recording->arena, path);
    else
        g_prefix_error(error, "%s: ", path);
    return recording;
}

void recording_close(struct recording *recording)
{
    if (recording)
        arena_destroy(recording->arena);
}

const struct invocation *recording_invocation(const struct recording *recording)
{
    return &recording->run.invocation;
}

const char *recording_losses(const struct recording *recording)
{
    return recording->run.losses;
}

/* -G is not passed on: the globals that it set are recorded with their values. */
void recording_set_options(const struct recording *recording, struct compile_options *options)
{
    options->replayed_globals = recording->globals;
    if (!options->arguments || !*options->arguments)
        options->arguments = recording->run.invocation.arguments;
}

static bool reaches_outside(const struct primitive *primitive)
{
    return primitive->flags & (HAS_EFFECT | READS_MEMORY) && primitive->id != PRIMITIVE_exit &&
           primitive->id != PRIMITIVE_abort && primitive->id != PRIMITIVE_random;
}

static const struct primitive *find_outside_call(const struct ir_function *function)
{
    FOR_EACH_INSTRUCTION (instruction, function)
        if (instruction->opcode == IR_PRIMITIVE && reaches_outside(instruction->primitive))
            return instruction->primitive;
    return NULL;
}

bool recording_check_script(const struct recording *recording, const struct ir_program *program, GError **error)
{
    const struct primitive *found = NULL;
    FOR_EACH (const struct ir_handler *, handler, program->handlers)
        found = found ? found : find_outside_call(handler->function);
    FOR_EACH (const struct ir_function *, function, program->functions)
        found = found ? found : find_outside_call(function);
    return !found || fail(error,
                          "%s: its script calls %s(), which a replay does not do unasked. To allow it, save the script "
                          "(sqlite3 FILE 'SELECT script FROM run' >end.stp), read it, and run --replay FILE end.stp",
                          recording->path, found->name + strlen("__"));
}

void recording_load_stacks(const struct recording *recording, struct stacks *stacks)
{
    /* Even with no stacks, this machine's symbols must name nothing. */
    stacks_add_place(stacks, 0, &(struct code_place){0});
    stacks_add_all(stacks, recording->stacks);
    FOR_EACH (const struct frame *, frame, recording->addresses)
        stacks_add_place(stacks, frame->address, frame->place);
}

const struct recorded_global *recording_find_global(const struct recording *recording, const char *name)
{
    FOR_EACH (const struct recorded_global *, recorded, recording->globals)
        if (strcmp(recorded->global.name, name) == 0)
            return recorded;
    return NULL;
}

bool recording_load_global(const struct recorded_global *recorded, struct vm *vm, const struct ir_global *global,
                           GError **error)
{
    if (!globals_have_same_types(&recorded->global, global))
        return fail(error, "the script uses '%s' with other types than the recording has", global->name);
    if (global->histogram.kind && !histograms_are_equal(&recorded->global.histogram, &global->histogram))
        return fail(error, "the recording does not have this histogram of '%s'", global->name);

    FOR_EACH (const union value *, cells, recorded->elements)
        if (!restore_element(vm, global, cells))
            return fail(error, "'%s' is declared too small for its %u recorded elements", global->name,
                        recorded->elements->len);
    return true;
}

void recording_answer(struct recording *recording, const struct primitive *primitive, union value *result)
{
    struct recorded_answers *answers = &recording->answers[primitive->id];
    bool has_run_out = !answers->values || answers->next == answers->values->len;
    if (has_run_out && primitive->id == PRIMITIVE_random)
        return;
    if (answers->values) {
        /* An edited script may ask more often than the recorded one did. Time then stands still. */
        union value answer =
            g_array_index(answers->values, union value, has_run_out ? answers->next - 1 : answers->next++);
        if (primitive_result(primitive) == 's') {
            string_release(result->string);
            string_retain(answer.string);
        }
        *result = answer;
    } else if (primitive->id == PRIMITIVE_realtime_ns) {
        result->number = recording->run.end_ns;
    } else if (primitive->id == PRIMITIVE_monotonic_ns) {
        result->number = recording->run.end_monotonic_ns;
    }
}
