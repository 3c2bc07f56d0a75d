#!/bin/sh
# Packs what `make deb` has installed into FOLDER/debian/bsbfs. Usage: make-deb.sh FOLDER VERSION
set -eu
umask 022
cd "$1"
root=debian/bsbfs
library=$(find $root -name "libbsbstore.so.$2")

strip --strip-unneeded $root/usr/bin/bsbfs "$library"
gzip -9n $root/usr/share/man/man1/bsbfs.1
mkdir $root/DEBIAN
echo "libbsbstore 0 bsbfs (>= $2)" > $root/DEBIAN/shlibs
echo 'activate-noawait ldconfig' > $root/DEBIAN/triggers

cat > debian/control <<CONTROL
Source: bsbfs
Section: science
Priority: optional
Maintainer: The bsbfs project

Package: bsbfs
Architecture: any
Depends: \${shlibs:Depends}, fuse3
Recommends: libopenmpi-dev, pkg-config
Description: mount Brain Scaffold Builder networks as files
 A FUSE file system for the HDF5 network files of the Brain Scaffold Builder,
 and libbsbstore, the crash-safe storage engine under it, with its C header.
CONTROL
printf 'bsbfs (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- The bsbfs project <>  %s\n' \
    "$2" "$(date -R)" > debian/changelog

dpkg-shlibdeps -xbsbfs $root/usr/bin/bsbfs "$library"
dpkg-gencontrol -P$root
dpkg-deb --root-owner-group --build $root .
