# make systemtap-examples [KERNEL_DEBUG_DIR=DIR]: how many of Debian's SystemTap examples compile, in the 6.1 guest.
.PHONY: systemtap-examples
systemtap-examples: $(B)/stacktap
	tests/guest/boot --kernel 6.1 --timeout 3000 -- tests/systemtap/compile $(abspath $<) $(KERNEL_DEBUG_DIR)
