#include "runtime/stacks/capture/files.h"

#include "lib/kernel_memory.h"
#include "lib/list.h"
#include "lib/same_file.h"
#include "runtime/stacks/capture/inode_paths.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_COPY = 32 << 20,
    ALL_COPIES = 256 << 20,
    ALL_NODES = 1 << 17, /* 400 MB, four times what the kernel holds */
    UPLOAD_ATTEMPTS = 8,
    MOST_MISSES = 8,
    /* Files that no stack uses are kept up to these, since they may well run again. */
    IDLE_FILES = 128,
    IDLE_COPIES = 64 << 20,
};

struct version {
    struct numbered_file file;
    struct file_identity identity; /* the first that it had */
    unsigned misses;
    struct unwind_table table;
    int64_t copied_bytes;
};

/* A version has a new identity after each rename or link. */
struct alias {
    struct file_identity identity;
    struct version *version;
    uint32_t number;
};

struct files {
    struct raw_stacks *raw;
    struct file_maps maps;
    const struct debug_search *search;
    GHashTable *aliases;  /* a set, by identity */
    GHashTable *latest;   /* versions, by the part of the identity that names the inode */
    GHashTable *packaged; /* numbers, by inode and path */
    GHashTable *uploaded; /* a set of numbers */
    GHashTable *missed;   /* versions with no bytes, by identity */
    uint32_t next_number;
    int64_t copied_bytes;
    size_t node_count;
    guint lasting; /* how many of the store's first files never leave */
};

static guint hash_inode(const void *identity)
{
    return (guint)((const struct file_identity *)identity)->inode;
}

static guint hash_identity(const void *key)
{
    const struct file_identity *identity = key;
    return (guint)stack_mix(identity->inode, identity->changed_ns);
}

static gboolean same_inode(const void *first, const void *second)
{
    return !memcmp(first, second, offsetof(struct file_identity, size));
}

static bool same_version(const struct file_identity *first, const struct file_identity *second)
{
    return !memcmp(first, second, offsetof(struct file_identity, changed));
}

static gboolean same_identity(const void *first, const void *second)
{
    return !memcmp(first, second, sizeof(struct file_identity));
}

struct files *files_create(struct raw_stacks *raw, struct file_maps maps, const struct debug_search *search)
{
    struct files *files = g_new(struct files, 1);
    *files = (struct files){
        .raw = raw,
        .maps = maps,
        .search = search,
        .aliases = g_hash_table_new_full(hash_identity, same_identity, g_free, NULL),
        .latest = g_hash_table_new(hash_inode, same_inode),
        .packaged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .uploaded = g_hash_table_new(NULL, NULL),
        .missed = g_hash_table_new(hash_identity, same_identity),
        .next_number = 1,
    };
    return files;
}

void files_destroy(struct files *files)
{
    g_hash_table_unref(files->aliases);
    g_hash_table_unref(files->latest);
    g_hash_table_unref(files->packaged);
    g_hash_table_unref(files->uploaded);
    g_hash_table_unref(files->missed);
    FOR_EACH (struct version *, version, files->raw->all_files)
        unwind_table_clear(&version->table);
    g_free(files);
}

static bool is_still(const struct files *files, int descriptor, const struct file_identity *identity)
{
    struct file_identity now;
    return inspector_identify(&files->maps.inspector, descriptor, &now) && same_version(&now, identity);
}

static struct version *create_version(struct files *files, const struct file_identity *identity, const char *path)
{
    struct version *version = store_create_file(files->raw, sizeof *version, path);
    version->identity = *identity;
    return version;
}

static struct version *version_numbered(const struct files *files, uint32_t number)
{
    return g_hash_table_lookup(files->raw->files, GUINT_TO_POINTER(number));
}

static void give_number(struct files *files, struct version *version, uint32_t number)
{
    store_use(files->raw, &version->file.tenure);
    if (!version->file.number)
        version->file.number = number;
    g_hash_table_insert(files->raw->files, GUINT_TO_POINTER(number), &version->file);
}

/* Goes by the kernel's number, if it was first. */
static const struct alias *add_alias(struct files *files, const struct file_identity *identity, struct version *version)
{
    struct alias alias = {*identity, version, files->next_number};
    store_use(files->raw, &version->file.tenure);
    if (alias.number < FILE_NUMBER_LIMIT &&
        !bpf_map_update_elem(files->maps.numbers, identity, &alias.number, BPF_NOEXIST))
        files->next_number += 2;
    else if (bpf_map_lookup_elem(files->maps.numbers, identity, &alias.number))
        alias.number = 0;
    if (alias.number)
        give_number(files, version, alias.number);
    struct alias *added = g_memdup2(&alias, sizeof alias);
    g_hash_table_add(files->aliases, added);
    return added;
}

/* Package managers put a new file in an old one's place. Anything else may be written over once it has run. */
static bool is_packaged(const char *path)
{
    return g_str_has_prefix(path, "/lib") ||
           (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/"));
}

/* In memory. Returns -1 if the file changes meanwhile. */
static int copy_file(struct files *files, int descriptor, const struct file_identity *identity)
{
    int copy = memfd_create("stacktap", MFD_CLOEXEC);
    off_t offset = 0;
    while (copy >= 0 && sendfile(copy, descriptor, &offset, identity->size - offset) > 0) {
    }
    if ((uint64_t)offset == identity->size && is_still(files, descriptor, identity)) {
        return copy;
    }
    if (copy >= 0)
        close(copy);
    return -1;
}

/* A file can be written over and given back its size and time. On btrfs, two subvolumes' files can agree in all that.
 */
static bool has_same_bytes(const struct version *version, int descriptor)
{
    int copy = held_file_open(&version->file.held, NULL);
    char ours[STACK_PAGE], theirs[STACK_PAGE];
    ssize_t size = 0;
    off_t offset = 0;
    bool is_itself = are_open_on_same_file(copy, descriptor);
    while (!is_itself && (size = pread(copy, ours, sizeof ours, offset)) > 0 &&
           pread(descriptor, theirs, size, offset) == size && !memcmp(ours, theirs, size))
        offset += size;
    if (copy >= 0)
        close(copy);
    return size == 0;
}

static struct version *keep_version(struct files *files, int descriptor, const struct file_identity *identity,
                                    pid_t thread)
{
    g_autofree char *path = process_path_of(thread, descriptor);
    struct version *version = create_version(files, identity, path);
    version->file.held.root = directories_hold(files->raw, thread, "/");
    uint64_t user;
    struct stat status;
    if (process_status(thread, "Uid:", &user))
        version->file.held.user = (uid_t)user;
    else if (!fstat(descriptor, &status))
        version->file.held.user = status.st_uid;

    bool wants_copy = !is_packaged(path) && identity->size <= LARGEST_COPY && files->copied_bytes < ALL_COPIES;
    int copy = wants_copy ? copy_file(files, descriptor, identity) : -1;
    if (copy >= 0)
        close(descriptor);
    /* What changed while it was being copied is of no use. */
    if (copy >= 0 || is_still(files, descriptor, identity))
        store_keep_bytes(&version->file, copy >= 0 ? copy : descriptor);
    else
        close(descriptor);
    version->copied_bytes = copy >= 0 ? (int64_t)identity->size : 0;
    files->copied_bytes += version->copied_bytes;
    g_hash_table_replace(files->latest, &version->identity, version);
    return version;
}

/* Takes the descriptor, which may be -1. With `wanted`, refuses any other file. */
static const struct alias *hold(struct files *files, int descriptor, pid_t thread, const struct file_identity *wanted)
{
    if (descriptor < 0)
        return NULL;
    struct file_identity identity;
    bool is_wanted = inspector_identify(&files->maps.inspector, descriptor, &identity) &&
                     (!wanted || same_version(&identity, wanted));
    const struct alias *alias = is_wanted ? g_hash_table_lookup(files->aliases, &identity) : NULL;
    if (alias)
        store_use(files->raw, &alias->version->file.tenure);
    if (!is_wanted || alias) {
        close(descriptor);
        return alias;
    }
    struct version *version = g_hash_table_lookup(files->latest, &identity);
    if (version && same_version(&version->identity, &identity) && has_same_bytes(version, descriptor))
        close(descriptor);
    else
        version = keep_version(files, descriptor, &identity, thread);
    return add_alias(files, &identity, version);
}

static bool is_inode(int descriptor, uint64_t inode)
{
    struct stat status;
    return !fstat(descriptor, &status) && status.st_ino == inode;
}

uint32_t files_hold_mapped(struct files *files, const struct code_mapping *mapping)
{
    if (mapping->is_memory)
        return 0;
    /* Every process maps the C library. Should this be another file after all, the kernel will announce it. */
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT "%s", mapping->inode, mapping->path);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(files->packaged, key));
    if (number) {
        store_use(files->raw, &version_numbered(files, number)->file.tenure);
        return number;
    }
    for (unsigned way = 0; way < OPENING_WAYS; way++) {
        int descriptor = process_open_mapped(mapping, way);
        bool is_sure = descriptor >= 0 && is_inode(descriptor, mapping->inode);
        /* Overlays report other inode numbers. Holding a file that is never needed does no harm. */
        const struct alias *alias = hold(files, descriptor, mapping->thread, NULL);
        number = alias && (is_sure || !number) ? alias->number : number;
        if (is_sure)
            break;
    }
    if (number && is_packaged(mapping->path))
        g_hash_table_insert(files->packaged, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    return number;
}

uint32_t files_hold_path(struct files *files, const char *path)
{
    const struct alias *alias = hold(files, open_regular_file(path), getpid(), NULL);
    return alias ? alias->number : 0;
}

static const struct alias *hold_program(struct files *files, pid_t thread, const struct file_identity *wanted)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", thread);
    return hold(files, open_regular_file(path), thread, wanted);
}

uint32_t files_hold_program(struct files *files, pid_t thread)
{
    const struct alias *alias = hold_program(files, thread, NULL);
    return alias ? alias->number : 0;
}

/* From the kernel's own image: a process can alter the pages that it has. */
static const struct alias *hold_vdso(struct files *files, const struct file_identity *identity)
{
    struct version *version = create_version(files, identity, "[vdso]");
    g_autofree char *image = g_try_malloc(identity->size);
    bool is_read = image && kernel_memory_read(identity->inode, identity->size, image);
    int copy = is_read ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (copy >= 0 && write(copy, image, identity->size) == (ssize_t)identity->size)
        store_keep_bytes(&version->file, copy);
    else if (copy >= 0)
        close(copy);
    return add_alias(files, identity, version);
}

uint32_t files_hold_vdso(struct files *files)
{
    struct file_identity identity;
    if (!inspector_identify_at(&files->maps.inspector, getauxval(AT_SYSINFO_EHDR), &identity))
        return 0;
    return hold_vdso(files, &identity)->number;
}

bool files_match(struct files *files, const struct file_record *record)
{
    const struct alias *alias = g_hash_table_lookup(files->aliases, &record->identity);
    if (alias)
        give_number(files, alias->version, record->number);
    return alias;
}

struct pursuit {
    struct files *files;
    const struct file_record *record;
    const struct alias *found;
};

static bool try_path(void *context, const char *path)
{
    struct pursuit *pursuit = context;
    const struct file_record *record = pursuit->record;
    pursuit->found = hold(pursuit->files, open_regular_file(path), (pid_t)record->thread, &record->identity);
    return pursuit->found;
}

static const struct alias *hold_by_inode(struct files *files, const struct file_record *record)
{
    struct pursuit pursuit = {files, record, NULL};
    inode_each_path(record, try_path, &pursuit);
    return pursuit.found;
}

/* The kernel forgets the file, so that the next process to run it gives us another chance. */
static struct version *miss(struct files *files, const struct file_record *record)
{
    struct version *version = g_hash_table_lookup(files->missed, &record->identity);
    if (!version) {
        g_autofree char *name = g_strndup(record->name, sizeof record->name);
        version = create_version(files, &record->identity, name);
        version->file.held.user = record->user;
        g_hash_table_insert(files->missed, &version->identity, version);
    }
    if (version->misses++ < MOST_MISSES)
        bpf_map_delete_elem(files->maps.numbers, &record->identity);
    return version;
}

void files_catch(struct files *files, const struct file_record *record)
{
    const struct file_identity *identity = &record->identity;
    struct version *latest = g_hash_table_lookup(files->latest, identity);
    struct code_mapping mapping = {.thread = (pid_t)record->thread, .start = record->start, .end = record->end};
    mapping.path = latest ? latest->file.held.path : NULL;
    const struct alias *alias = record->is_vdso ? hold_vdso(files, identity) : NULL;
    for (unsigned way = 0; !alias && way < OPENING_WAYS; way++)
        alias = hold(files, process_open_mapped(&mapping, way), mapping.thread, identity);
    alias = alias ?: hold_program(files, mapping.thread, identity) ?: hold_by_inode(files, record);
    struct version *version = alias ? alias->version : latest;
    if (!version || !same_version(&version->identity, identity))
        version = miss(files, record);
    give_number(files, version, record->number);
}

static struct unwind_table read_table(const struct files *files, const struct held_file *held)
{
    int descriptor = held_file_open(held, NULL);
    if (descriptor < 0)
        return unwind_table_of_kind(RULE_NO_FILE);
    g_autoptr(elf_file_t) file = elf_file_open(descriptor, held->path, NULL);
    if (!file)
        return unwind_table_of_kind(RULE_NONE);
    struct file_view view = view_as_user(held->root, held->user);
    struct debug_search search = *files->search;
    search.view = &view;
    search.debuginfod = false; /* the kernel is waiting */
    struct unwind_table table = unwind_table_create(file, &search);
    if (!elf_file_changed(file))
        return table;
    unwind_table_clear(&table);
    return unwind_table_of_kind(RULE_NO_FILE);
}

/* The root goes last. If the kernel has no room, it goes on sending us this file's stacks. */
static void upload(const struct files *files, uint32_t number, const struct unwind_table *table)
{
    int failures = 0;
    for (size_t left = table->node_count; left && failures < UPLOAD_ATTEMPTS;) {
        struct table_key key = {number, (uint32_t)left - 1};
        if (!bpf_map_update_elem(files->maps.tables, &key, &table->nodes[key.node], BPF_ANY)) {
            left--;
            failures = 0;
        } else {
            /* The kernel's allocator refills its reserve in the background. */
            failures += errno == ENOMEM ? 1 : UPLOAD_ATTEMPTS;
        }
    }
}

const struct unwind_table *files_table(struct files *files, uint32_t number)
{
    struct version *version = version_numbered(files, number);
    if (!version)
        return NULL;
    store_use(files->raw, &version->file.tenure);
    if (!version->table.nodes) {
        bool has_room = files->node_count < ALL_NODES;
        version->table = has_room ? read_table(files, &version->file.held) : unwind_table_of_kind(RULE_UNSUPPORTED);
        files->node_count += version->table.node_count;
    }
    if (g_hash_table_add(files->uploaded, GUINT_TO_POINTER(number)))
        upload(files, number, &version->table);
    return &version->table;
}

void files_keep_all(struct files *files)
{
    files->lasting = files->raw->all_files->len;
}

static int compare_latest_first(const void *left, const void *right)
{
    uint32_t a = (*(struct version *const *)left)->file.tenure.mark,
             b = (*(struct version *const *)right)->file.tenure.mark;
    return (a < b) - (a > b);
}

static bool choose_leavers(struct files *files)
{
    g_autoptr(GPtrArray) idle = g_ptr_array_new();
    FOR_EACH (struct version *, version, files->raw->all_files) {
        version->file.tenure.is_leaving = false;
        if (version_index >= files->lasting && store_is_idle(files->raw, &version->file.tenure))
            g_ptr_array_add(idle, version);
    }
    g_ptr_array_sort(idle, compare_latest_first);
    int64_t copied_bytes = 0;
    bool is_over = false;
    FOR_EACH (struct version *, version, idle) {
        copied_bytes += version->copied_bytes;
        is_over = version->file.tenure.is_leaving = version_index >= IDLE_FILES || copied_bytes > IDLE_COPIES;
    }
    return is_over;
}

bool files_dismiss(struct files *files)
{
    if (!choose_leavers(files))
        return false;
    /* After a deletion, the kernel would start its list over. */
    g_autoptr(GArray) leaving = g_array_new(FALSE, FALSE, sizeof(struct file_identity));
    struct file_identity identity;
    for (void *last = NULL; !bpf_map_get_next_key(files->maps.numbers, last, &identity); last = &identity) {
        uint32_t number = 0;
        bpf_map_lookup_elem(files->maps.numbers, &identity, &number);
        const struct version *version = version_numbered(files, number);
        if (version && version->file.tenure.is_leaving)
            g_array_append_val(leaving, identity);
    }
    for (guint i = 0; i < leaving->len; i++)
        bpf_map_delete_elem(files->maps.numbers, &g_array_index(leaving, struct file_identity, i));
    return true;
}

static gboolean drops_version(void *key G_GNUC_UNUSED, void *version, void *files)
{
    return store_drops(((struct files *)files)->raw, &((struct version *)version)->file.tenure);
}

static gboolean drops_alias(void *key, void *alias, void *files)
{
    return drops_version(key, ((struct alias *)alias)->version, files);
}

static gboolean drops_number(void *key, void *number, void *files)
{
    return drops_version(key, version_numbered(files, GPOINTER_TO_UINT(number)), files);
}

static gboolean unloads_table(void *key, void *number, void *context)
{
    const struct files *files = context;
    if (!drops_number(key, number, context))
        return FALSE;
    struct table_key node = {GPOINTER_TO_UINT(number), 0};
    for (size_t count = version_numbered(files, node.file)->table.node_count; node.node < count; node.node++)
        bpf_map_delete_elem(files->maps.tables, &node);
    return TRUE;
}

void files_let_go(struct files *files)
{
    g_hash_table_foreach_remove(files->uploaded, unloads_table, files);
    g_hash_table_foreach_remove(files->packaged, drops_number, files);
    g_hash_table_foreach_remove(files->aliases, drops_alias, files);
    g_hash_table_foreach_remove(files->latest, drops_version, files);
    g_hash_table_foreach_remove(files->missed, drops_version, files);
    FOR_EACH (struct version *, version, files->raw->all_files) {
        if (!store_drops(files->raw, &version->file.tenure))
            continue;
        files->copied_bytes -= version->copied_bytes;
        files->node_count -= version->table.node_count;
        unwind_table_clear(&version->table);
    }
}
