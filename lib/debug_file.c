#include "lib/debug_file.h"

#include "lib/dynamic.h"
#include "lib/harmless.h"
#include "lib/inflation.h"

#include <elfutils/debuginfod.h>
#include <lzma.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    LARGEST_EMBEDDED = 256 << 20,
    LARGEST_CHECKSUMMED = INT32_MAX,
    MOST_REFUSALS = 100,
    NOBODY = 65534,
};

/* One search for one file. */
struct hunt {
    const struct debug_search *search;
    const char *owner;    /* the path of the file that needs it */
    const char *build_id; /* if NULL, the checksum decides */
    uint32_t checksum;
    bool needs_dwarf;
    struct elf_file *found;
    char *refusal; /* why the first file of another build was not taken */
};

static bool is_same_build(struct hunt *hunt, const struct elf_file *file)
{
    if (hunt->build_id ? !g_strcmp0(hunt->build_id, file->build_id)
                       : file->size <= LARGEST_CHECKSUMMED && crc32_z(0, file->bytes, file->size) == hunt->checksum)
        return true;
    if (!hunt->refusal && hunt->build_id)
        hunt->refusal = g_strdup_printf("ignoring %s: its build id is %s, but %s has %s", file->path,
                                        file->build_id ?: "missing", hunt->owner, hunt->build_id);
    else if (!hunt->refusal)
        hunt->refusal = g_strdup_printf("ignoring %s: its checksum is not the one in %s", file->path, hunt->owner);
    return false;
}

static void consider(struct hunt *hunt, int descriptor, const char *path)
{
    g_autoptr(elf_file_t) file = descriptor < 0 ? NULL : elf_file_open(descriptor, path, NULL);
    if (file &&
        (elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str") ||
         (!hunt->needs_dwarf && elf_file_section(file, ".symtab"))) &&
        is_same_build(hunt, file))
        hunt->found = g_steal_pointer(&file);
}

static void try_path(struct hunt *hunt, const struct file_view *view, const char *directory, const char *rest)
{
    if (hunt->found)
        return;
    g_autofree char *path = g_build_filename(directory, rest, NULL);
    consider(hunt, safe_open(view, path, 0, NULL), path);
}

/* A path that the traced file chose: in the sysroot, in its process's root, and in ours. */
static void try_roots(struct hunt *hunt, const char *directory, const char *rest)
{
    const struct file_view *view = hunt->search->view;
    g_autofree char *path = g_build_filename(directory, rest, NULL);
    if (hunt->search->sysroot) {
        g_autofree char *inside = g_canonicalize_filename(path, "/");
        try_path(hunt, NULL, hunt->search->sysroot, inside);
    }
    try_path(hunt, view, "", path);
    if (!view || view->root < 0)
        return;
    /* A container's root is nobody outside it. */
    struct file_view outside = view_as_user(-1, view->uid ?: NOBODY);
    try_path(hunt, &outside, "", path);
}

/* A path below each folder of debug files. */
static void try_debug_directories(struct hunt *hunt, const char *path)
{
    g_autofree char *inside = g_canonicalize_filename(path, "/");
    for (const char *const *directory = hunt->search->directories; directory && *directory; directory++)
        try_path(hunt, NULL, *directory, inside);
    try_roots(hunt, DEBUG_ROOT, inside);
}

static void try_build_id(struct hunt *hunt)
{
    if (!hunt->build_id)
        return;
    g_autofree char *path = g_strdup_printf(".build-id/%.2s/%s.debug", hunt->build_id, hunt->build_id + 2);
    try_debug_directories(hunt, path);
}

static void try_name(struct hunt *hunt, const char *directory, const char *name)
{
    g_autofree char *hidden = g_build_filename(".debug", name, NULL), *path = g_build_filename(directory, name, NULL);
    try_debug_directories(hunt, name);
    try_roots(hunt, directory, name);
    try_roots(hunt, directory, hidden);
    try_debug_directories(hunt, path);
}

/* The library opens and writes whatever is in its cache, and under sudo that may be in another user's home. */
static bool check_debuginfod_settings(GError **error)
{
    if (!g_getenv(DEBUGINFOD_URLS_ENV_VAR))
        return fail(error, "--debuginfod needs a server: set " DEBUGINFOD_URLS_ENV_VAR);
    const char *given = g_getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
    const char *folders[] = {given ?: g_getenv("HOME"), given ?: g_getenv("XDG_CACHE_HOME")};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        struct stat status;
        if (folders[i] && stat(folders[i], &status) == 0 && (status.st_uid != geteuid() || status.st_mode & S_IWOTH))
            return fail(error, "--debuginfod keeps no cache in %s, where another user can write: set %s", folders[i],
                        DEBUGINFOD_CACHE_PATH_ENV_VAR);
    }
    return true;
}

static void try_debuginfod(struct hunt *hunt)
{
    static struct {
        typeof(debuginfod_begin) *debuginfod_begin;
        typeof(debuginfod_find_debuginfo) *debuginfod_find_debuginfo;
        typeof(debuginfod_end) *debuginfod_end;
    } library;
    static bool is_missing;
    const struct dynamic_symbol symbols[] = {
        DYNAMIC_SYMBOL(library, debuginfod_begin),
        DYNAMIC_SYMBOL(library, debuginfod_find_debuginfo),
        DYNAMIC_SYMBOL(library, debuginfod_end),
    };
    if (hunt->found || !hunt->search->debuginfod || !hunt->build_id || is_missing)
        return;
    g_autoptr(GError) error = NULL;
    if (check_debuginfod_settings(&error))
        dynamic_load(DEBUGINFOD_SONAME, "libdebuginfod1", symbols, G_N_ELEMENTS(symbols), &error);
    if (error) {
        notice("%s", error->message);
        is_missing = true;
        return;
    }
    debuginfod_client *client = library.debuginfod_begin();
    if (!client)
        return;
    g_autofree char *path = NULL;
    int descriptor = library.debuginfod_find_debuginfo(client, (const unsigned char *)hunt->build_id, 0, &path);
    library.debuginfod_end(client);
    consider(hunt, descriptor, path);
}

/* Several parts of a run may look for the same file. */
static void refuse_once(const char *refusal)
{
    static GMutex lock;
    static GHashTable *said;
    g_mutex_lock(&lock);
    if (!said)
        said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *text = harmless_copy(refusal);
    if (g_hash_table_size(said) < MOST_REFUSALS && g_hash_table_add(said, g_strdup(text)))
        notice("%s", text);
    g_mutex_unlock(&lock);
}

static struct elf_file *finish(struct hunt *hunt)
{
    try_debuginfod(hunt);
    if (!hunt->found && hunt->refusal)
        refuse_once(hunt->refusal);
    g_free(hunt->refusal);
    return hunt->found;
}

struct elf_file *debug_file_find(struct elf_file *file, const struct debug_search *search)
{
    struct hunt hunt = {.search = search, .owner = file->path, .build_id = file->build_id};
    g_autofree char *directory = g_path_get_dirname(file->path), *base = g_path_get_basename(file->path);
    try_build_id(&hunt);

    struct reader link = elf_file_read_section(file, elf_file_section(file, ".gnu_debuglink"));
    g_autofree char *name = g_strdup(reader_string(&link));
    reader_bytes(&link, name ? -(strlen(name) + 1) % 4 : 0);
    hunt.checksum = (uint32_t)reader_unsigned(&link, 4);
    if (!link.failed && name && !strchr(name, '/'))
        try_name(&hunt, directory, name);

    /* With no link, a folder that the user named may still hold the unstripped file, or NAME.debug. */
    g_autofree char *usual = g_strconcat(base, ".debug", NULL);
    for (const char *const *given = search->directories; file->build_id && given && *given; given++) {
        try_path(&hunt, NULL, *given, usual);
        try_path(&hunt, NULL, *given, base);
    }
    if (file->build_id && search->sysroot) {
        g_autofree char *inside = g_canonicalize_filename(file->path, "/");
        try_path(&hunt, NULL, search->sysroot, inside);
    }
    return finish(&hunt);
}

struct elf_file *debug_file_find_shared(struct elf_file *file, const struct debug_search *search)
{
    struct reader link = elf_file_read_section(file, elf_file_section(file, ".gnu_debugaltlink"));
    g_autofree char *path = g_strdup(reader_string(&link)), *build_id = elf_build_id_text(link);
    if (!path || !*build_id)
        return NULL;
    struct hunt hunt = {.search = search, .owner = file->path, .build_id = build_id, .needs_dwarf = true};
    g_autofree char *directory = g_path_get_dirname(file->path), *base = g_path_get_basename(path);
    try_build_id(&hunt);
    try_roots(&hunt, g_path_is_absolute(path) ? "" : directory, path);
    try_debug_directories(&hunt, g_str_has_prefix(path, DEBUG_ROOT "/") ? path + strlen(DEBUG_ROOT) : base);
    return finish(&hunt);
}

char *kernel_build_id(void)
{
    g_autofree char *notes = NULL;
    size_t size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
    return elf_notes_build_id(reader_over(notes, size));
}

struct elf_file *debug_file_find_kernel(const struct debug_search *search)
{
    struct utsname system;
    g_autofree char *build_id = kernel_build_id();
    if (!build_id || uname(&system) != 0)
        return NULL;
    struct hunt hunt = {.search = search, .owner = "the running kernel", .build_id = build_id, .needs_dwarf = true};
    g_autofree char *name = g_strconcat("vmlinux-", system.release, NULL);
    g_autofree char *modules = g_strconcat("/lib/modules/", system.release, NULL);
    try_build_id(&hunt);
    try_name(&hunt, "/boot", name);
    try_name(&hunt, modules, "vmlinux");
    try_roots(&hunt, modules, "build/vmlinux");
    return finish(&hunt);
}

struct elf_file *debug_file_embedded(struct elf_file *file)
{
    struct reader packed = elf_file_read_section(file, elf_file_section(file, ".gnu_debugdata"));
    lzma_stream stream = {.next_in = packed.at, .avail_in = reader_left(&packed)};
    if (packed.failed || lzma_stream_decoder(&stream, LARGEST_EMBEDDED, 0) != LZMA_OK)
        return NULL;
    g_autofree uint8_t *image = NULL;
    lzma_ret result = LZMA_OK;
    uint64_t largest = MIN(inflation_limit(reader_left(&packed)), LARGEST_EMBEDDED);
    for (size_t size = 1 << 16; result == LZMA_OK && size <= largest; size *= 2) {
        image = g_realloc(image, size);
        stream.next_out = image + stream.total_out;
        stream.avail_out = size - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    size_t size = stream.total_out;
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? elf_file_from_memory(image, size, file->path, NULL) : NULL;
}
