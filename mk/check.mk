# make check: every test. check-host and check-guests run one half; TESTS=... chooses the host's.
.PHONY: check check-host check-guests sanitize
UNIT_TESTS := $(patsubst %.c,$(B)/%.t,$(wildcard tests/unit/*.c))
GUEST_TESTS := $(wildcard tests/linux-*.t)
TESTS = $(filter-out $(GUEST_TESTS),$(wildcard tests/*.t)) $(UNIT_TESTS)
# Under nohup or in a background job, some signals that the tests send start out ignored.
PROVE = env --default-signal STACKTAP=$(abspath $(B)/stacktap) PYTHONDONTWRITEBYTECODE=1 $(TEST_ENVIRONMENT) \
	prove -j2 --timer --exec ''
# What the tests need built. Other files in mk/ may add to it.
.PHONY: test-programs
test-programs: $(B)/stacktap $(UNIT_TESTS)

$(B)/tests/unit/%.t: $(B)/tests/unit/%.o $(B)/libstacktap.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

check: check-host
	@$(MAKE) --no-print-directory check-guests

check-host: test-programs
	@tools/as-root --if-possible $(PROVE) $(TESTS)

check-guests: test-programs
	@$(PROVE) $(GUEST_TESTS)

# make sanitize: the host's tests under ASan and UBSan. A finding exits with 99, which no test expects.
SANITIZERS = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize:
	@$(MAKE) --no-print-directory B=build/sanitize CFLAGS='$(SANITIZERS)' check-host TEST_ENVIRONMENT='SANITIZED=1 \
		G_SLICE=always-malloc ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1'

-include $(UNIT_TESTS:.t=.d)
