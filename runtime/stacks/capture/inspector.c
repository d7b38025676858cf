#include "runtime/stacks/capture/inspector.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool inspect(const struct inspector *inspector, uint64_t address, struct inspection *inspection)
{
    uint32_t first = 0;
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    return !bpf_prog_test_run_opts(inspector->program, &run) && run.retval &&
           !bpf_map_lookup_elem(inspector->answer, &first, inspection);
}

/* Of a file of two pages, whose second is mapped as shared data. */
static bool are_facts_of(const struct facts *facts, const void *page, const struct stat *status)
{
    const struct file_identity *identity = &facts->file.identity;
    return facts->found.region.start == (uintptr_t)page && facts->found.region.end == (uintptr_t)page + STACK_PAGE &&
           facts->page_offset == 1 && (facts->flags & (VM_EXEC | VM_MAYSHARE | VM_HUGETLB)) == VM_MAYSHARE &&
           identity->inode == status->st_ino && identity->size == (uint64_t)status->st_size &&
           identity->modified == (uint64_t)status->st_mtim.tv_sec &&
           identity->modified_ns == (uint64_t)status->st_mtim.tv_nsec;
}

bool inspector_check(const struct inspector *inspector, GError **error)
{
    int file = memfd_create("stacktap", MFD_CLOEXEC);
    struct stat status;
    bool has_file = file >= 0 && pwrite(file, "", 1, 2 * STACK_PAGE - 1) == 1 && !fstat(file, &status);
    void *page = has_file ? mmap(NULL, STACK_PAGE, PROT_READ, MAP_SHARED | MAP_POPULATE, file, STACK_PAGE) : MAP_FAILED;
    if (page == MAP_FAILED)
        fail_errno(error, "cannot map a file in memory");
    if (file >= 0)
        close(file);
    if (page == MAP_FAILED)
        return false;

    struct inspection data, code;
    bool agrees = inspect(inspector, (uintptr_t)page, &data) && are_facts_of(&data.facts, page, &status);
    munmap(page, STACK_PAGE);
    agrees = agrees && inspect(inspector, (uintptr_t)inspector_check, &code) &&
             (code.facts.flags & (VM_EXEC | VM_MAYSHARE)) == VM_EXEC && code.generation != data.generation;
    return agrees || fail(error, "user stacks cannot be taken: this kernel keeps its mappings in an unknown way");
}

bool inspector_identify_at(const struct inspector *inspector, uint64_t address, struct file_identity *identity)
{
    struct inspection inspection;
    if (!inspect(inspector, address, &inspection))
        return false;
    *identity = inspection.facts.file.identity;
    return true;
}

bool inspector_identify(const struct inspector *inspector, int descriptor, struct file_identity *identity)
{
    void *page = mmap(NULL, STACK_PAGE, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (page == MAP_FAILED)
        return false;
    bool found = inspector_identify_at(inspector, (uintptr_t)page, identity);
    munmap(page, STACK_PAGE);
    return found;
}
