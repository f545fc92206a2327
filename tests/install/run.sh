#!/usr/bin/env bash
# Runs `make deb`, `make dist` and `make install` in a fresh clone of HEAD, deletes the clone, and
# tries the results in a new Debian 12: see first_steps.py and inside.sh. It needs root.
#
#   run.sh [BUILD_DIRECTORY]   with none, the clone is compiled from nothing
#
#   CLEAN_ROOT=DIRECTORY       keep debootstrap's work there, for the next run
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
  echo "test-install: $*" >&2
  exit 1
}

((EUID == 0)) || fail "debootstrap and systemd-nspawn need root."
work=$(mktemp -d -p /var/tmp)
trap 'rm -rf --one-file-system "$work"' EXIT
build=$(realpath -m "${1:-$work/clone/build}")
clean=${CLEAN_ROOT:-$work/clean}
root=$work/root

in_root() { systemd-nspawn --quiet --directory "$root" --register=no --keep-unit --console=pipe "$@"; }
install_in_root() {
  in_root --setenv=DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

if [[ ! -e $clean/etc/debian_version ]]; then
  # shellcheck disable=SC2016 # apt expands this
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Codename: bookworm' | sed -n 1p)
  echo "Making a Debian 12 root."
  debootstrap --variant=minbase bookworm "$clean" "$mirror" >/dev/null
fi
cp -a "$clean" "$root"
cp -R tests/install "$root/test"
# Debian's installer writes this file, and debootstrap does not.
echo "127.0.0.1 localhost" >"$root/etc/hosts"

git clone --quiet . "$work/clone"
package=$(make -s -C "$work/clone" deb BUILD="$build" | tail -n 1)
cp "$package" "$root/test/troupe.deb"
mkdir "$work/dist"
cp "$(make -s -C "$work/clone" dist BUILD="$build" | tail -n 1)" "$work/dist"
make -s -C "$work/clone" install BUILD="$build" DESTDIR="$root" PREFIX=/opt/troupe
echo '# edited' >>"$root/opt/troupe/etc/troupe/troupe.yaml"
make -s -C "$work/clone" install BUILD="$build" DESTDIR="$root" PREFIX=/opt/troupe
grep -qx '# edited' "$root/opt/troupe/etc/troupe/troupe.yaml" || fail "make install overwrote troupe.yaml."
rm -rf "$work/clone"

# The package comes first and alone, so that nothing else brings a library that it forgot.
in_root apt-get update -qq
install_in_root /test/troupe.deb
in_root troupe --version
in_root /usr/lib/troupe/php/bin/php -d zend_extension=opcache --version
if grep -rlF -e "$work" -e "$PWD/" -e "$build/" -e .cache/troupe/php \
  "$root"/{opt,etc,usr/bin,usr/lib,usr/share}/troupe; then
  fail "those files name the clone, the build or the PHP cache."
fi

PACKAGE_ROOT=$root CLEAN_ROOT=$clean ARCHIVE=$(echo "$work"/dist/*) \
  /usr/bin/python3 -m pytest --basetemp="$work/pytest" tests/install/first_steps.py

install_in_root systemd curl openssl autoconf gcc libc6-dev make libmagickwand-6.q16-6
in_root --boot --private-network systemd.run=/test/inside.sh systemd.show_status=no </dev/null || true
cat "$root/test/log"
[[ -e $root/test/passed ]] || fail "failed."
echo "test-install: passed"
