# shellcheck shell=bash
# For the soak tests. Sourced in place of tap.sh.
# shellcheck source=tests/lib/chains.sh
. "$(dirname "${BASH_SOURCE[0]}")/chains.sh"
needs_root
cd "$WORK" || exit
TEST_TIMEOUT=${TEST_TIMEOUT:-600}

# The sum of the losses that $err reports.
lost() { awk '$2 == "lost" { sum += $3 } END { print sum + 0 }' <<<"$err"; }
