/* USDT markers: one behind a semaphore, one with two sites, and one with every form of operand. */
#define _SDT_HAS_SEMAPHORES 1 // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE(name) volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))

SEMAPHORE(guarded);
SEMAPHORE(order__placed);
SEMAPHORE(forms);
SEMAPHORE(vector);

char text[] = "text";
long table[] = {10, 20, 30, -40};

int main(int count, char **arguments)
{
    if (count > 1) { /* reports its semaphore for each line of input */
        for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout))
            printf("%d\n", shop_guarded_semaphore);
        return 0;
    }
    for (int i = 0; i < 5; i++)
        if (shop_guarded_semaphore)
            STAP_PROBE2(shop, guarded, i - 2, &text[0]);
    STAP_PROBE1(shop, order__placed, (unsigned char)200);
    STAP_PROBE1(shop, order__placed, (short)-count);
    /* clang-format off */
    __asm__ volatile(STAP_PROBE_ASM(shop, forms, -1@%%al 1@%%ah -4@$-5 8@(%%rbx)
                                    -8@8(%%rbx,%%rcx,8) 8@table+8(%%rip) 8@16+table(%%rip))
                     : : "a"(0x7fe), "b"(table), "c"(2L) : "memory");
    __asm__ volatile(STAP_PROBE_ASM(shop, vector, 8f@%%xmm0 8@$3) : : "r"(arguments));
    /* clang-format on */
    return 0;
}
