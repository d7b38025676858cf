/* How a recording spells the program's enumerations. Each list is indexed by its enumeration. */
#pragma once

#include "lang/ir/ir.h"
#include "runtime/stacks/stacks.h"

enum setting {
    SETTING_ARGUMENT,
    SETTING_ASSIGNMENT,
    SETTING_LABEL,
    SETTING_COUNT,
};

enum stage {
    STAGE_DELETED, /* what the script had deleted before its end probes */
    STAGE_FINAL,   /* what an export held after them */
    STAGE_COUNT,
};

static const char *const setting_words[] = {
    [SETTING_ARGUMENT] = "argument", [SETTING_ASSIGNMENT] = "assignment", [SETTING_LABEL] = "label"};
static const char *const stage_words[] = {[STAGE_DELETED] = "deleted", [STAGE_FINAL] = "final"};
static const char *const frame_words[] = {[FRAME_USER] = "user", [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit"};
static const char *const type_words[] = {
    [TYPE_LONG] = "long", [TYPE_STRING] = "string", [TYPE_AGGREGATE] = "aggregate"};
static const char *const histogram_words[] = {
    [HISTOGRAM_NONE] = "none", [HISTOGRAM_LOG] = "log", [HISTOGRAM_LINEAR] = "linear"};
