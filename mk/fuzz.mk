# make fuzz: runs each tests/fuzz/NAME.c for FUZZ_SECONDS under libFuzzer, ASan and UBSan. FUZZERS=NAME... chooses.
# Seeds are in tests/fuzz/seeds/NAME/, or are written by `tests/fuzz/seeds/NAME.sh DIRECTORY`.
# Findings and logs are left in build/fuzz/.
.PHONY: fuzz fuzzers
FUZZ_SECONDS = 60
FUZZERS = $(basename $(notdir $(wildcard tests/fuzz/*.c)))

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
		$(B)/corpus/$* $(wildcard tests/fuzz/seeds/$*/) >$(B)/$*.log 2>&1 || { tail -n 60 $(B)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(B)/$*.log)"

-include $(FUZZERS:%=$(B)/tests/fuzz/%.d)
