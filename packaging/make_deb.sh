#!/usr/bin/env bash
# Packs what a finished build installs as a .deb, and prints its path: make_deb.sh BUILD_FOLDER OUT_FOLDER
set -euo pipefail
umask 022
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# The layout that dpkg-shlibdeps expects.
root=$work/debian/fenceline
mkdir -p "$root/DEBIAN"
meson install -C "$build" --no-rebuild --quiet --destdir "$root" >&2

program=$(find "$root" -type f -path '*/bin/fenceline')
prefix=${program%/bin/fenceline}
version=$("$program" --version | cut -d ' ' -f 2)
mapfile -t libraries < <(find "$root" -type f -name 'lib*.so*')
strip --strip-unneeded --remove-section=.comment "$program" "${libraries[@]}"
chmod 644 "${libraries[@]}"
gzip -9n "$prefix/share/man/man1/fenceline.1"
mv "$prefix/share/doc/fenceline/LICENSE" "$prefix/share/doc/fenceline/copyright"
sed -i 's/](LICENSE)/](copyright)/' "$prefix/share/doc/fenceline/README.md"
# Debian's zsh looks in site-functions only under /usr/local.
[[ $prefix != "$root/usr" ]] || mv "$prefix/share/zsh/site-functions" "$prefix/share/zsh/vendor-completions"

maintainer="${DEBFULLNAME:-The Fenceline authors}${DEBEMAIL:+ <$DEBEMAIL>}"
architecture=$(dpkg --print-architecture)
printf 'Source: fenceline\n\nPackage: fenceline\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O --warnings=0 "$program" "${libraries[@]}")
(cd "$root" && find . -type f ! -path './DEBIAN/*' -printf '%P\0' | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"
echo "libfenceline 0 fenceline (>= $version)" >"$root/DEBIAN/shlibs"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
cat >"$root/DEBIAN/control" <<END
Package: fenceline
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size --exclude DEBIAN "$root" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Section: devel
Priority: optional
Description: GPU trace recorder and processor
 Fenceline records or reads GPU and kernel traces, and says what the GPU did,
 for whom, and why its jobs and frames waited. It gives a report, the causes of
 a stutter, a timeline and SQL.
 .
 This package holds the program, its Vulkan layer, and the C library with its
 header.
END

name=fenceline_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$name" >&2
mv "$name" "$out/"
echo "$out/$name"
