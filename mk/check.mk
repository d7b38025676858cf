.PHONY: check
UNIT_TESTS := $(patsubst %.c,$(B)/%.t,$(wildcard tests/unit/*.c))

$(B)/tests/unit/%.t: $(B)/tests/unit/%.o $(B)/libstacktap.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

check: $(B)/stacktap $(UNIT_TESTS)
	STACKTAP=$(abspath $(B)/stacktap) prove --exec '' $(UNIT_TESTS) tests/*.t

-include $(UNIT_TESTS:.t=.d)
