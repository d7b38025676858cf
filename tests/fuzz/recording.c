/*
 * A recording: parsed, then each of its arrays made into a profile and written in one of the formats. SQLite is slow to
 * open a file and refuses most changed ones, so an input may also be bare rows, as seeds/recording.sh prints them.
 */
#include "runtime/export/formats/formats.h"
#include "runtime/export/recordings/contents.h"

#define CELL_END "\037"
#define ROW_END "\036"

/* An SQL literal, which it overwrites. */
static struct cell parse_cell(char *text)
{
    size_t length = strlen(text);
    if (*text == '\'' && length > 1) {
        text[length - 1] = 0;
        return text_cell(text + 1);
    }
    if (*text != 'X')
        return *text == 'N' ? text_cell(NULL) : number_cell(strtoll(text, NULL, 10));
    size_t size = 0;
    for (size_t at = 2; at + 2 < length; at += 2)
        text[size++] = (char)((g_ascii_xdigit_value(text[at]) & 15) << 4 | (g_ascii_xdigit_value(text[at + 1]) & 15));
    text[size] = 0;
    return blob_cell(text, size);
}

/* Each row starts with the number of its table. One that is out of order or does not fit is passed over. */
static bool read_bare_rows(const void *bytes, size_t size, row_reader *const readers[TABLE_COUNT], void *context,
                           GError **error G_GNUC_UNUSED)
{
    g_autofree char *copy = g_strndup(bytes, size);
    char *rest = copy;
    for (unsigned long latest = 0; rest;) {
        char *line = strsep(&rest, ROW_END);
        unsigned long table = strtoul(strsep(&line, CELL_END), NULL, 10);
        struct cell row[MAX_CELLS] = {0};
        for (int i = 0; line && i < MAX_CELLS; i++)
            row[i] = parse_cell(strsep(&line, CELL_END));
        if (table < latest || table >= TABLE_COUNT || !database_row_fits(table, row))
            continue;
        if (!readers[table](context, row))
            return false;
        latest = table;
    }
    return true;
}

static void write_one_format(const struct profile *profile, size_t choice)
{
    file_writer *const writers[] = {write_folded, write_html, write_pprof, write_speedscope, write_svg};
    struct paths *paths = paths_create(NULL, profile, BY_NAME_AND_MODULE);
    FILE *out = fopen("/dev/null", "w");
    writers[choice % G_N_ELEMENTS(writers)](out, paths, NULL);
    fclose(out);
    paths_destroy(paths);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording *recording =
        recording_parse(size && *data == 'S' ? database_read : read_bare_rows, data, size, NULL);
    if (!recording)
        return 0;
    struct stacks *stacks = stacks_create(&(struct stacks_options){0});
    recording_load_stacks(recording, stacks);
    FOR_EACH (const struct recorded_global *, recorded, recording->globals) {
        struct profile_source source = {recorded->weights[STAGE_FINAL], &recorded->columns, false, stacks,
                                        &recording->run};
        struct profile *profile = profile_create(&source, NULL);
        if (profile)
            write_one_format(profile, size + recorded->global.index);
        profile_destroy(profile);
    }
    stacks_destroy(stacks);
    recording_close(recording);
    return 0;
}
