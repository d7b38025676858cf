#include "lib/dynamic.h"

#include <dlfcn.h>
#include <string.h>

bool dynamic_load(const char *soname, const char *package, const struct dynamic_symbol *symbols, size_t count,
                  GError **error)
{
    void *library = dlopen(soname, RTLD_LAZY);
    if (!library)
        return fail(error, "%s; install the package %s", dlerror(), package);
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return fail(error, "%s; upgrade the package %s", dlerror(), package);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return true;
}
