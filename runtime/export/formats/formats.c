#include "runtime/export/formats/formats.h"

#include "runtime/export/text.h"

static const struct export_format formats[] = {
    {".folded", write_folded, BY_NAME, true},
    {".pb.gz", write_pprof, BY_NAME, false},
    {".json", write_speedscope, BY_NAME_AND_MODULE, false},
    {".svg", write_svg, BY_NAME_AND_MODULE, true},
    {".html", write_html, BY_NAME_AND_MODULE, true},
};

const struct export_format *export_format_of(const char *path, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_suffix(lower, formats[i].extension))
            return &formats[i];
    fail(error, "cannot export to '%s': the name must end in .html, .svg, .folded, .pb.gz or .json", path);
    return NULL;
}

bool export_format_write(const char *path, struct file_owner owner, const struct profile *before,
                         const struct profile *after, GError **error)
{
    const struct export_format *format = export_format_of(path, error);
    if (!format)
        return false;
    /* Two builds of a program seldom have the same path. */
    struct paths *paths = paths_create(before, after, before ? BY_NAME : format->identity);
    bool written = output_file_write(path, owner, format->write, paths, error);
    paths_destroy(paths);
    return written;
}

void write_json_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putc_unlocked('\\', out);
        if (*text == '<')
            fputs_unlocked("\\u003c", out);
        else
            putc_unlocked(*text, out);
    }
    putc_unlocked('"', out);
}

void write_number(FILE *out, const char *before, uint64_t number)
{
    char digits[DECIMAL_SIZE];
    for (; *before; before++)
        putc_unlocked(*before, out);
    for (const char *digit = decimal(digits, number); *digit; digit++)
        putc_unlocked(*digit, out);
}
