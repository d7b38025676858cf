/*
 * When modules and BPF programs came during the run. The kernel can name only the code that is at an address now, which
 * is that of a sample only if it came first. Times are CLOCK_MONOTONIC, in ns. Hold the store's lock.
 */
#pragma once

#include "runtime/bpf/stack_records.h"
#include "runtime/kernel/object.h"

/* The offset for stack_settings. */
uint32_t code_loads_module_name(void);

/* Adds a descriptor to an epoll set. */
struct code_loads *code_loads_create(struct runtime_object *object, volatile struct stack_control *control, int epoll,
                                     GError **error);
void code_loads_destroy(struct code_loads *loads);

void code_loads_take_module(struct code_loads *loads, const struct module_record *record);
/* Takes in the news of BPF programs. */
void code_loads_read(struct code_loads *loads);
/* Call it when a CPU may have come online. */
void code_loads_follow_cpus(struct code_loads *loads);

/* As the functions of raw.h for the kernel's code. */
uint64_t code_loads_count(const struct code_loads *loads);
uint64_t code_loads_time(const struct code_loads *loads, const char *module, uint64_t start);
uint64_t code_loads_first_reuse(const struct code_loads *loads, uint64_t address);
