# make bench: stacktap beside bpftrace, perf and an empty BPF program. BENCH='--wide --runs 3 export' chooses.
.PHONY: bench
BENCH_PROGRAMS = $(addprefix $(B)/bench/,timed floor workload workload-fp)
BENCH_COMPILE = mkdir -p $(@D) && $(CC) -O2 -g -D_GNU_SOURCE $(WARNINGS) -o $@ $<

$(B)/bench/timed: bench/timed.c
	@$(BENCH_COMPILE)

$(B)/bench/floor: bench/floor.c
	@$(BENCH_COMPILE) -lbpf

$(B)/bench/workload: bench/workload.c
	@$(BENCH_COMPILE) -fno-optimize-sibling-calls -fomit-frame-pointer -pthread

$(B)/bench/workload-fp: bench/workload.c
	@$(BENCH_COMPILE) -fno-optimize-sibling-calls -fno-omit-frame-pointer -pthread

bench: $(B)/stacktap $(BENCH_PROGRAMS)
	@python3 -B bench/main.py --build $(B) $(value BENCH)
