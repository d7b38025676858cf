# make differential: generated programs must print the same in the interpreter and in BPF, here and on Linux 6.1.
# Those that differ are reduced, and left in build/differential/.
.PHONY: differential
DIFFERENTIAL = env STACKTAP=$(abspath $(B)/stacktap) tests/differential/run

differential: $(B)/stacktap
	@tools/as-root $(DIFFERENTIAL) --count 10000 --save $(B)/differential
	@tests/guest/boot --kernel 6.1 --timeout 7200 -- $(DIFFERENTIAL) --count 1000
