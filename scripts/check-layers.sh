#!/usr/bin/env bash
# Fails on an include that points up the list in layers.txt, and on a folder that is not in it.
#
#   check-layers.sh FILE...     with paths from the project's root
set -euo pipefail

awk '
  function folder_of(path) {
    sub("/[^/]*$", "", path)
    return path
  }
  function complain(what) {
    print FILENAME ":" FNR ": " what
    failed = 1
  }
  NR == FNR {
    if ($0 ~ /^[a-z]/)
      depth[$0] = FNR
    next
  }
  FNR == 1 {
    own = folder_of(FILENAME)
    if (!(own in depth))
      complain(own " is not in scripts/layers.txt")
  }
  own in depth && match($0, /^[ \t]*#[ \t]*include[ \t]*("|<(daemon|php_bridge|actors)\/)/) {
    split($0, parts, /["<>]/)
    other = folder_of(parts[2])
    if (!(other in depth))
      complain("includes " parts[2] ", whose folder is not in scripts/layers.txt")
    else if (depth[other] < depth[own])
      complain("includes " parts[2] ", but " other " is above " own)
  }
  END { exit failed }
' "$(dirname "$0")/layers.txt" "$@"
