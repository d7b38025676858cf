# Checks of stacks that take too long for make check.
.PHONY: real-stacks truth-guests
WITH_STACKTAP = env STACKTAP=$(abspath $(B)/stacktap)

real-stacks: $(B)/stacktap
	@tools/as-root $(WITH_STACKTAP) tests/real_stacks

# Emulation upsets the counts of samples, so only the names are judged.
truth-guests: $(B)/stacktap
	@tests/truth/score --build >/dev/null
	@for kernel in 6.1 6.12; do \
		tests/guest/boot --kernel $$kernel --timeout 1800 -- $(WITH_STACKTAP) tests/truth/score --names-only || exit; \
	done
