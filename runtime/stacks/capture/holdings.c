/* The files and address spaces that the store holds, and their descriptors. */
#include "runtime/stacks/capture/store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void *store_create_file(struct raw_stacks *raw, size_t size, const char *path)
{
    struct numbered_file *file = g_malloc0(size);
    file->held = (struct held_file){g_strdup(path), -1, getuid()};
    file->descriptor = -1;
    store_use(raw, &file->tenure);
    g_ptr_array_add(raw->all_files, file);
    raw->weight += FILE_WEIGHT;
    return file;
}

void store_destroy_file(void *object)
{
    struct numbered_file *file = object;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->anchor)
        munmap(file->anchor, STACK_PAGE);
    g_free((char *)file->held.path);
    g_free(file);
}

void *store_create_space(struct raw_stacks *raw, size_t size)
{
    struct numbered_space *space = g_malloc0(size);
    space->jitdump = space->space.tmp_directory = -1;
    space->ended = UINT64_MAX;
    store_use(raw, &space->tenure);
    g_ptr_array_add(raw->all_spaces, space);
    raw->weight += SPACE_WEIGHT;
    return space;
}

void store_destroy_space(void *object)
{
    struct numbered_space *space = object;
    if (space->jitdump >= 0)
        close(space->jitdump);
    g_free(space);
}

static bool is_spare(int descriptor)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)descriptor < limit.rlim_cur / 2;
}

int descriptor_if_spare(int descriptor)
{
    if (descriptor < 0 || is_spare(descriptor))
        return descriptor;
    close(descriptor);
    return -1;
}

void store_keep_bytes(struct numbered_file *file, int descriptor)
{
    struct stat status = {0};
    fstat(descriptor, &status);
    file->size = status.st_size;
    file->modified = status.st_mtim;
    /* Files leave half of the spare descriptors to what cannot be held in another way. */
    if (is_spare(2 * descriptor)) {
        file->descriptor = descriptor;
        return;
    }
    void *anchor = mmap(NULL, STACK_PAGE, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (anchor != MAP_FAILED)
        file->anchor = anchor;
}

int held_file_open(const struct held_file *held, GError **error)
{
    const struct numbered_file *file = (const struct numbered_file *)held;
    if (file->descriptor < 0 && !file->anchor) {
        fail(error, "it was gone before it could be opened");
        return -1;
    }
    uintptr_t anchor = (uintptr_t)file->anchor;
    g_autofree char *path = anchor ? g_strdup_printf("/proc/self/map_files/%lx-%lx", anchor, anchor + STACK_PAGE)
                                   : g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0) {
        fail_errno(error, "cannot open it again");
    } else if (fstat(descriptor, &status) || status.st_size != file->size ||
               status.st_mtim.tv_sec != file->modified.tv_sec || status.st_mtim.tv_nsec != file->modified.tv_nsec) {
        close(descriptor);
        fail(error, "it has been rewritten since it ran");
        return -1;
    }
    return descriptor;
}

int address_space_jitdump(const struct address_space *space)
{
    return g_atomic_int_get(&((const struct numbered_space *)space)->jitdump);
}

uint64_t address_space_ended(const struct address_space *space)
{
    return __atomic_load_n(&((const struct numbered_space *)space)->ended, __ATOMIC_RELAXED);
}
