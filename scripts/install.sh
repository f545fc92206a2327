#!/usr/bin/env bash
# Installs a finished build, with its PHP. docs/deployment.md shows what goes where.
#
#   [DESTDIR=DIRECTORY] install.sh BUILD_DIRECTORY PREFIX
set -euo pipefail
umask 022

fail() {
  echo "$*" >&2
  exit 1
}

# The prefix is written into units, YAML and shell scripts, and phpize refuses white space.
[[ $2 =~ ^/[[:alnum:]/._+-]*$ ]] ||
  fail "PREFIX: expected an absolute path of letters, digits and / . _ + -, got \"$2\"."
prefix=${2%/}
etc=$prefix/etc
[[ $prefix != /usr ]] || etc=/etc
build=$(realpath "$1")
root=${DESTDIR:+$(realpath -m "$DESTDIR")}
share=$root$prefix/share/troupe
doc=$root$prefix/share/doc/troupe
built_php=$("$(sed -n 's/^PHP_CONFIG:[A-Z]*=//p' "$build/CMakeCache.txt")" --prefix)
cd "$(dirname "$0")/.."

# Makes new files, so a daemon that is running keeps the ones that it has mapped.
copy() { # DIRECTORY SOURCE...
  mkdir -p "$1"
  cp -R --remove-destination -t "$@"
}

# Copies a file that is written for the package, with the paths of this prefix.
configure() { # SOURCE TARGET
  mkdir -p "$(dirname "$2")"
  sed -E -e "s#([ =:])/usr/#\1$prefix/#; s# /etc/troupe/# $etc/troupe/#" \
    -e "s#\.\./examples/demo#$prefix/share/troupe/demo#; s# docs/# $prefix/share/doc/troupe/docs/#" \
    "$1" >"$2"
}

install_php() {
  local php=$prefix/lib/troupe/php
  copy "$root$php" "$built_php"/{include,lib}
  copy "$root$php/bin" "$built_php"/bin/{php,phpize,php-config}
  # Of the parser that PHP's stub compiler uses, only the library is needed.
  find "$root$php/lib/php/build" -mindepth 2 -maxdepth 2 -path '*/PHP-Parser-*/*' \
    ! -name lib ! -name LICENSE -exec rm -r {} +
  find "$root$php" -name '*.a' -delete
  find "$root$php" \( -name '*.so' -o -path '*/bin/php' \) -exec strip --strip-debug {} +
  # These two find the prefix for themselves, so that an installation can be moved.
  # shellcheck disable=SC2016 # those scripts expand it
  sed -i -E -e 's#^prefix=.*#prefix=$(dirname "$(dirname "$(realpath "$0")")")#' \
    -e "s#^(datarootdir|extension_dir)=.$built_php(.*).\$#\\1=\"\$prefix\\2\"#" "$root$php"/bin/{phpize,php-config}
  "$built_php/bin/php" -n scripts/relocate-php.php "$root$php" "$built_php" "$php"
  # shellcheck disable=SC2016 # the dynamic linker expands this
  patchelf --set-rpath '$ORIGIN/../lib/troupe/php/lib' "$root$prefix/bin/troupe"
  copy "$doc/licenses/php" "$built_php"/share/licenses/*
}

# These libraries are compiled into the daemon from their headers, wholly or in part.
install_library_licences() {
  local package
  for package in libboost1.81-dev libcaf-dev libcli11-dev libfmt-dev libspdlog-dev libyaml-cpp-dev \
    nlohmann-json3-dev prometheus-cpp-dev; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$doc/licenses/${package%-dev}"
  done
}

copy "$root$prefix/bin" "$build/troupe"
strip --strip-debug "$root$prefix/bin/troupe"
if [[ -e $built_php/built ]]; then
  install_php
else
  echo "The PHP in $built_php is not Troupe's own build, so the daemon will use it from there." >&2
fi

copy "$share" adapters examples/demo config/{grafana,prometheus}
copy "$share/stubs" php_bridge/api/*/*.stub.php
copy "$doc" README.md LICENSE docs
if scripts/on-debian.sh; then install_library_licences; fi

for unit in systemd/*.{service,socket}; do
  configure "$unit" "$root$prefix/lib/systemd/system/${unit##*/}"
done
install -D -m 644 systemd/troupe.sysusers "$root$prefix/lib/sysusers.d/troupe.conf"

settings=$root$etc/troupe/troupe.yaml
if [[ ! -e $settings && ! -L $settings ]]; then
  configure config/troupe.yaml "$settings"
  # systemd tells this to the daemon only, and `troupe jobs` must find the same store.
  printf '\n%-42s%s\n' 'state_dir: /var/lib/troupe' '# STATE_DIRECTORY; jobs and certificates' >>"$settings"
fi
echo "Installed $root$prefix/bin/troupe. Its settings are in $settings."
