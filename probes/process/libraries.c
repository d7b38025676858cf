#include "probes/process/libraries.h"

#include "lib/list.h"
#include "lib/procfs.h"
#include "probes/point.h"

#include <inttypes.h>

enum {
    MAX_LIBRARIES = 1024,
};

struct search {
    struct binary *program;
    const char *pattern;
    GPtrArray *found;
    char *cache; /* /etc/ld.so.cache */
    size_t cache_size;
};

static bool fits(const struct search *search, const char *path)
{
    const char *slash = strrchr(path, '/');
    return pattern_matches(search->pattern, slash && !strchr(search->pattern, '/') ? slash + 1 : path);
}

static void keep(struct search *search, struct binary *library)
{
    if (library && library != search->program && !g_ptr_array_find(search->found, library, NULL))
        g_ptr_array_add(search->found, library);
}

/* The strings of a DT_* tag. */
static GPtrArray *dynamic_texts(const struct binary *binary, int64_t tag)
{
    GPtrArray *texts = g_ptr_array_new();
    g_autoptr(GArray) table = binary_dynamic_values(binary, DT_STRTAB), offsets = binary_dynamic_values(binary, tag);
    for (guint i = 0; table->len && i < MIN(offsets->len, MAX_LIBRARIES); i++) {
        struct reader bytes =
            elf_file_read_at(binary->file, g_array_index(table, uint64_t, 0) + g_array_index(offsets, uint64_t, i));
        const char *text = reader_string(&bytes);
        if (text)
            g_ptr_array_add(texts, (char *)text);
    }
    return texts;
}

static struct binary *open_in_folders(struct binary *user, const char *folders, const char *name)
{
    g_autoptr(GString) list = g_string_new(folders);
    g_autofree char *origin = g_path_get_dirname(user->path);
    g_string_replace(list, "${ORIGIN}", origin, 0);
    g_string_replace(list, "$ORIGIN", origin, 0);
    g_auto(GStrv) each = g_strsplit(list->str, ":", MAX_LIBRARIES);
    struct binary *library = NULL;
    for (char **folder = each; *folder && !library; folder++) {
        g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, NULL);
        library = binary_open(user->types, path, NULL);
    }
    return library;
}

static struct binary *open_by_tag(struct binary *user, int64_t tag, const char *name)
{
    g_autoptr(GPtrArray) folders = dynamic_texts(user, tag);
    return folders->len ? open_in_folders(user, folders->pdata[0], name) : NULL;
}

static const char *cache_text(const struct search *search, uint64_t offset)
{
    struct reader cache = reader_over(search->cache, search->cache_size);
    reader_bytes(&cache, offset);
    const char *text = reader_string(&cache);
    return text ? text : "";
}

static struct binary *open_from_cache(const struct search *search, const char *name)
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum {
        REST_OF_HEADER = 24,
        ENTRY_SIZE = 24
    };
    if (!search->cache || !g_str_has_prefix(search->cache, magic))
        return NULL;
    struct reader cache = reader_over(search->cache, search->cache_size);
    reader_bytes(&cache, sizeof magic - 1);
    uint64_t count = reader_unsigned(&cache, 4);
    reader_bytes(&cache, REST_OF_HEADER);
    struct binary *library = NULL;
    for (uint64_t i = 0; i < count && !library && !cache.failed; i++) {
        struct reader entry = reader_part(&cache, ENTRY_SIZE);
        reader_bytes(&entry, 4);
        if (g_str_equal(cache_text(search, reader_unsigned(&entry, 4)), name))
            library = binary_open(search->program->types, cache_text(search, reader_unsigned(&entry, 4)), NULL);
    }
    return library;
}

static struct binary *open_needed(const struct search *search, struct binary *user, const char *name)
{
    if (strchr(name, '/'))
        return binary_open(user->types, name, NULL);
    struct binary *library;
    if ((library = open_by_tag(user, DT_RPATH, name)) || (library = open_by_tag(search->program, DT_RPATH, name)) ||
        (library = open_in_folders(search->program, g_getenv("LD_LIBRARY_PATH"), name)) ||
        (library = open_by_tag(user, DT_RUNPATH, name)) || (library = open_from_cache(search, name)))
        return library;
    return open_in_folders(user, "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib",
                           name);
}

static void search_needed(struct search *search)
{
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(users, search->program);
    FOR_EACH (struct binary *, user, users) {
        g_autoptr(GPtrArray) needed = dynamic_texts(user, DT_NEEDED);
        FOR_EACH (const char *, name, needed) {
            bool is_new = g_hash_table_size(names) < MAX_LIBRARIES && g_hash_table_add(names, (char *)name);
            struct binary *library = is_new ? open_needed(search, user, name) : NULL;
            if (library)
                g_ptr_array_add(users, library);
            if (library && (fits(search, name) || fits(search, library->path)))
                keep(search, library);
        }
    }
}

/* Through map_files, which leads to the very file, even in a container or after an upgrade. */
static void search_mapping(void *context, const struct code_mapping *mapping)
{
    struct search *search = context;
    g_autofree char *path =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->thread, mapping->start, mapping->end);
    struct binary *library = binary_open(search->program->types, path, NULL);
    if (!library)
        return;
    g_autoptr(GPtrArray) soname = dynamic_texts(library, DT_SONAME);
    if (fits(search, library->path) || (soname->len && fits(search, soname->pdata[0])))
        keep(search, library);
}

GPtrArray *libraries_find(struct binary *program, pid_t running, const char *pattern)
{
    struct search search = {.program = program, .pattern = pattern, .found = g_ptr_array_new()};
    if (running)
        process_each_mapping(running, search_mapping, &search);
    if (search.found->len)
        return search.found;
    g_file_get_contents("/etc/ld.so.cache", &search.cache, &search.cache_size, NULL);
    search_needed(&search);
    if (!search.found->len && !pattern_is_wild(pattern)) /* it may come through dlopen */
        keep(&search, open_needed(&search, program, pattern));
    g_free(search.cache);
    return search.found;
}
