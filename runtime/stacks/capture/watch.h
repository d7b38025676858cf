/*
 * The kernel's reports of files being mapped as code. They come before any sample can be in the file, and name its
 * path, so a process that lives for a millisecond does not take its files with it.
 */
#pragma once

#include "runtime/stacks/capture/process.h"

typedef void watch_handler(void *context, pid_t process, const struct code_mapping *mapping, bool is_of_target);

/* Adds its descriptors to an epoll set. Where the kernel refuses, it reports nothing. `target` may be 0. */
struct watch *watch_create(int epoll, pid_t target);
void watch_destroy(struct watch *watch);
/* Call it when a CPU may have come online. */
void watch_follow_cpus(struct watch *watch);
void watch_read(struct watch *watch, watch_handler *handle, void *context);
