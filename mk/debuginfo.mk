# make check-debuginfo DEBUG_DIR=DIR: tests the probes that need the kernel's debuginfo, in a guest. DIR holds the
# vmlinux of the guest's kernel, from Debian's linux-image-*-dbg, which is too large for `make check` to fetch.
.PHONY: check-debuginfo
KERNEL = 6.1

check-debuginfo: $(B)/stacktap
	tests/guest/boot --kernel $(KERNEL) -- env STACKTAP=$(abspath $<) \
		DEBUG_DIR=$(abspath $(or $(DEBUG_DIR),$(error set DEBUG_DIR))) tests/debuginfo/kernel.t
