#!/usr/bin/env bash
# Packs a finished build as BUILD_DIRECTORY/troupe_VERSION_ARCHITECTURE.deb, and prints that path.
#
#   build.sh BUILD_DIRECTORY
set -euo pipefail
umask 022
here=$(realpath "$(dirname "$0")")
build=$(realpath "$1")

# dpkg's tools expect this layout, under the current directory.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
tree=debian/troupe
DESTDIR=$tree "$here/../../scripts/install.sh" "$build" /usr >/dev/null
if [[ ! -d $tree/usr/lib/troupe/php ]]; then
  echo "A package holds Troupe's own PHP, so it cannot be made with PHP_CONFIG." >&2
  exit 1
fi
mv $tree/usr/share/doc/troupe/{LICENSE,copyright}
ln -s copyright $tree/usr/share/doc/troupe/LICENSE
chmod -R u=rwX,go=rX $tree

mapfile -t binaries < <(find $tree -type f \( -name '*.so' -o -path '*/bin/php' -o -path '*/bin/troupe' \))
strip --strip-unneeded "${binaries[@]}"

install -D -t $tree/DEBIAN "$here"/{postinst,prerm,postrm}
echo /etc/troupe/troupe.yaml >$tree/DEBIAN/conffiles
(cd $tree && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
cp "$here/control" debian/
printf 'troupe (%s) stable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' \
  "$version" "$(sed -n 's/^Maintainer: //p' debian/control)" "$(date -R)" >debian/changelog
# ImageMagick is large, and only those who load its extension need it.
mapfile -t always < <(printf '%s\n' "${binaries[@]}" | grep -v /imagick.so)
dpkg-shlibdeps --warnings=0 "${always[@]}"
dpkg-gencontrol -P$tree

package=$build/troupe_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group -Zzstd -z9 --build $tree "$package" >/dev/null
echo "$package"
