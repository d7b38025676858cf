/* The stack store's upkeep, between handlers. */
#pragma once

#include "runtime/cli/session.h"

/* Call it often. Now and then it frees the stacks that the script has let go of. */
void upkeep_stacks(struct session *session);
