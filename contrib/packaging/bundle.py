"""Makes a wheel self-contained: bundle.py WHEEL CONDA_PREFIX OUTPUT_FOLDER.

Every library that its files need, other than glibc, moves into it with its licence. auditwheel
would leave out GLib and zlib, which manylinux presumes and a bare system lacks.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

OLDEST_GLIBC = 28
GLIBC = re.compile(r"(libc|libm|libdl|librt|libpthread|ld-linux-x86-64)\.so\.\d")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Bundle:
    def __init__(self, unpacked: Path, prefix: Path) -> None:
        self.prefix = prefix
        self.package = unpacked / "bsbstore"
        [self.info] = unpacked.glob("*.dist-info")
        self.origins: list[str] = []

    def patchelf(self, *arguments: str | Path) -> str:
        return output_of(self.prefix / "bin/patchelf", *arguments)

    def complete(self, binary: Path) -> None:
        """Bundles what the file needs, and has it look nowhere else."""
        versions = re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "--version-info", binary))
        if (newest := max(map(int, versions), default=0)) > OLDEST_GLIBC:
            sys.exit(f"{binary.name} needs glibc 2.{newest}, so it cannot go into the wheel")
        for needed in self.patchelf("--print-needed", binary).split():
            if not GLIBC.fullmatch(needed) and not (self.package / needed).exists():
                self.patchelf("--replace-needed", needed, self.add(needed), binary)
        # Unlike a RUNPATH, an RPATH goes before LD_LIBRARY_PATH, which a cluster's modules set.
        self.patchelf("--force-rpath", "--set-rpath", "$ORIGIN", binary)

    def add(self, needed: str) -> str:
        """Under a name of its own, so that no other module of the process gets our copy."""
        copy = self.package / needed.replace(".so", "-bsbstore.so", 1)
        if not copy.exists():
            source = self.prefix / "lib" / needed
            if source.exists():
                self.credit_conda(source.resolve())
            else:
                source = Path(output_of("cc", f"-print-file-name={needed}").strip())
                self.credit_debian(source.resolve())
            shutil.copyfile(source, copy)
            output_of("strip", "--strip-unneeded", copy)
            self.patchelf("--set-soname", copy.name, copy)
            self.complete(copy)
        return copy.name

    def credit_conda(self, library: Path) -> None:
        records = (json.loads(path.read_text()) for path in self.prefix.glob("conda-meta/*.json"))
        owner = next(r for r in records if f"lib/{library.name}" in r["files"])
        notices = Path(owner["link"]["source"], "info/licenses")
        shutil.copytree(notices, self.info / "licenses" / owner["name"], dirs_exist_ok=True)
        self.origins.append(
            f"{library.name}: conda-forge's {owner['name']} {owner['version']}, "
            f"build {owner['build']} ({owner['license']})"
        )

    def credit_debian(self, library: Path) -> None:
        name = output_of("dpkg-query", "--search", f"*/{library.name}").split(":")[0]
        version = output_of("dpkg-query", "--show", "--showformat=${Version}", name)
        folder = self.info / "licenses" / name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"/usr/share/doc/{name}/copyright", folder)
        self.origins.append(f"{library.name}: Debian's {name} {version}")

    def write_origins(self) -> None:
        head = (
            "These libraries are bundled, with only their names and search paths changed.\n"
            "You may replace any of them. Its source comes with the package that is named.\n"
        )
        (self.info / "licenses/README").write_text("\n".join([head, *sorted(self.origins), ""]))


def main(wheel: Path, prefix: Path, output: Path) -> None:
    tool = sys.executable, "-m", "wheel"
    with tempfile.TemporaryDirectory() as scratch:
        output_of(*tool, "unpack", "--dest", scratch, wheel)
        [unpacked] = Path(scratch).iterdir()
        bundle = Bundle(unpacked, prefix)
        for name in "libbsbstore.so.0", "bsbfs":
            output_of("strip", "--strip-unneeded", bundle.package / name)
            bundle.complete(bundle.package / name)
        bundle.write_origins()
        tags = bundle.info / "WHEEL"
        tags.write_text(tags.read_text().replace("-linux_", f"-manylinux_2_{OLDEST_GLIBC}_"))
        output.mkdir(parents=True, exist_ok=True)
        print(output_of(*tool, "pack", "--dest-dir", output, unpacked), end="")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
