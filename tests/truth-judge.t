#!/bin/bash
# The scoreboard's judge tells wrong and partial stacks from right ones.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

err=$("$TESTS/truth/test_score.py" 2>&1)
is 'it judges fabricated profiles rightly' $? 0
done_testing
