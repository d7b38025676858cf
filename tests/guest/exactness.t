#!/bin/bash
CALLS=6000 exec "$(dirname "$0")/../exactness.t"
