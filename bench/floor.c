/*
 * The least that any BPF tracer costs: runs a command with an empty program on a hook.
 *
 *     floor none|syscall|profile:HZ|uprobe:OFFSET [COMMAND...]
 *
 * A uprobe is at that file offset in the command.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int checked(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return (int)result;
}

static int empty_program(enum bpf_prog_type type)
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    return checked(bpf_prog_load(type, "floor", "GPL", code, 2, NULL), "load");
}

static void attach_to_event(struct perf_event_attr event, enum bpf_prog_type type, pid_t child)
{
    event.size = sizeof event;
    int descriptor = checked(syscall(SYS_perf_event_open, &event, child, -1, -1, 0), "perf_event_open");
    checked(ioctl(descriptor, PERF_EVENT_IOC_SET_BPF, empty_program(type)), "attach");
}

static unsigned uprobe_type(void)
{
    char text[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!file || !fgets(text, sizeof text, file))
        err(1, "uprobes");
    fclose(file);
    return strtoul(text, NULL, 10);
}

static void attach(const char *hook, const char *program, pid_t child)
{
    unsigned long number = strchr(hook, ':') ? strtoul(strchr(hook, ':') + 1, NULL, 0) : 0;
    if (strcmp(hook, "syscall") == 0)
        checked(bpf_raw_tracepoint_open("sys_enter", empty_program(BPF_PROG_TYPE_RAW_TRACEPOINT)), "attach");
    else if (strncmp(hook, "profile:", 8) == 0)
        attach_to_event(
            (struct perf_event_attr){
                .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .freq = 1, .sample_freq = number},
            BPF_PROG_TYPE_PERF_EVENT, child);
    else
        attach_to_event((struct perf_event_attr){.type = uprobe_type(),
                                                 .uprobe_path = (unsigned long)program,
                                                 .probe_offset = number},
                        BPF_PROG_TYPE_KPROBE, child);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        empty_program(BPF_PROG_TYPE_RAW_TRACEPOINT);
        return 0;
    }
    int gate[2], status;
    char byte = 0;
    checked(pipe(gate), "pipe");
    pid_t child = checked(fork(), "fork");
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 1)
            execvp(argv[2], argv + 2);
        _exit(127);
    }
    attach(argv[1], argv[2], child);
    checked(write(gate[1], &byte, 1), "write");
    waitpid(child, &status, 0);
    return status != 0;
}
