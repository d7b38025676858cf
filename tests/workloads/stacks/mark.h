/* The tests take a stack at each getsid. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A function that keeps its own frame and its own name. Build with -fno-optimize-sibling-calls. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa, used))
#endif
/* Makes the compiler believe that the memory is in use. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static FRAME void mark(void)
{
    getsid(0);
}

static inline void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(70);
    }
}

struct scene {
    const char *name;
    void (*play)(void);
};

/* Plays the scenes that the arguments name. */
static inline __attribute__((always_inline)) void play(const struct scene *scenes, char **arguments)
{
    for (; *arguments; arguments++) {
        const struct scene *scene = scenes;
        while (scene->name && strcmp(scene->name, *arguments) != 0)
            scene++;
        require(scene->name != NULL, *arguments);
        scene->play();
    }
}
