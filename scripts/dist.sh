#!/usr/bin/env bash
# Packs a finished build as BUILD_DIRECTORY/troupe-VERSION-ARCHITECTURE.tar.gz, and prints that path.
# It unpacks as one folder, which runs from anywhere on Debian 12.
#
#   dist.sh BUILD_DIRECTORY
set -euo pipefail
shopt -s inherit_errexit
umask 022
here=$(realpath "$(dirname "$0")")
build=$(realpath "$1")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
DESTDIR=$work "$here/install.sh" "$build" /opt/troupe >/dev/null
cd "$work/opt/troupe"
if [[ ! -d lib/troupe/php ]]; then
  echo "An archive holds Troupe's own PHP, so it cannot be made with PHP_CONFIG." >&2
  exit 1
fi

# ImageMagick is of no use without its modules and settings, so it is left to the system.
mapfile -t binaries < <(find bin lib -type f \( -name '*.so' -o -name php -o -name troupe \) ! -name imagick.so)
strip --strip-unneeded "${binaries[@]}" lib/troupe/php/lib/php/extensions/*/imagick.so

spare=lib/troupe/spare
system=/usr/lib/$(gcc -print-multiarch)
mkdir $spare
libraries=$(ldd "${binaries[@]}" | awk '$2 == "=>" && $1 != "libphp.so" { print $3 }' | sort -u)
for library in $libraries; do
  package=$(dpkg-query --search "*/lib/${system##*/}/${library##*/}" | sed 's/:.*//;q')
  # These belong with the system's dynamic linker.
  [[ $package != @(libc6|libgcc-s1|libstdc++6) ]] || continue
  install -m 644 -t $spare "$library"
  install -D -m 644 "/usr/share/doc/$package/copyright" "share/doc/troupe/licenses/$package"
  dpkg-query --show -f '${Package}\t${source:Package} ${source:Version}\n' "$package"
done | sort -u >share/doc/troupe/licenses/debian-sources.txt

# The system's copy of a library comes first, since it gets security updates.
for file in "${binaries[@]}" "$spare"/*; do
  up=\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" .)
  patchelf --set-rpath "$up/lib/troupe/php/lib:$system:$up/$spare" "$file"
done

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
archive=$build/troupe-$version-$(uname -m).tar.gz
tar --create --gzip --file "$archive" --owner=0 --group=0 --mode=u=rwX,go=rX -C .. troupe
echo "$archive"
