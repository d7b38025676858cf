# make agreement: compares names, inlined functions and lines with eu-addr2line's at random addresses of FILES.
.PHONY: agreement
agreement: FILES = /lib/x86_64-linux-gnu/libc.so.6 $(B)/stacktap
agreement: $(B)/stacktap
	STACKTAP=$(abspath $<) python3 -B tests/lib/agreement.py 10000 $(FILES)
