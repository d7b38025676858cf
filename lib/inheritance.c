#include "lib/inheritance.h"

#include <stdbool.h>
#include <sys/resource.h>

static struct {
    bool is_noted;
    struct rlimit descriptors;
    int niceness;
} original;

void inheritance_note(void)
{
    original.is_noted = getrlimit(RLIMIT_NOFILE, &original.descriptors) == 0;
    original.niceness = getpriority(PRIO_PROCESS, 0);
}

void inheritance_restore(void)
{
    if (!original.is_noted)
        return;
    setrlimit(RLIMIT_NOFILE, &original.descriptors);
    setpriority(PRIO_PROCESS, 0, original.niceness);
}
