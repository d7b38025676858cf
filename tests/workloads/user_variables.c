/* Functions whose parameters, locals and results have known values, of every kind of type. */
#include <stdbool.h>
#include <string.h>

#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")
#ifdef __clang__
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif

enum colour {
    RED = -1,
    GREEN = 5
};

struct inner {
    int x;
    char name[8];
};

struct pair {
    int first;
    long second;
};

struct record {
    signed char small;
    unsigned short half;
    int negative;
    unsigned large;
    bool flag;
    enum colour colour;
    int low : 3;
    unsigned middle : 7;
    long high : 40;
    union {
        int whole;
        struct {
            short left, right;
        };
    };
    const char *text;
    struct inner inner, *link;
    long grid[2][3];
    float ratio;
    void *opaque;
};

struct record record = {
    -3,   65535,         -7,        4000000000U, true,          RED,           -2,
    100,  -5000000000,   {0x20001}, "hi\n",      {11, "inner"}, &record.inner, {{1, 2, 3}, {4, 5, 6}},
    1.5F, &record.inner,
};
long counter = 40;
static volatile short hidden = -9;
__thread int own = 77;

CALLED int inspect(struct record *r, int depth, const char *label)
{
    KEEP(r);
    KEEP(label);
    return depth - 10;
}

CALLED long many(long a, int b, short c, long d, long e, long f, int g, long h)
{
    KEEP(&b); /* so that DWARF gives only its stack slot */
    return a + b + c + d + e + f + g + h;
}

CALLED struct pair by_value(struct pair pair, double scale, int extra)
{
    KEEP((long)scale);
    return (struct pair){pair.first + extra, pair.second * 2};
}

static inline __attribute__((always_inline)) int twice(int value)
{
    KEEP(value);
    return 2 * value;
}

/* Its first statement is the head of a loop. */
CALLED int spin(int rounds)
{
    do {
        KEEP(rounds);
    } while (--rounds);
    return rounds;
}

CALLED int steps(int count)
{
    int total = 0;
    for (int i = 0; i < count; i++) {
        int doubled = twice(i);
        total += doubled; /* LINE: loop */
        KEEP(doubled);
        /* LINE: blank */
        counter++;
    }
    if (total < 0)
        goto done;
    KEEP(total);
done:
    KEEP(total);
    return total;
}

CALLED int wasteful(int unused)
{
    int never = unused * hidden;
    (void)never;
    KEEP(0);
    return 0;
}

int main(int count, char **arguments)
{
    KEEP(*(const volatile char *)record.text); /* a probe cannot read a page that was never touched */
    for (int i = 0; i < 3; i++)
        KEEP(inspect(&record, i, "label"));
    KEEP(many(1, -2, -3, 4, 5, 6, -7, 8));
    KEEP(by_value((struct pair){3, 4}, 2.0, 5).second);
    KEEP(steps(count + 4));
    KEEP(spin(count + 2));
    KEEP(wasteful(own));
    KEEP(strlen(arguments[0]));
    return 0;
}
