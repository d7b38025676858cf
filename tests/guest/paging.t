#!/bin/bash
exec "$(dirname "$0")/../paging.t"
