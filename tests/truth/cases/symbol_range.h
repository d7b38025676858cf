#include "truth.h"
#include <dlfcn.h>
#include <link.h>

/* Where an exported function lies in memory. */
static struct range symbol_range(const char *name)
{
    void *start = dlsym(RTLD_DEFAULT, name);
    ElfW(Sym) * symbol;
    Dl_info info;
    REQUIRE(start && dladdr1(start, &info, (void **)&symbol, RTLD_DL_SYMENT));
    return (struct range){(uintptr_t)start, (uintptr_t)start + symbol->st_size};
}
