/* The C constants that @const knows: those of the kernel's interface that scripts commonly test. */
#pragma once

#include "lang/check/guess.h"

/* Looks for guess->written; if it is not there, the guess has been offered every name. */
bool find_constant(struct guess *guess, int64_t *value);
