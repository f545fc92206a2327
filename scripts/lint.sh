#!/usr/bin/env bash
# Checks or formats every source file that git does not ignore. A check runs all of the linters,
# whichever of them fail.
#
#   lint.sh check BUILD_DIRECTORY JOBS
#   lint.sh format
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs a command on the files that match a list of patterns: on PATTERN... -- COMMAND...
on() {
  local patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  shift
  comm -z -23 <(git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | sort -z) \
    <(git ls-files -z --deleted | sort -z) | xargs -0 -r "$@"
}

git rev-parse --git-dir >/dev/null
cpp=('*.cpp' '*.hpp')
php=('*.php' ':!tests')

if [[ $1 == format ]]; then
  on "${cpp[@]}" -- clang-format-14 -i
  # phpcbf exits with 1 when it has fixed everything.
  on "${php[@]}" -- sh -c 'phpcbf -q "$@" || [ $? = 1 ]' phpcbf
  exit
fi

# Lists the sources, and generates the headers that they include. This directory has each file by
# itself and no precompiled headers, so a missing include shows.
mapfile -t options <"$2/options"
cmake -S . -B "$2/lint" "${options[@]}" -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DTROUPE_BY_FOLDER=OFF >/dev/null
cmake --build "$2/lint" --target arginfo >/dev/null

failed=()
on "${cpp[@]}" -- clang-format-14 --dry-run --Werror || failed+=(clang-format)
on "${cpp[@]}" ':!tests' -- scripts/check-layers.sh || failed+=(layers)
on "${php[@]}" -- phpcs -q || failed+=(phpcs)
on '*.sh' .ci/run -- shellcheck || failed+=(shellcheck)
on '*.cpp' -- -n 1 -P "$3" clang-tidy-22 -p "$2/lint" --quiet || failed+=(clang-tidy)

if ((${#failed[@]} > 0)); then
  echo "lint: failed: ${failed[*]}" >&2
  exit 1
fi
echo "lint: clean"
