/* Marks once, before main, and is gone a moment later. Also built as a library. */
#include "mark.h"

static FRAME __attribute__((constructor)) void early(void)
{
    mark();
}

int main(void)
{
    return 0;
}
