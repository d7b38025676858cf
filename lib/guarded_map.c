#include "lib/guarded_map.h"

#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_size;

static size_t round_to_pages(size_t size)
{
    return (size + page_size - 1) & ~(page_size - 1);
}

/* BUS_ADRERR is the fault of a mapped file's missing page, and every file that we map is one to guard. */
static void on_bus_error(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

uint8_t *guarded_map(int descriptor, size_t size)
{
    if (g_once_init_enter(&page_size)) {
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, NULL);
        g_once_init_leave(&page_size, (size_t)getpagesize());
    }
    int protection = descriptor < 0 ? PROT_READ | PROT_WRITE : PROT_READ;
    uint8_t *map =
        mmap(NULL, round_to_pages(size) + page_size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (map == MAP_FAILED)
        return NULL;
    /* Shared, since the kernel writes the breakpoints of every tracer into private mappings. */
    if (descriptor >= 0 && mmap(map, size, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
        guarded_unmap(map, size);
        return NULL;
    }
    return map;
}

void guarded_unmap(const uint8_t *map, size_t size)
{
    if (map)
        munmap((void *)map, round_to_pages(size) + page_size);
}

bool guarded_map_freeze(const uint8_t *map, int descriptor, size_t size)
{
    size_t length = round_to_pages(size);
    void *copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    if (pread(descriptor, copy, length, 0) >= (ssize_t)size &&
        mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, map) != MAP_FAILED)
        return true;
    munmap(copy, length);
    return false;
}
