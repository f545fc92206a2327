#!/usr/bin/env bash
# What `troupe extension` runs. It is built into the program. It builds in a copy of the source, and
# installs only what has loaded.
#
#   build_extension.sh PHP_PREFIX EXTENSION_DIRECTORY REFUSED SOURCE [CONFIGURE_OPTION...]
#
# Each line of REFUSED is a name and a reason.
set -euo pipefail
umask 022
prefix=$1 extensions=$2 refused=$3 source=$4
shift 4

fail() {
  echo "troupe: $*" >&2
  exit 1
}

# Runs one step with its output in a log, whose end is shown if the step fails.
step() { # NAME COMMAND...
  echo "Running $1" >&2
  "${@:2}" >"$work/log" 2>&1 </dev/null || { tail -n 30 "$work/log" >&2 && fail "$1 failed; the lines above say why"; }
  grep 'WARNING: unrecognized options' "$work/log" | sort -u >&2 || true
}

refuse_if_unsafe() { # NAME...
  local name unsafe reason
  for name; do
    while read -r unsafe reason; do
      [[ ${name,,} != "$unsafe" ]] || fail "the extension $unsafe is refused: $reason"
    done <<<"${refused%$'\n'}"
  done
}

# Leaves the shell beside config.m4, which a tarball has one folder down, and some projects two.
copy_source() {
  local depth found
  mkdir "$work/source"
  if [[ -d $source ]]; then
    [[ -n $(find "$(realpath -- "$source")" -maxdepth 3 -name config.m4 -print -quit) ]] ||
      fail "$source is not a PHP extension's source: it has no config.m4"
    cp -R -- "$source/." "$work/source" || fail "cannot copy $source"
  else
    [[ -r $source ]] || fail "cannot read $source; expected a directory or a tarball"
    tar --force-local --no-same-owner -xf "$source" -C "$work/source" 2>"$work/log" ||
      fail "cannot unpack $source as a tarball: $(head -n 1 "$work/log")"
  fi
  chmod -R u+w "$work/source"
  for depth in 1 2 3; do
    mapfile -d '' found < <(find "$work/source" -maxdepth $depth -name config.m4 -printf '%h\0')
    ((${#found[@]} == 0)) || break
  done
  ((${#found[@]} > 0)) || fail "$source is not a PHP extension's source: it has no config.m4"
  ((${#found[@]} == 1)) || fail "$source has several extensions; name the directory of one"
  cd "${found[0]}"
  # phpize refuses a path with white space.
  [[ $PWD != *[[:space:]]* ]] || { mv "$PWD" "$work/build" && cd "$work/build"; }
  # An earlier build may have been for another PHP.
  find . \( -name '*.lo' -o -name '*.la' -o -name '*.dep' -o -path './modules/*.so' \) -delete
}

check_tools() {
  local tool
  for tool in "${CC:-cc}" make "${PHP_AUTOCONF:-autoconf}"; do
    command -v "${tool%% *}" >/dev/null ||
      fail "$tool is not installed. Building needs a C compiler, make and autoconf; on Debian: apt install build-essential autoconf pkg-config"
  done
  [[ -w $extensions ]] || fail "no permission to write in $extensions; run this as its owner, as with sudo"
}

# PHP's own path may have white space too. Its two scripts take the prefix that they are in.
link_php() {
  mkdir -p "$work/php/bin"
  ln -s "$prefix"/{include,lib} "$work/php"
  ln -s "$prefix/bin/php" "$work/php/bin"
  cp "$prefix"/bin/{phpize,php-config} "$work/php/bin"
}

modules_with() { # PHP_OPTION...
  "$prefix/bin/php" -n -d display_errors=0 -d "extension_dir=$work/installed" "$@" -m 2>"$work/log" &&
    [[ ! -s $work/log ]]
}

# Sets `key` to the directive that loads it, and `needed` to the extensions that must come with it.
check_loading() { # FILE
  local options=() missing complaint
  ln -s "$extensions" "$work/installed"
  needed=() key=extension
  until modules_with "${options[@]}" -d "$key=$1" >"$work/modules"; do
    missing=$(sed -n 's/.*required module "\([[:alnum:]_]*\)" is not loaded.*/\1/p' "$work/log" | head -n 1)
    if [[ -n $missing && -e $extensions/$missing.so && " ${needed[*]} " != *" $missing "* ]]; then
      needed+=("$missing") options+=(-d "extension=$missing")
    elif [[ $key == extension ]] && grep -q zend_extension_entry "$1"; then
      key=zend_extension
    else
      complaint=$(<"$work/log")
      fail "${1##*/} was built but does not load, so it is not installed: ${complaint:-PHP crashed}"
    fi
  done
}

work=$(realpath "$(mktemp -d -t troupe-extension.XXXXXX)")
trap 'rm -rf "$work"' EXIT
copy_source
mapfile -t names < <(sed -n 's/^[[:space:]]*PHP_NEW_EXTENSION([[:space:][]*\([[:alnum:]_]*\).*/\1/p' config.m4)
refuse_if_unsafe "${names[@]}"
check_tools
link_php

step phpize "$work/php/bin/phpize"
step configure ./configure --with-php-config="$work/php/bin/php-config" "$@"
step make make -j"$(nproc)" all install-headers phpincludedir="$work/php/include/php" INSTALL_ROOT="$work/staged"

built=("$PWD"/modules/*.so)
[[ -e ${built[0]} ]] || fail "the build made no extension; it may need a configure option, such as --enable-NAME"
name=$(basename "${built[0]}" .so)
check_loading "${built[0]}"
mapfile -t names <"$work/modules"
refuse_if_unsafe "$name" "${names[@]}"

# Other extensions may be built against its headers.
[[ ! -d $work/staged$work/php/include ]] || cp -R "$work/staged$work/php/include/." "$prefix/include"
# A new file, so a daemon that is running keeps the one that it has mapped.
install -m 644 "${built[0]}" "$extensions/.$name.$$"
mv "$extensions/.$name.$$" "$extensions/$name.so"

printf 'Installed %s. To load it, put this in the settings, and reload:\n\nphp:\n  ini:\n' "$extensions/$name.so"
if [[ $key == extension ]]; then
  needed+=("$name")
else
  echo "    zend_extension: [$name]"
fi
list="${needed[*]}"
[[ -z $list ]] || echo "    extension: [${list// /, }]"
