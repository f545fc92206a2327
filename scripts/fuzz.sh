#!/usr/bin/env bash
# Builds the fuzzers with Clang, and runs each for a time. What they learn stays in the build
# directory for the next run, and so does an input that fails.
#
#   fuzz.sh BUILD_DIRECTORY JOBS SECONDS
set -euo pipefail
cd "$(dirname "$0")/.."
words=$PWD/tests/fuzz/words.dict
fuzzers=(ranges forwarded routing values)

CXX=clang++-22 scripts/configure.sh "$1" fuzzer,address,undefined
cmake --build "$1" --parallel "$2" --target "${fuzzers[@]/#/fuzz_}"

cd "$1"
# PHP's own allocator would hide its memory from AddressSanitizer.
export USE_ZEND_ALLOC=0 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
for name in "${fuzzers[@]}"; do
  mkdir -p "corpus/$name"
  "./fuzz_$name" "corpus/$name" -dict="$words" -max_total_time="$3" -timeout=10 2>"$name.log" ||
    { tail -n 60 "$name.log" && exit 1; }
  echo "$name: $(tail -n 1 "$name.log")"
done
