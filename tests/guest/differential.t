#!/bin/bash
PROGRAMS=10 exec "$(dirname "$0")/../differential.t"
