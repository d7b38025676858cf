/* speedscope's JSON, with one sampled profile. */
#include "runtime/export/formats/formats.h"

static const char *speedscope_unit(const char *unit)
{
    return g_str_has_suffix(unit, "seconds") || strcmp(unit, "bytes") == 0 ? unit : "none";
}

static void write_frames(FILE *out, const struct paths *paths)
{
    FOR_EACH (const struct profile_function *, function, paths->functions) {
        fputs(function_index ? ",\n{\"name\":" : "\n{\"name\":", out);
        write_json_string(out, function->name);
        if (*function->file || *function->module) {
            fputs(",\"file\":", out);
            write_json_string(out, *function->file ? function->file : function->module);
        }
        putc('}', out);
    }
}

bool write_speedscope(FILE *out, const void *content, GError **error G_GNUC_UNUSED)
{
    const struct paths *paths = content;
    const struct profile *profile = paths->profiles[AFTER];
    g_autofree char *title = profile_title(profile);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"exporter\":\"stacktap\",\"name\":",
          out);
    write_json_string(out, title);
    fputs(",\n\"shared\":{\"frames\":[", out);
    write_frames(out, paths);
    fprintf(out, "]},\n\"profiles\":[{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":", speedscope_unit(profile->unit));
    write_json_string(out, title);
    write_number(out, ",\"startValue\":0,\"endValue\":", profile->total);
    fputs(",\n\"samples\":[", out);
    for (guint i = 0; i < paths->list->len; i++) {
        const struct path *path = paths_at(paths, i);
        for (uint32_t depth = 0; depth < path->length; depth++)
            write_number(out, depth ? "," : i ? ",\n[" : "\n[", path->functions[depth]);
        putc_unlocked(']', out);
    }
    fputs("],\n\"weights\":[", out);
    for (guint i = 0; i < paths->list->len; i++)
        write_number(out, i ? "," : "", paths_at(paths, i)->weights[AFTER]);
    fputs("]}]}\n", out);
    return true;
}
