#include "runtime/stacks/names/perf_map.h"

#include "runtime/stacks/names/ranges.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 64 << 10, /* and so the longest line */
    LARGEST_MAP = 1 << 30,
    STDIO_BLOCK = 4096,
};

struct perf_map {
    int descriptor;
    off_t position, known_size;
    GStringChunk *text;
    GPtrArray *names;
    struct ranges by_address;
};

struct perf_map *perf_map_create(int descriptor)
{
    struct perf_map *map = g_new(struct perf_map, 1);
    *map = (struct perf_map){.descriptor = descriptor, .text = g_string_chunk_new(CHUNK_SIZE)};
    map->names = g_ptr_array_new();
    return map;
}

void perf_map_destroy(struct perf_map *map)
{
    if (!map)
        return;
    close(map->descriptor);
    g_string_chunk_free(map->text);
    g_ptr_array_unref(map->names);
    ranges_clear(&map->by_address);
    g_free(map);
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
static void take_line(struct perf_map *map, char *line)
{
    uint64_t start, size;
    line += strspn(line, "\xef\xbb\xbf \t");
    if (!take_hex(&line, &start) || !take_hex(&line, &size) || !*g_strchomp(line))
        return;
    ranges_add(&map->by_address, start, size, map->names->len);
    g_ptr_array_add(map->names, g_string_chunk_insert(map->text, line));
}

void perf_map_read(struct perf_map *map)
{
    struct stat status;
    if (fstat(map->descriptor, &status) != 0 || status.st_size == map->known_size)
        return;
    /* Unread entries could replace those that we know, and a shorter file has been written anew. */
    if (status.st_size > LARGEST_MAP || status.st_size < map->known_size) {
        ranges_clear(&map->by_address);
        map->position = 0;
    }
    map->known_size = status.st_size;
    g_autofree char *chunk = g_malloc(CHUNK_SIZE + 1);
    for (ssize_t size = CHUNK_SIZE;
         size == CHUNK_SIZE && map->position < status.st_size && status.st_size <= LARGEST_MAP;) {
        size = pread(map->descriptor, chunk, CHUNK_SIZE, map->position);
        char *line = chunk, *end = chunk + MAX(size, 0);
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            take_line(map, line);
        }
        map->position += line == chunk && size == CHUNK_SIZE ? size : line - chunk;
        /* A last line with no newline is whole, unless it ends where a writer's buffer would. */
        *end = '\0';
        if (size < CHUNK_SIZE && (map->position + (end - line)) % STDIO_BLOCK)
            take_line(map, line);
    }
}

bool perf_map_find(struct perf_map *map, uint64_t address, struct found_symbol *found)
{
    const struct range *range = ranges_find(&map->by_address, address);
    if (range)
        *found = (struct found_symbol){map->names->pdata[range->value], range->start, range->end - range->start};
    return range != NULL;
}
