/* A recording: parsed, then each of its arrays made into a profile and written in every format. */
#include "runtime/export/formats/formats.h"
#include "runtime/export/recordings/contents.h"

static void write_all_formats(const struct profile *profile)
{
    file_writer *const writers[] = {write_folded, write_html, write_pprof, write_speedscope, write_svg};
    struct paths *paths = paths_create(NULL, profile, BY_NAME_AND_MODULE);
    FILE *out = fopen("/dev/null", "w");
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++)
        writers[i](out, paths, NULL);
    fclose(out);
    paths_destroy(paths);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording *recording = recording_parse(data, size, NULL);
    if (!recording)
        return 0;
    struct stacks *stacks = stacks_create(&(struct stacks_options){0});
    recording_load_stacks(recording, stacks);
    FOR_EACH (const struct recorded_global *, recorded, recording->globals) {
        struct profile_source source = {recorded->weights[STAGE_FINAL], &recorded->columns, false, stacks,
                                        &recording->run};
        struct profile *profile = profile_create(&source, NULL);
        if (profile)
            write_all_formats(profile);
        profile_destroy(profile);
    }
    stacks_destroy(stacks);
    recording_close(recording);
    return 0;
}
