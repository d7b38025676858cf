#!/bin/bash
# Some of the conformance scripts as kernel handlers, on each kernel's verifier.
tests=$(dirname "$0")/..
exec "$tests/conformance_in_kernel.t" "$tests"/scripts/conformance/{functions,strings,try_catch}.stp
