/* Decides the `enum address_use` of each address that is taken from the user stack. */
#pragma once

#include "lang/ir/ir.h"

/*
 * Before placement. For a frame that the kernel cannot reach yet, user space can find the number. That takes a
 * hand-off, so it is added only where one would neither fail to compile nor move a global out of the kernel.
 */
void hand_off_pending_frames(struct ir_program *program);

/*
 * The file of an address is remembered for the whole run, in case the bare number is named later. But not where it is
 * only named at once: every new process has new addresses, so memory would keep growing.
 */
void drop_needless_sightings(const struct ir_program *program);
