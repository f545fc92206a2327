#!/usr/bin/env bash
# Builds the thread-safe PHP that Troupe embeds, once, into the user's cache.
# No distribution ships one. Prints the path of its php-config.
#
#   PHP_SOURCE=FILE   build this PHP 8.4 tarball instead of Debian's source package
#   PHP_SANITIZE=1    build a second copy with AddressSanitizer and UBSan
set -euo pipefail

flags=(
  --enable-zts --enable-embed=shared --disable-zend-signals --enable-zend-max-execution-timers
  --disable-cgi --disable-phpdbg --enable-opcache
  --with-pic
  --with-config-file-path=/etc/troupe --with-config-file-scan-dir=/etc/troupe/conf.d
  --with-openssl --with-curl --with-zlib --with-zip --with-sodium --with-password-argon2
  --enable-mbstring --enable-intl --enable-bcmath --enable-sockets --enable-pcntl --enable-exif
  --enable-gd --with-jpeg --with-webp --with-freetype
  --with-mysqli --with-pdo-mysql --with-pdo-pgsql --with-mysql-sock=/run/mysqld/mysqld.sock
  --with-pgsql=shared --with-xsl=shared --enable-soap=shared --with-ldap=shared --with-gmp=shared
  --with-bz2=shared --enable-calendar=shared --with-gettext=shared --enable-ftp=shared --with-ftp-ssl
)
cflags="-O2 -g1 -fno-semantic-interposition -fno-plt"
# Added to PHP's Makefile.
rules=$(
  cat <<'RULES'
# libphp is loaded with the program, so it can reach its own functions and thread-local variables
# directly. An extension that is loaded later cannot.
$(PHP_GLOBAL_OBJS): EXTRA_CFLAGS += -ftls-model=initial-exec
libphp.la: EXTRA_LDFLAGS += -Wl,-Bsymbolic-functions
# The php command shares libphp's objects, or each file would be compiled twice.
LIBTOOL += --tag=disable-static
$(eval BUILD_CLI = $(subst :.lo=.o,,$(value BUILD_CLI)))
RULES
)
if [[ -n ${PHP_SANITIZE:-} ]]; then
  flags+=(--enable-address-sanitizer --enable-undefined-sanitizer)
  cflags="-O1 -g1"
fi
if [[ -n ${PHP_SOURCE:-} ]]; then
  origin=$(sha256sum <"$PHP_SOURCE")
else
  origin=debian
  flags+=(--enable-apcu --enable-redis)
fi

key=$(echo "$origin $cflags $rules ${flags[*]}" | sha256sum | cut -c1-12)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/troupe/php-8.4-$key
work=$prefix/work
here=$(realpath "$(dirname "$0")")

say() { echo "php: $*" >&2; }

# Runs one step with its output in a log, shown only if the step fails.
step() {
  say "$1"
  shift
  "$@" >>"$work/log" 2>&1 || { tail -n 30 "$work/log" >&2; say "failed; the log is $work/log"; exit 1; }
}

unpack() { mkdir -p "$2" && tar -xf "$1" -C "$2" --strip-components=1; }

parser_version() { sed -n '/^function initPhpParser/,$s/.*version = "\(.*\)";/\1/p' build/gen_stub.php; }

# Prints how far make has come, from the objects that its Makefile lists.
compile() {
  local total
  total=$(grep -c '^[^[:space:]]*\.lo:' Makefile)
  make -j"$(nproc)" 2>&1 | tee -a "$work/log" | grep --line-buffered -e --mode=compile | {
    local count=0
    while read -r _; do
      ((++count % 50)) || echo "php: compiled $count of $total files" >&3
    done
  }
}

build() {
  say "building thread-safe PHP 8.4 into $prefix (once; about 6 minutes on 2 cores)"
  [[ -z ${PHP_SOURCE:-} ]] || PHP_SOURCE=$(realpath "$PHP_SOURCE")
  rm -rf "$work" && mkdir -p "$work" && cd "$work"
  if [[ -n ${PHP_SOURCE:-} ]]; then
    step "unpacking $PHP_SOURCE" unpack "$PHP_SOURCE" php
  else
    step "downloading Debian's source packages" "$here/../debian-source.sh" trixie php8.4 php-apcu php-redis php-parser
    unpack php8.4_*.orig.tar.xz php
    unpack php-apcu_*.orig.tar.gz php/ext/apcu
    unpack php-redis_*.orig.tar.gz php/ext/redis
  fi
  cd php
  step "generating configure" ./buildconf --force
  step "configuring" ./configure --prefix="$prefix" "${flags[@]}" CFLAGS="$cflags" CXXFLAGS="$cflags"
  echo "$rules" >>Makefile
  step "compiling" compile 3>&2
  step "installing" make install

  # PHP's stub compiler would otherwise download its parser when it first runs.
  if [[ -z ${PHP_SOURCE:-} ]]; then
    unpack ../php-parser_*.orig.tar.* "$prefix/lib/php/build/PHP-Parser-$(parser_version)"
  fi

  # Kept from the source: PHP's request tests, its test runner, and the licences to ship.
  mkdir -p "$prefix/share/licenses"
  cp -r tests/basic "$prefix/share/basic-tests"
  find . \( -name 'LICENSE*' -o -name README.REDIST.BINS \) -exec cp --parents -t "$prefix/share/licenses" {} +
  cd "$prefix" && rm -rf "$work" && touch "$prefix/built"
}

mkdir -p "$prefix"
exec 9>"$prefix/lock" && flock 9
[[ -e $prefix/built ]] || build
echo "$prefix/bin/php-config"
