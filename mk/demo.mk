# make demo: the README's profile, of a program that has no frame pointers and has exited by the time it is printed.
.PHONY: demo

$(B)/primes: docs/demo/primes.c
	$(CC) -O2 -g -fomit-frame-pointer -o $@ $<

test-programs: $(B)/primes

# All, so that `sudo make install` has nothing left to build as root.
demo: all $(B)/primes
	tools/as-root $(B)/stacktap --target-only docs/demo/profile.stp -c $(B)/primes
