# make install and uninstall (prefix, DESTDIR), make dist, make deb, and make docs.
.PHONY: install uninstall dist deb docs check-docs
ROOT = $(DESTDIR)$(prefix)
MANUAL = README.md CHANGELOG.md $(wildcard docs/*.*)

all test-programs: $(B)/describe

$(B)/describe: $(B)/tools/describe.o $(B)/libstacktap.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# $(call fill,PART,TEMPLATE) prints the template, with a part from `describe` in place of the line that has the mark.
fill = $(B)/describe $(1) | sed -e '/@GENERATED@/{r /dev/stdin' -e 'd}' \
	-e 's|@VERSION@|$(VERSION)|; s|@PREFIX@|$(prefix)|' $(2)

install: all
	install -D $(B)/stacktap "$(ROOT)/bin/stacktap"
	$(call fill,manual,packaging/stacktap.1.in) | install -Dm644 /dev/stdin "$(ROOT)/share/man/man1/stacktap.1"
	$(call fill,completion,packaging/completion.bash.in) | \
		install -Dm644 /dev/stdin "$(ROOT)/share/bash-completion/completions/stacktap"
	install -Dm644 -t "$(ROOT)/share/stacktap/examples" examples/*.*
	install -Dm644 -t "$(ROOT)/share/doc/stacktap" $(MANUAL)
	install -Dm644 -t "$(ROOT)/share/doc/stacktap/demo" docs/demo/*
	install -Dm644 -t "$(ROOT)/share/doc/stacktap/pyroscope" docs/pyroscope/*

uninstall:
	rm -f "$(ROOT)/bin/stacktap" "$(ROOT)/share/man/man1/stacktap.1" \
		"$(ROOT)/share/bash-completion/completions/stacktap"
	rm -rf "$(ROOT)/share/stacktap" "$(ROOT)/share/doc/stacktap"

dist:
	git archive --prefix=stacktap-$(VERSION)/ -o $(B)/stacktap-$(VERSION).tar.gz HEAD

deb: all
	rm -rf $(B)/deb
	@$(MAKE) --no-print-directory install DESTDIR=$(B)/deb prefix=/usr
	packaging/make-deb $(B)/deb $(VERSION) $(B)

docs: $(B)/describe
	$(B)/describe library >docs/library.md

lint: check-docs
check-docs: $(B)/describe
	@$(B)/describe library | diff -u docs/library.md - || { echo "docs/library.md is stale: run make docs"; exit 1; }

-include $(B)/tools/describe.d
