/* A checked script to IR. */
#pragma once

#include "lang/check/checked.h"

/* Adds the globals, the handlers, and the functions that they reach. */
void lower_script(struct ir_program *program, const struct checked_script *script);
