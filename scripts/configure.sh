#!/usr/bin/env bash
# Gets the libraries and a PHP, and runs CMake if its inputs have changed.
# Reads PHP_CONFIG and PHP_SOURCE, which the Makefile explains.
#
#   configure.sh BUILD_DIRECTORY [SANITIZERS]
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

fail() {
  echo "$*" >&2
  exit 1
}

check_php() {
  local headers
  headers=$("$1" --include-dir)/main
  [[ $("$1" --version) == 8.4.* ]] || fail "PHP_CONFIG: $1 is PHP $("$1" --version); expected 8.4."
  grep -qs '^#define ZTS 1' "$headers/php_config.h" ||
    fail "PHP_CONFIG: $1 is not thread-safe; it must be built with --enable-zts."
  [[ -e $("$1" --prefix)/lib/libphp.so ]] ||
    fail "PHP_CONFIG: $1 has no lib/libphp.so; it must be built with --enable-embed=shared."
}

if [[ -n ${PHP_CONFIG:-} ]]; then
  php_config=$(command -v "$PHP_CONFIG") || fail "PHP_CONFIG: there is no program $PHP_CONFIG."
  check_php "$php_config"
  scripts/install-packages.sh build
else
  [[ -z ${PHP_SOURCE:-} || -f $PHP_SOURCE ]] || fail "PHP_SOURCE: there is no file $PHP_SOURCE."
  scripts/install-packages.sh build php
  [[ -n ${PHP_SOURCE:-} ]] || scripts/on-debian.sh ||
    fail "Then run make with PHP_SOURCE=FILE (a PHP 8.4 tarball), or with PHP_CONFIG=FILE" \
      "(the php-config of a PHP 8.4 built with --enable-zts --enable-embed=shared)."
  php_config=$(scripts/php/build.sh)
fi

options=(-G Ninja "-DPHP_CONFIG=$(realpath "$php_config")" "-DTROUPE_SANITIZE=${2:-}")
if [[ ! -e $build/options || $(<"$build/options") != "$(printf '%s\n' "${options[@]}")" ]]; then
  cmake -S . -B "$build" "${options[@]}"
  printf '%s\n' "${options[@]}" >"$build/options"
fi
