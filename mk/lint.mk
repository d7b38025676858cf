# make lint: format, line lengths, layers, shellcheck and clang-tidy. make tidy FILES="..." narrows the last.
.PHONY: lint tidy check-format check-width check-layers check-shell format
LINTED = lib lang probes runtime tests tools packaging $(wildcard bench docs)
FILES = $(call files,$(LINTED),*.c)
C_FILES = $(call files,$(LINTED),*.[ch])
SHELL_FILES = $(shell grep -rlIE '^\#(!/bin/(ba)?sh|!/usr/bin/env bash| shellcheck shell=)' configure .ci $(LINTED))

lint: check-format check-width check-layers check-shell tidy

format:
	@clang-format -i $(C_FILES)

check-format:
	@clang-format --dry-run --Werror $(C_FILES)

# Expected output, pictures and the generated reference are as long as they come, and a table's row cannot be broken.
check-width:
	@! LC_ALL=C.UTF-8 grep -rnIP --exclude='*.out' --exclude='*.err' --exclude='*.folded' --exclude='*.svg' \
		--exclude=library.md '^(?!\|).{121}' Makefile configure *.md .ci mk stdlib examples $(LINTED) | \
		sed -E 's/^([^:]*:[0-9]+):.*/\1: over 120 columns/' | grep .

check-layers:
	@tools/check-layers $(call files,lib lang probes runtime,*.[chly])

check-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

tidy: $(addprefix tidy/,$(filter %.c,$(FILES)))

# Its count of the warnings that it hid in system headers is noise.
tidy/%.c: $(GENERATED)
	@found=$$(clang-tidy --quiet $*.c -- $(if $(filter %.bpf,$*),$(BPF_CFLAGS),$(PROJECT_CFLAGS)) 2>&1) || \
		{ echo "$$found" | grep -v ' generated\.$$'; exit 1; }
