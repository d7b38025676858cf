/* The file formats of --export, chosen by extension. */
#pragma once

#include "lib/output_file.h"
#include "runtime/export/paths.h"

struct export_format {
    const char *extension;
    file_writer *write; /* its content is a struct paths */
    enum function_identity identity;
    bool shows_differences;
};

const struct export_format *export_format_of(const char *path, GError **error);
/* `before` is NULL unless two profiles are compared. */
bool export_format_write(const char *path, struct file_owner owner, const struct profile *before,
                         const struct profile *after, GError **error);

file_writer write_folded, write_html, write_pprof, write_speedscope, write_svg;

/* Writes the text in quotes. The result is also safe inside a <script> element. */
void write_json_string(FILE *out, const char *text);
/* Writes `before`, then the number. */
void write_number(FILE *out, const char *before, uint64_t number);
