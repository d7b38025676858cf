/* Limits on what a script may ask of the compiler. docs/language.md states them. */
#pragma once

enum {
    MAX_SCRIPT_BYTES = 8 << 20,
    MAX_TOKENS = 1000000,          /* in one file, before and after macros */
    MAX_NAME_BYTES = 255,          /* names are looked up at each use, in each handler */
    MAX_MACRO_STEPS = 20000000,    /* tokens that the preprocessor may look at */
    MAX_MACRO_DEPTH = 200,         /* of macros and %( %) */
    MAX_TREE_DEPTH = 4000,         /* of statements and expressions; a chain of operators or of else-ifs counts */
    MAX_POINTS = 4096,             /* that the braces of one probe point make */
    MAX_POINT_PARTS = 32,          /* in one probe point */
    MAX_ALIAS_DEPTH = 100,         /* aliases of aliases */
    MAX_ALIAS_STEPS = 200000,      /* probe points tried, for the whole script */
    MAX_SITES = 100000,            /* matched by the whole script */
    MAX_TERMS = 1000000,           /* in all handlers and functions, after aliases and $variables are expanded */
    MAX_LIVE_VALUES = 10000000,    /* at the start of each block, in all handlers and functions */
    MAX_HAND_OFF_COPIES = 2000000, /* operations, in the copies of handlers for their further hand-offs */
    MAX_HISTOGRAM_BUCKETS = 1024,  /* of @hist_linear */
    MAX_ARRAY_SIZE = 1 << 30,      /* as declared */
};
