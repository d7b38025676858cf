#!/bin/sh
# script.sh DIRECTORY: the scripts of the tests are the seeds.
set -eu
tests=$(dirname "$0")/../..
find "$tests/scripts" "$tests/rejected" -name '*.stp' -exec cp {} "$1" \;
cat >"$1/sites.stp" <<'STP'
global seen
probe mine = call.* if (seen) { file = $file; inner = file->next[1]; unused = $nothing }
probe mine { seen++; println(name, &inner->next, @choose_defined($extra, $$parms), $file->next$) }
probe call.{a,b}.return !, call.c ? { println(@entry($file)->next, @cast(1, "t", "m")->x[name == ""], @var("v")) }
STP
