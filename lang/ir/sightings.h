/* The file of a user address is remembered for the whole run, in case the bare number is named later. */
#pragma once

#include "lang/ir/ir.h"

/* Not where the address is only named at once: every new process has new addresses, so memory would keep growing. */
void drop_needless_sightings(const struct ir_program *program);
