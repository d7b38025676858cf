#!/bin/bash
exec "$(dirname "$0")/../targets.t"
