#!/bin/sh
# Installs the Debian packages that the given lists name and that the machine lacks.
set -eu

command -v apt-get >/dev/null ||
    { echo "This needs Debian or Ubuntu. Run 'make', which names what is missing." >&2; exit 1; }

missing=
for package in $(cat "$@"); do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
