/* Reading the kernel's memory from user space, through a small BPF program. It needs root. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

bool kernel_memory_read(uint64_t address, size_t size, void *bytes);
/* Why none of it can be read, by us or by any handler; or NULL. */
const char *kernel_memory_obstacle(void);
/* `size` is 1 to 8. */
bool kernel_memory_number(uint64_t address, size_t size, uint64_t *value);
/* The address of the calling thread's task_struct, or 0. */
uint64_t kernel_memory_own_task(void);
