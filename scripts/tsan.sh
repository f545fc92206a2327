#!/usr/bin/env bash
# Builds and runs the unit tests of the actors under ThreadSanitizer.
#
#   tsan.sh BUILD_DIRECTORY JOBS
set -euo pipefail
cd "$(dirname "$0")/.."
scripts=$PWD/scripts
build=$(realpath -m "$1")

if [[ ! -d $build/caf ]]; then
  mkdir -p "$build/download/caf"
  (cd "$build/download" && "$scripts/debian-source.sh" bookworm actor-framework)
  tar -xf "$build"/download/actor-framework_*.orig.tar.* -C "$build/download/caf" --strip-components 1
  mv "$build/download/caf" "$build/caf"
fi

# actor_tests compiles the actors' list of sources, which must not have generated files in it.
cmake -S . -B "$build" -G Ninja -DTROUPE_SANITIZE=thread "-DCAF_SOURCE=$build/caf" \
  -DTROUPE_BY_FOLDER=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null
cmake --build "$build" --parallel "$2" --target actor_tests
"$build/actor_tests"
