/* A 32-bit program, without a C library, whose only system call is exit(0). */
void start(void);

void start(void)
{
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
