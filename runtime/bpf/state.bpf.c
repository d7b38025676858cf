/* The run's constants. */
#include "runtime/bpf/runtime.bpf.h"

const volatile struct settings settings;

char program_license[] SEC("license") = "GPL";
