/*
 * point_at LIST [COMMAND]: shows a tracer places in files without running them. Each line of LIST is "OFFSET PATH".
 * The file is mapped as code, and the address of that offset is passed to lseek(-1). COMMAND runs afterwards.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    FILE *list = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!list)
        return 2;
    char line[4096], mapped[4096] = "", *code = NULL, *path;
    while (fgets(line, sizeof line, list)) {
        unsigned long offset = strtoul(line, &path, 16);
        path++;
        path[strcspn(path, "\n")] = '\0';
        if (strcmp(path, mapped) != 0) {
            int file = open(path, O_RDONLY);
            code = file < 0 ? MAP_FAILED
                            : mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
            if (code == MAP_FAILED)
                exit(1);
            snprintf(mapped, sizeof mapped, "%s", path);
        }
        lseek(-1, (off_t)(code + offset), SEEK_SET);
    }
    fclose(list);
    return argc > 2 ? execl("/bin/sh", "sh", "-c", argv[2], NULL) : 0;
}
