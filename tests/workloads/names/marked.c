/* A name of each kind, with a run of Qs that a test overwrites in the built program. */
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <unistd.h>

struct typeQQQQQQQQQQ {
    int memberQQQQQQQQQQ;
};

#line 1 "fileQQQQQQQQQQ.c"
static int functionQQQQQQQQQQ(struct typeQQQQQQQQQQ *parameterQQQQQQQQQQ)
{
labelQQQQQQQQQQ:
    DTRACE_PROBE(providerQQQQQQQQQQ, markQQQQQQQQQQ);
    return getppid() + parameterQQQQQQQQQQ->memberQQQQQQQQQQ;
}

int main(void)
{
    prctl(PR_SET_NAME, "nameQQQQQQQQQQ");
    functionQQQQQQQQQQ(&(struct typeQQQQQQQQQQ){0});
    return 0;
}
