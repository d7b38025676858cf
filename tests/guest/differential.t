#!/bin/bash
# A short slice, since the verifier is slow under emulation.
SCRIPTS=regex PROGRAMS=4 exec "$(dirname "$0")/../differential.t"
