/* A flame graph as a plain picture, with no script, so that it shows wherever images do. */
#include "runtime/export/formats/formats.h"
#include "runtime/export/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    WIDTH = 1200,
    MARGIN = 12,
    ROW = 18,
    HEADER = 58,
};

static const double narrowest_box = 0.2, character_width = 6.7;

/* By enum function_kind. The page uses the same colours. */
static const struct {
    const char *name;
    double hue, hue_spread, saturation;
} kinds[] = {
    {"user", 14, 30, 0.92},     {"kernel", 200, 22, 0.72}, {"JIT", 112, 36, 0.52},
    {"inlined", 272, 26, 0.66}, {"unnamed", 30, 0, 0.14},  {"label", 220, 0, 0.12},
};

struct box {
    const struct profile_function *function;
    uint32_t depth;
    uint64_t start[SIDES], weights[SIDES];
};

struct picture {
    FILE *out;
    const struct paths *paths;
    GArray *boxes;
    double scale;
    uint32_t rows;
};

static void keep_if_visible(struct picture *picture, struct box box, const uint64_t position[SIDES])
{
    for (enum side side = 0; side < SIDES; side++)
        box.weights[side] = position[side] - box.start[side];
    if (box.depth == 0 || (double)box.weights[AFTER] * picture->scale >= narrowest_box) {
        g_array_append_val(picture->boxes, box);
        picture->rows = MAX(picture->rows, box.depth + 1);
    }
}

static void lay_out(struct picture *picture)
{
    static const struct profile_function root = {"all", "", "", FUNCTION_LABEL, 0};
    const struct paths *paths = picture->paths;
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(struct box));
    uint64_t position[SIDES] = {0};
    for (guint i = 0; i <= paths->list->len; i++) {
        const struct path *path = i < paths->list->len ? paths_at(paths, i) : &(struct path){0};
        for (guint depth = open->len; depth > path->shared; depth--)
            keep_if_visible(picture, g_array_index(open, struct box, depth - 1), position);
        g_array_set_size(open, path->length);
        for (uint32_t depth = path->shared; depth < path->length; depth++)
            g_array_index(open, struct box, depth) =
                (struct box){paths_function(paths, path->functions[depth]), depth + 1, {position[0], position[1]}, {0}};
        for (enum side side = 0; side < SIDES; side++)
            position[side] += path->weights[side];
    }
    keep_if_visible(picture, (struct box){.function = &root}, position);
}

static unsigned rgb(double hue, double saturation, double lightness)
{
    unsigned colour = 0;
    for (int channel = 0; channel < 3; channel++) {
        double angle = fmod(hue / 30 + (12 - 4 * channel), 12);
        double shift = saturation * fmin(lightness, 1 - lightness) * fmax(-1, fmin(fmin(angle - 3, 9 - angle), 1));
        colour = colour << 8 | (unsigned)lround(255 * (lightness - shift));
    }
    return colour;
}

static unsigned kind_colour(enum function_kind kind, double variation)
{
    return rgb(kinds[kind].hue + kinds[kind].hue_spread * variation, kinds[kind].saturation, 0.76 - 0.06 * variation);
}

/* `change` is from -1 to 1. */
static unsigned change_colour(double change)
{
    return rgb(change > 0 ? 4 : 214, 0.85 * fmin(1, 8 * fabs(change)), 0.9 - 0.27 * fabs(change));
}

static unsigned box_colour(const struct picture *picture, const struct box *box)
{
    if (!picture->paths->profiles[BEFORE])
        return kind_colour(box->function->kind, (g_str_hash(box->function->name) * 2654435761U >> 24) / 255.0);
    double after = (double)box->weights[AFTER], before = (double)box->weights[BEFORE];
    /* A change in a box of under 1% of the whole is mostly noise, and is drawn paler. */
    double least = fmax(1, (double)picture->paths->profiles[AFTER]->total / 100);
    return change_colour((after - before) / fmax(least, fmax(after, before)));
}

G_GNUC_PRINTF(2, 3) static void markup(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(text, out);
}

/* Coordinates are whole tenths of a pixel, which no locale writes with a comma. */
static int tenths(double pixels)
{
    return (int)lround(10 * pixels);
}

static void draw_name(FILE *out, const char *name, double x, int y, double width)
{
    long room = (long)((width - 6) / character_width);
    if (room < 3)
        return;
    bool fits = g_utf8_strlen(name, -1) <= room;
    g_autofree char *shown = fits ? g_strdup(name) : g_utf8_substring(name, 0, room - 1);
    markup(out, "<text x=\"%d\" y=\"%d\">%s%s</text>", tenths(x + 3), tenths(y + 12.5), shown, fits ? "" : "…");
}

static void draw_box(const struct picture *picture, const struct box *box)
{
    FILE *out = picture->out;
    const struct profile *profile = picture->paths->profiles[AFTER];
    const struct profile_function *function = box->function;
    double x = MARGIN + (double)box->start[AFTER] * picture->scale;
    double width = box->depth ? (double)box->weights[AFTER] * picture->scale : WIDTH - 2 * MARGIN;
    int y = HEADER + (int)(picture->rows - 1 - box->depth) * ROW;

    g_autofree char *name = g_markup_escape_text(function->name, -1);
    fprintf(out, "<g><title>%s (%" PRIu64 " %s, %.2f%%", name, box->weights[AFTER], profile->unit,
            percent(box->weights[AFTER], profile->total));
    if (picture->paths->profiles[BEFORE])
        fprintf(out, "; was %" PRIu64, box->weights[BEFORE]);
    fprintf(out, ")</title><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"15\" fill=\"#%06x\"/>", tenths(x),
            tenths(y), tenths(width > 2 ? width - 0.6 : width), tenths(ROW - 1), box_colour(picture, box));
    draw_name(out, function->name, x, y, width);
    fputs("</g>\n", out);
}

static void draw_key(FILE *out, int *right, const char *name, unsigned colour)
{
    *right -= 30 + (int)((double)strlen(name) * character_width);
    fprintf(out, "<rect x=\"%d\" y=\"350\" width=\"110\" height=\"110\" rx=\"20\" fill=\"#%06x\"/>",
            tenths(*right + 14), colour);
    fprintf(out, "<text x=\"%d\" y=\"445\">%s</text>\n", tenths(*right + 29), name);
}

static void draw_legend(const struct picture *picture)
{
    int right = WIDTH - MARGIN;
    if (picture->paths->profiles[BEFORE]) {
        draw_key(picture->out, &right, "shrank", change_colour(-1));
        draw_key(picture->out, &right, "grew", change_colour(1));
        return;
    }
    bool shown[G_N_ELEMENTS(kinds)] = {0};
    for (guint i = 0; i < picture->boxes->len; i++)
        shown[g_array_index(picture->boxes, struct box, i).function->kind] = true;
    for (int kind = FUNCTION_UNNAMED; kind >= 0; kind--)
        if (shown[kind])
            draw_key(picture->out, &right, kinds[kind].name, kind_colour(kind, 0.5));
}

static void draw_heading(const struct picture *picture)
{
    const struct profile *profile = picture->paths->profiles[AFTER], *before = picture->paths->profiles[BEFORE];
    g_autofree char *title = profile_title(profile);
    markup(picture->out, "<text class=\"title\" x=\"%d\" y=\"250\">%s</text>\n", tenths(MARGIN), title);
    fprintf(picture->out, "<text x=\"%d\" y=\"445\">%" PRIu64 " %s", tenths(MARGIN), profile->total, profile->unit);
    if (before)
        fprintf(picture->out, ", was %" PRIu64, before->total);
    fputs("</text>\n", picture->out);
}

bool write_svg(FILE *out, const void *content, GError **error G_GNUC_UNUSED)
{
    const struct paths *paths = content;
    g_autoptr(GArray) boxes = g_array_new(false, false, sizeof(struct box));
    struct picture picture = {out, paths, boxes, (WIDTH - 2 * MARGIN) / fmax(1, (double)paths->profiles[AFTER]->total),
                              0};
    lay_out(&picture);

    g_auto(GStrv) losses = paths_losses(paths);
    int bottom = HEADER + (int)picture.rows * ROW, height = bottom + (int)g_strv_length(losses) * ROW + MARGIN;
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n"
        "<style>text{font:110px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1d2129}"
        ".title{font:600 160px system-ui,sans-serif}.loss{fill:#a33}g:hover rect{stroke:#000;stroke-width:8}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        WIDTH, height, tenths(WIDTH), tenths(height));
    draw_heading(&picture);
    draw_legend(&picture);
    for (guint i = boxes->len; i--;)
        draw_box(&picture, &g_array_index(boxes, struct box, i));
    for (int i = 0; losses[i]; i++)
        markup(out, "<text class=\"loss\" x=\"%d\" y=\"%d\">%s</text>\n", tenths(MARGIN),
               tenths(bottom + (i + 1) * ROW), losses[i]);
    fputs("</svg>\n", out);
    return true;
}
