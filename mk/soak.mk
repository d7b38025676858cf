# make soak: the promises of docs/reliability.md under load. SOAK=tests/soak/load.t chooses; SOAK_MINUTES shortens.
.PHONY: soak
SOAK = $(wildcard tests/soak/*.t)
SOAK_MINUTES = 20

# One at a time, since each fills the machine.
soak: $(B)/stacktap
	@tools/as-root env STACKTAP=$(abspath $(B)/stacktap) SOAK_MINUTES=$(SOAK_MINUTES) prove -v --timer --exec '' $(SOAK)
