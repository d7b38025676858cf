/* The flame graph page: assets/flamegraph.html, with each {{NAME}} replaced by that asset or by the profile. */
#include "runtime/embedded.h"
#include "runtime/export/formats/formats.h"
#include "runtime/export/text.h"

#include <inttypes.h>

static const char *asset(const char *name)
{
    for (size_t i = 0; i < embedded_assets.count; i++)
        if (strcmp(strrchr(embedded_assets.files[i].name, '/') + 1, name) == 0)
            return embedded_assets.files[i].text;
    g_assert_not_reached();
}

static void write_text_field(FILE *out, const char *name, const char *text)
{
    g_autofree char *clean = printable(text);
    fprintf(out, "\"%s\":", name);
    write_json_string(out, clean);
    putc(',', out);
}

static void write_texts(FILE *out, const char *name, const char *const *texts)
{
    fprintf(out, "\"%s\":[", name);
    for (size_t i = 0; texts && texts[i]; i++) {
        g_autofree char *clean = printable(texts[i]);
        fputs(i ? "," : "", out);
        write_json_string(out, clean);
    }
    fputs("],", out);
}

static void write_run(FILE *out, const struct paths *paths)
{
    const struct profile *profile = paths->profiles[AFTER];
    const struct run *run = profile->run;
    g_autofree char *title = profile_title(profile);
    g_auto(GStrv) losses = paths_losses(paths);
    write_text_field(out, "title", title);
    write_text_field(out, "unit", profile->unit);
    write_text_field(out, "host", run->host);
    write_text_field(out, "kernel", run->kernel);
    write_texts(out, "labels", run->labels);
    write_texts(out, "losses", (const char *const *)losses);
    fprintf(out, "\"startMs\":%" PRId64 ",\"durationMs\":%" PRId64 ",\"sides\":%d,", run->start_ns / 1000000,
            (run->end_ns - run->start_ns) / 1000000, paths->profiles[BEFORE] ? 2 : 1);
}

static void write_functions(FILE *out, const struct paths *paths)
{
    fputs("\n\"functions\":[", out);
    FOR_EACH (const struct profile_function *, function, paths->functions) {
        fputs(function_index ? ",[" : "[", out);
        write_json_string(out, function->name);
        putc(',', out);
        write_json_string(out, function->module);
        write_number(out, ",", function->kind);
        putc(']', out);
    }
    fputs("],", out);
}

/* One flat list. Each path is: how many functions it shares, how many follow, those, and a weight for each side. */
static void write_paths(FILE *out, const struct paths *paths)
{
    fputs("\n\"paths\":[", out);
    for (guint i = 0; i < paths->list->len; i++) {
        const struct path *path = paths_at(paths, i);
        write_number(out, i ? "," : "", path->shared);
        write_number(out, ",", path->length - path->shared);
        for (uint32_t depth = path->shared; depth < path->length; depth++)
            write_number(out, ",", path->functions[depth]);
        for (enum side side = 0; side < SIDES && paths->profiles[side]; side++)
            write_number(out, ",", path->weights[side]);
    }
    putc(']', out);
}

bool write_html(FILE *out, const void *content, GError **error G_GNUC_UNUSED)
{
    const char *rest = asset("flamegraph.html");
    for (const char *open; (open = strstr(rest, "{{"));) {
        const char *close = strstr(open, "}}");
        g_autofree char *name = g_strndup(open + 2, close - open - 2);
        fwrite(rest, 1, open - rest, out);
        if (strcmp(name, "profile") == 0) {
            putc('{', out);
            write_run(out, content);
            write_functions(out, content);
            write_paths(out, content);
            putc('}', out);
        } else {
            fputs(asset(name), out);
        }
        rest = close + 2;
    }
    fputs(rest, out);
    return true;
}
