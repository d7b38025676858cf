# make lint: clang-format, shellcheck and clang-tidy. make tidy FILES="..." runs the last on some files only.
.PHONY: lint tidy check-format check-shell format
LINTED = lib lang probes runtime tests tools packaging $(wildcard bench docs)
FILES = $(call files,$(LINTED),*.c)
C_FILES = $(call files,$(LINTED),*.[ch])
SHELL_FILES = $(shell grep -rlIE '^\#(!/bin/(ba)?sh|!/usr/bin/env bash| shellcheck shell=)' configure .ci $(LINTED))

lint: check-format check-shell tidy

format:
	@clang-format -i $(C_FILES)

check-format:
	@clang-format --dry-run --Werror $(C_FILES)

check-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

tidy: $(addprefix tidy/,$(filter %.c,$(FILES)))

# Its count of the warnings that it hid in system headers is noise.
tidy/%.c: $(GENERATED)
	@found=$$(clang-tidy --quiet $*.c -- $(if $(filter %.bpf,$*),$(BPF_CFLAGS),$(PROJECT_CFLAGS)) 2>&1) || \
		{ echo "$$found" | grep -v ' generated\.$$'; exit 1; }
