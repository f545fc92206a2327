#!/usr/bin/env bash
# Adds igbinary, imagick and Xdebug to the PHP that a build of Troupe embeds, from Debian's source
# packages. One that is there already is left alone, and so is a PHP of the user's own.
#
#   extensions.sh BUILD_DIRECTORY
set -euo pipefail
troupe=$(realpath "$1/troupe")
php_config=$(sed -n 's/^PHP_CONFIG:[A-Z]*=//p' "$1/CMakeCache.txt")
prefix=$("$php_config" --prefix)
installed=$("$php_config" --extension-dir)
licenses=$prefix/share/licenses/ext
scripts=$(realpath "$(dirname "$0")/..")
[[ -e $prefix/built ]] && "$scripts/on-debian.sh" || exit 0

declare -A packages=([igbinary]=php-igbinary [imagick]=php-imagick [xdebug]=xdebug)

exec 9<"$installed" && flock 9
for name in "${!packages[@]}"; do
  [[ ! -e $installed/$name.so ]] || unset "packages[$name]"
done
((${#packages[@]} > 0)) || exit 0

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { tail -n 40 <<<"$output" >&2 && return 1; }
}

build() { # NAME
  mkdir "$1"
  tar -xf "${packages[$1]}"_*.orig.tar.* -C "$1"
  find "$1" -maxdepth 2 \( -name LICENSE -o -name COPYING \) -exec install -D -m 644 -t "$licenses/$1" {} +
  CFLAGS="-O2 -g1" quietly "$troupe" extension "$1"
}

"$scripts/install-packages.sh" extensions
work=$(mktemp -d)
trap 'wait && rm -rf "$work"' EXIT
cd "$work"
echo "php: building ${!packages[*]} (once)" >&2
quietly "$scripts/debian-source.sh" trixie "${packages[@]}"

builds=()
for name in "${!packages[@]}"; do
  build "$name" &
  builds+=($!)
done
for each in "${builds[@]}"; do wait "$each"; done
