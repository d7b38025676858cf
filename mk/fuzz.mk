# make fuzz: runs each tests/fuzz/NAME.c for FUZZ_SECONDS under libFuzzer, ASan and UBSan. FUZZERS=NAME... chooses.
# Seeds are in tests/fuzz/seeds/NAME/, or are written by `tests/fuzz/seeds/NAME.sh DIRECTORY`.
# tests/fuzz/NAME.dict is a dictionary, and FUZZ_OPTIONS_NAME holds further options. Findings and logs are left in
# build/fuzz/.
.PHONY: fuzz fuzzers
FUZZ_SECONDS = 60
FUZZERS = $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_OPTIONS_script = -max_len=768 -mutate_depth=2 -entropic_scale_per_exec_time=1

# The compiler compares mostly its own values, which tell the fuzzer nothing and take a third of its time to trace.
ifeq ($(B),build/fuzz)
$(foreach part,syntax check ir bpf,$(B)/lang/$(part)/%.o) $(B)/lib/arena.o $(B)/tests/fuzz/script.o: \
	override CFLAGS += -fno-sanitize-coverage=trace-cmp
endif

fuzz:
	@$(MAKE) --no-print-directory B=build/fuzz CC=$(CLANG) WARNINGS= CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' \
		fuzzers

fuzzers: $(FUZZERS:%=fuzz-%)

$(B)/tests/fuzz/%.fuzzer: $(B)/tests/fuzz/%.o $(B)/libstacktap.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

fuzz-%: $(B)/tests/fuzz/%.fuzzer
	@mkdir -p $(B)/corpus/$*
	@$(if $(wildcard tests/fuzz/seeds/$*.sh),tests/fuzz/seeds/$*.sh $(B)/corpus/$*)
	@G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(B)/$*- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(FUZZ_OPTIONS_$*) \
		$(B)/corpus/$* $(wildcard tests/fuzz/seeds/$*/) >$(B)/$*.log 2>&1 || { tail -n 60 $(B)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(B)/$*.log)"

-include $(FUZZERS:%=$(B)/tests/fuzz/%.d)
