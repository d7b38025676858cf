#!/bin/bash
# The flame graph page, in Chromium, with 100,000 stacks.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cd "$WORK" || exit

run --export page.html --export-array a -e 'global a
    probe oneshot {
        for (i = 0; i < 100000; i++)
            a[i < 25000 ? "</script><img src=x>" : "plain", sprintf("b%d", i % 10),
              sprintf("c%d", i / 10), i % 4 ? "hot" : "cold"]++
        a["lost", "", "", ""] = -1
    }
    probe end { delete a }'
is 'the page is written' "$status" 0
unlike 'and refers to nothing else' "$(grep -c -E 'https?:|href=|url\(' page.html)" '[1-9]'

{ echo '<script>' && cat "$TESTS/export/drive_page.js" && echo '</script>'; } >>page.html
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync --user-data-dir="$WORK/browser" '--window-size=1200,800')
((EUID != 0)) || flags+=(--no-sandbox)
HOME=$WORK timeout 120 chromium "${flags[@]}" --dump-dom "file://$WORK/page.html" >seen 2>browser.log

shows() { like "$1" "$(sed -n "s/^$1: //p" seen)" "$2"; }
shows total '^100,000 units$'
shows losses 'negative weight: 1'
shows left '^</script><img src=x>\|label\|25,000 units, 25.0% of all'
shows right '^plain\|label\|75,000 units'
shows 'first row' '^hot\|\|75,000 75.0%\|75,000 75.0%$'
shows zoomed '^</script>'
shows reset '^plain'
shows painted ',255$'
shows search '^25.0% matched \(25,000 units\) 1 242,122,214,255$'
shows regex '^20.0% matched'
shows 'bad regex' '^Not a regular expression'
shows 'by name' '^</script>.*\|0 0.0%\|25,000 25.0%$'
shows inverted '^hot\|label\|75,000 units.* under '
shows elements few
shows images '^0$'

done_testing
