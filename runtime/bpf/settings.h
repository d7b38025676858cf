/* Constants of one run. They are frozen before any program loads, so the verifier folds them in. */
#pragma once

#include <linux/types.h>

struct settings {
    __u32 longest_text; /* MAXSTRINGLEN - 1 */
};
