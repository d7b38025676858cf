#!/bin/bash
PROGRAMS=6 exec "$(dirname "$0")/../differential.t"
