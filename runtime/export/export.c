#include "runtime/export/export.h"

#include "lib/clock.h"
#include "runtime/export/annotate.h"
#include "runtime/export/choice.h"
#include "runtime/export/formats/formats.h"
#include "runtime/export/recordings/contents.h"
#include "runtime/export/recordings/recorder.h"

#include <sys/utsname.h>
#include <unistd.h>

struct exporter {
    struct vm_observer observer;
    struct export_options options;
    struct export_source source;
    struct arena *arena;
    struct run run;
    struct choice choice; /* its global is NULL if there is nothing to export or annotate */
    /* One of each for each global. A ledger holds what was deleted from it; most are NULL. */
    struct columns *columns;
    struct ledger **ledgers;
    struct recorder *recorder;
    bool is_ending;
    int64_t last_stamp; /* in the names of --every's files */
};

static bool has_any(const char *const *list)
{
    return list && *list;
}

static void note_removal(struct vm_observer *observer, const struct ir_global *global, const union value *keys,
                         union value value)
{
    struct ledger *ledger = ((struct exporter *)observer)->ledgers[global->index];
    if (ledger)
        ledger_add_element(ledger, keys, value);
}

static void note_answer(struct vm_observer *observer, const struct primitive *primitive, union value *result)
{
    struct exporter *exporter = (struct exporter *)observer;
    if (!exporter->is_ending || primitive_result(primitive) == 'v')
        return;
    if (exporter->source.replayed)
        recording_answer(exporter->source.replayed, primitive, result);
    if (exporter->recorder)
        recorder_add_answer(exporter->recorder, primitive, *result);
}

static bool check_label(const char *label, GError **error)
{
    size_t length = strspn(label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.");
    return (length && !g_ascii_isdigit(*label) && label[length] == '=' && label[length + 1]) ||
           fail(error, "--label %s: expected NAME=VALUE, with a name of letters, digits, '_' and '.'", label);
}

static bool check_options(const struct export_options *options, const struct export_source *source, GError **error)
{
    if (options->every_seconds && !has_any(options->paths))
        return fail(error, "--every needs --export, to name its files");
    if (options->every_seconds && (options->record || has_any(options->functions) || source->replayed))
        return fail(error, "--every keeps no past intervals, so it cannot go with --record, --replay or --annotate");
    if (options->array && !has_any(options->paths) && !has_any(options->functions))
        return fail(error, "--export-array needs --export or --annotate");
    for (const char *const *label = options->labels; has_any(label); label++)
        if (!check_label(*label, error))
            return false;
    for (const char *const *path = options->paths; has_any(path); path++)
        if (!export_format_of(*path, error) || !output_file_check(*path, error))
            return false;
    return (!options->record || output_file_check(options->record, error)) &&
           (!has_any(options->functions) || annotate_prepare(error));
}

static void describe_run(struct exporter *exporter)
{
    if (exporter->source.replayed) {
        exporter->run = exporter->source.replayed->run;
    } else {
        struct utsname system;
        uname(&system);
        exporter->run = (struct run){
            .invocation = *exporter->source.invocation,
            .host = arena_strdup(exporter->arena, system.nodename),
            .kernel = arena_strdup(exporter->arena, system.release),
            .start_ns = g_get_real_time() * 1000,
        };
    }
    if (has_any(exporter->options.labels))
        exporter->run.labels = exporter->options.labels;
}

static void end_period(struct exporter *exporter, const char *losses)
{
    exporter->run.losses = losses;
    if (exporter->source.replayed)
        return;
    exporter->run.invocation = *exporter->source.invocation;
    exporter->run.end_ns = MAX(g_get_real_time() * 1000, exporter->run.start_ns);
    exporter->run.end_monotonic_ns = (int64_t)monotonic_ns();
}

static const struct recorded_global *recorded_as(const struct exporter *exporter, const struct ir_global *global)
{
    return exporter->source.replayed ? recording_find_global(exporter->source.replayed, global->name) : NULL;
}

static bool load_recording(struct exporter *exporter, GError **error)
{
    recording_load_stacks(exporter->source.replayed, exporter->source.stacks);
    FOR_EACH (const struct ir_global *, global, exporter->source.program->globals) {
        const struct recorded_global *recorded = recorded_as(exporter, global);
        if (!recorded)
            continue;
        if (!recording_load_global(recorded, exporter->source.vm, global, error))
            return false;
        exporter->columns[global->index] = recorded->columns;
    }
    return true;
}

static void open_ledger(struct exporter *exporter, const struct ir_global *global)
{
    struct ledger *ledger = arena_own(exporter->arena, ledger_create(global), (GDestroyNotify)ledger_destroy);
    exporter->ledgers[global->index] = ledger;
    const struct recorded_global *recorded = recorded_as(exporter, global);
    if (!recorded)
        return;
    FOR_EACH (const struct ledger_entry *, entry, recorded->weights[STAGE_DELETED]->entries)
        ledger_add(ledger, entry->keys, entry->count, entry->sum);
}

static bool prepare(struct exporter *exporter, GError **error)
{
    const struct export_options *options = &exporter->options;
    const struct ir_program *program = exporter->source.program;
    exporter->columns = ARENA_NEW(exporter->arena, struct columns, program->globals->len);
    exporter->ledgers = ARENA_NEW(exporter->arena, struct ledger *, program->globals->len);
    describe_run(exporter);
    if (exporter->source.replayed && !load_recording(exporter, error))
        return false;
    columns_infer(program, exporter->columns);
    if ((has_any(options->paths) || has_any(options->functions)) &&
        !choose_array(program->globals, exporter->columns, options->array, &exporter->choice, error))
        return false;
    if (options->record) {
        exporter->recorder = recorder_create(exporter->source.stacks, error);
        if (!exporter->recorder)
            return false;
    }
    FOR_EACH (const struct ir_global *, global, program->globals)
        if (global == exporter->choice.global ||
            (options->record && columns_stack_key(global, &exporter->columns[global->index])))
            open_ledger(exporter, global);
    exporter->observer = (struct vm_observer){.removing = note_removal, .answered = note_answer};
    vm_observe(exporter->source.vm, &exporter->observer);
    return true;
}

struct exporter *export_create(const struct export_options *options, const struct export_source *source, GError **error)
{
    struct exporter *exporter = g_new(struct exporter, 1);
    *exporter = (struct exporter){.options = *options, .source = *source};
    bool has_work = has_any(options->paths) || has_any(options->functions) || options->record || source->replayed;
    exporter->arena = has_work ? arena_create() : NULL;
    if (check_options(options, source, error) && (!has_work || prepare(exporter, error)))
        return exporter;
    export_destroy(exporter);
    return NULL;
}

void export_destroy(struct exporter *exporter)
{
    recorder_destroy(exporter->recorder);
    if (exporter->arena) {
        vm_observe(exporter->source.vm, NULL);
        arena_destroy(exporter->arena);
    }
    g_free(exporter);
}

/* "cpu.pb.gz" becomes "cpu-20260131T235900Z.pb.gz". */
static char *stamped_path(const char *path, int64_t seconds)
{
    int stem = (int)(strlen(path) - strlen(export_format_of(path, NULL)->extension));
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");
    return g_strdup_printf("%.*s-%s%s", stem, path, stamp, path + stem);
}

/* The interval's start; later, if that would overwrite the interval before, even another run's. */
static int64_t next_stamp(const struct exporter *exporter)
{
    for (int64_t stamp = MAX(exporter->run.start_ns / 1000000000, exporter->last_stamp + 1);; stamp++) {
        g_autofree char *path = stamped_path(exporter->options.paths[0], stamp);
        if (access(path, F_OK) != 0)
            return stamp;
    }
}

/* One file that fails does not cost the others. */
static bool write_files(struct exporter *exporter, const struct profile *profile, GError **error)
{
    const struct export_options *options = &exporter->options;
    bool is_written = true;
    if (options->every_seconds)
        exporter->last_stamp = next_stamp(exporter);
    for (const char *const *path = options->paths; has_any(path); path++) {
        g_autofree char *name = options->every_seconds ? stamped_path(*path, exporter->last_stamp) : g_strdup(*path);
        is_written &= export_format_write(name, options->owner, NULL, profile, is_written ? error : NULL);
    }
    return is_written;
}

static bool export_chosen(struct exporter *exporter, GError **error)
{
    unsigned index = exporter->choice.global->index;
    struct profile_source source = {exporter->ledgers[index], &exporter->columns[index],
                                    exporter->choice.weigh_by_count, exporter->source.stacks, &exporter->run};
    struct profile *profile = profile_create(&source, error);
    if (!profile)
        return false;
    if (profile->negative)
        notice(NEGATIVE_WEIGHTS, profile->array, profile->negative);
    bool is_written = write_files(exporter, profile, error);
    for (const char *const *function = exporter->options.functions; has_any(function); function++)
        annotate(exporter->options.output, profile, exporter->source.stacks, *function);
    profile_destroy(profile);
    return is_written;
}

bool export_interval(struct exporter *exporter, const char *losses, GError **error)
{
    const struct ir_global *global = exporter->choice.global;
    struct ledger *ledger = exporter->ledgers[global->index];
    struct vm *vm = exporter->source.vm;
    end_period(exporter, losses);

    /* Clearing an array that the kernel reads would race with it, so its values are carried over as a debt. */
    struct ledger *carried = ledger_create(global);
    vm_each(vm, global, ledger_add_element, global->class == CLASS_KERNEL ? carried : ledger);
    if (global->class != CLASS_KERNEL)
        vm_clear(vm, global);
    FOR_EACH (const struct ledger_entry *, entry, carried->entries)
        ledger_add(ledger, entry->keys, entry->count, entry->sum);

    bool is_written = export_chosen(exporter, error);
    if (is_written) {
        ledger_clear(ledger);
        exporter->run.start_ns = exporter->run.end_ns;
    }
    FOR_EACH (const struct ledger_entry *, entry, carried->entries)
        ledger_add(ledger, entry->keys, ir_evaluate(OP_SUBTRACT, 0, entry->count),
                   ir_evaluate(OP_SUBTRACT, 0, entry->sum));
    ledger_destroy(carried);
    return is_written;
}

void export_mark_stacks(struct exporter *exporter)
{
    FOR_EACH (const struct ir_global *, global, exporter->source.program->globals)
        if (exporter->ledgers && exporter->ledgers[global->index])
            FOR_EACH (const struct ledger_entry *, entry, exporter->ledgers[global->index]->entries)
                vm_mark_keys(exporter->source.vm, global, entry->keys);
}

void export_before_end(struct exporter *exporter, const char *losses)
{
    if (!exporter->arena)
        return;
    end_period(exporter, arena_strdup(exporter->arena, losses));
    exporter->is_ending = true;
    if (!exporter->recorder)
        return;
    recorder_add_run(exporter->recorder, &exporter->run);
    FOR_EACH (const struct ir_global *, global, exporter->source.program->globals) {
        recorder_add_global(exporter->recorder, exporter->source.vm, global, &exporter->columns[global->index]);
        if (exporter->ledgers[global->index])
            recorder_add_weights(exporter->recorder, exporter->ledgers[global->index], STAGE_DELETED);
    }
}

bool export_after_end(struct exporter *exporter, GError **error)
{
    if (!exporter->arena)
        return true;
    FOR_EACH (const struct ir_global *, global, exporter->source.program->globals) {
        struct ledger *ledger = exporter->ledgers[global->index];
        if (ledger)
            vm_each(exporter->source.vm, global, ledger_add_element, ledger);
        if (ledger && exporter->recorder)
            recorder_add_weights(exporter->recorder, ledger, STAGE_FINAL);
    }
    const struct export_options *options = &exporter->options;
    bool is_saved = !exporter->recorder || recorder_save(exporter->recorder, options->record, options->owner, error);
    return (!exporter->choice.global || export_chosen(exporter, is_saved ? error : NULL)) && is_saved;
}
