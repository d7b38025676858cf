#include "runtime/stacks/names/perf_map.h"

#include "lib/clock.h"
#include "lib/safe_open.h"
#include "runtime/stacks/names/ranges.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 64 << 10, /* and so the longest line */
    LARGEST_MAP = 1 << 30,
    STDIO_BLOCK = 4096,
};

struct entry {
    const char *name;
    off_t offset; /* of its line */
};

struct perf_map {
    int descriptor;
    const struct address_space *space; /* or NULL */
    off_t position, known_size;
    bool was_rewritten; /* so eras mean nothing */
    bool is_held_back;  /* it ends inside a line, where a writer's buffer would */
    GStringChunk *text;
    GArray *entries;
    struct ranges by_address;
};

/* On CLOCK_MONOTONIC, in ns. A double, since the owner can set any time. */
static double time_written(const struct stat *status)
{
    double clock_offset = (double)(g_get_real_time() - g_get_monotonic_time()) * 1e3;
    return (double)status->st_mtim.tv_sec * 1e9 + (double)status->st_mtim.tv_nsec - clock_offset;
}

/* A map that was last written before the process began, or after it ended, is that of another with its pid. */
static bool is_own_map(const struct address_space *space, const struct stat *status)
{
    double written = time_written(status);
    return status->st_uid == space->user && written + FILE_CLOCK_LAG_NS >= (double)space->started &&
           written <= (double)address_space_ended(space);
}

static int open_own_map(const struct address_space *space, struct stat *status)
{
    struct file_view view = view_as_user(space->tmp_directory, space->user);
    g_autofree char *path = g_strdup_printf("%s/perf-%d.map", view.root < 0 ? "/tmp" : "", space->inner_pid);
    int descriptor = safe_open(&view, path, O_NOFOLLOW, NULL);
    if (descriptor < 0 || (fstat(descriptor, status) == 0 && is_own_map(space, status)))
        return descriptor;
    close(descriptor);
    return -1;
}

struct perf_map *perf_map_open(const struct address_space *space)
{
    struct stat status;
    int descriptor = open_own_map(space, &status);
    if (descriptor < 0)
        return NULL;
    struct perf_map *map = perf_map_create(descriptor);
    map->space = space;
    return map;
}

uint32_t perf_map_measure(const struct address_space *space, uint64_t *written)
{
    struct stat status;
    int descriptor = open_own_map(space, &status);
    if (descriptor < 0)
        return 0;
    close(descriptor);
    *written = (uint64_t)MIN(time_written(&status) + FILE_CLOCK_LAG_NS, (double)monotonic_ns());
    return (uint32_t)MIN(status.st_size, LARGEST_MAP);
}

struct perf_map *perf_map_create(int descriptor)
{
    struct perf_map *map = g_new(struct perf_map, 1);
    *map = (struct perf_map){.descriptor = descriptor, .text = g_string_chunk_new(STDIO_BLOCK)};
    map->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    return map;
}

void perf_map_destroy(struct perf_map *map)
{
    if (!map)
        return;
    close(map->descriptor);
    g_string_chunk_free(map->text);
    g_array_unref(map->entries);
    ranges_clear(&map->by_address);
    g_free(map);
}

static struct entry *entry_at(const struct perf_map *map, uint64_t number)
{
    return &g_array_index(map->entries, struct entry, number);
}

static bool take_hex(char **text, uint64_t *number)
{
    char *start = *text;
    *number = g_ascii_strtoull(start, text, 16);
    bool is_number = g_ascii_isxdigit(*start) && g_ascii_isspace(**text);
    *text += strspn(*text, " \t");
    return is_number;
}

/* "START SIZE NAME" */
static void take_line(struct perf_map *map, char *line, off_t offset)
{
    uint64_t start, size;
    line += strspn(line, "\xef\xbb\xbf \t");
    if (!take_hex(&line, &start) || !take_hex(&line, &size) || !*g_strchomp(line))
        return;
    struct entry entry = {g_string_chunk_insert(map->text, line), offset};
    /* A line is read again once it has its newline. */
    if (map->by_address.count && entry_at(map, map->entries->len - 1)->offset == offset) {
        *entry_at(map, map->entries->len - 1) = entry;
        return;
    }
    ranges_add(&map->by_address, start, size, map->entries->len);
    g_array_append_val(map->entries, entry);
}

/* False at the end of the file. */
static bool read_chunk(struct perf_map *map, char *chunk)
{
    off_t start = map->position;
    ssize_t size = pread(map->descriptor, chunk, CHUNK_SIZE, start);
    char *line = chunk, *end = chunk + MAX(size, 0);
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        take_line(map, line, start + (line - chunk));
    }
    map->position += line == chunk && size == CHUNK_SIZE ? size : line - chunk;
    map->is_held_back = size < CHUNK_SIZE && line < end && (start + size) % STDIO_BLOCK == 0;
    *end = '\0';
    if (size < CHUNK_SIZE && !map->is_held_back)
        take_line(map, line, map->position);
    return size == CHUNK_SIZE;
}

void perf_map_read(struct perf_map *map)
{
    struct stat status;
    if (fstat(map->descriptor, &status) != 0 || status.st_size == map->known_size ||
        (map->space && !is_own_map(map->space, &status)))
        return;
    /* Unread entries could replace those that we know, and a shorter file has been written anew. */
    if (status.st_size > LARGEST_MAP || status.st_size < map->known_size) {
        ranges_clear(&map->by_address);
        map->position = 0;
        map->was_rewritten = true;
    }
    map->known_size = status.st_size;
    g_autofree char *chunk = g_malloc(CHUNK_SIZE + 1);
    while (map->position < status.st_size && status.st_size <= LARGEST_MAP && read_chunk(map, chunk))
        continue;
}

struct search {
    const struct perf_map *map;
    uint32_t era;
    uint64_t oldest;
    unsigned count;
    struct found_symbol found;
    bool disagree;
};

static void consider_age(void *context, const struct range *range)
{
    struct search *search = context;
    if (entry_at(search->map, range->value)->offset >= search->era)
        return;
    search->oldest = MAX(search->oldest, range->value);
    search->count++;
}

uint64_t perf_map_oldest_entry(struct perf_map *map, uint64_t address, uint32_t era)
{
    struct search search = {.map = map, .era = map->was_rewritten ? 0 : era};
    ranges_visit(&map->by_address, address, consider_age, &search);
    return search.count > 1 ? search.oldest : 0;
}

static void consider_name(void *context, const struct range *range)
{
    struct search *search = context;
    if (range->value < search->oldest)
        return;
    struct found_symbol found = {entry_at(search->map, range->value)->name, range->start, range->end - range->start};
    if (search->count++)
        search->disagree |= found.address != search->found.address || strcmp(found.name, search->found.name) != 0;
    else
        search->found = found;
}

bool perf_map_find(struct perf_map *map, uint64_t address, uint64_t oldest, struct found_symbol *found)
{
    struct search search = {.map = map, .oldest = oldest};
    ranges_visit(&map->by_address, address, consider_name, &search);
    *found = search.found;
    return search.count && !search.disagree && !map->is_held_back;
}
