"""Programs that were built against a release, and files that it wrote, work with this build.

Each archive here holds what one release made when record-release.sh ran it.
"""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import polars
import pytest

from support import networks
from support.process import BUILD, ROOT, SANITIZED, bsbfs, run

LIBRARY = BUILD / "libbsbstore.so"
INCLUDE = ROOT / "engine/include"
VERSIONS = re.findall(r"release-(\S+)\.tar\.xz", " ".join(os.listdir(Path(__file__).parent)))
assert VERSIONS
STRUCTURES = ".//class-decl[@filepath='engine/include/bsbstore.h'][data-member]"
as_shipped = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not shipped")


@pytest.fixture(params=sorted(VERSIONS))
def release(request, tmp_path):
    folder = tmp_path / request.param
    shutil.unpack_archive(Path(__file__).with_name(f"release-{request.param}.tar.xz"), folder)
    return folder


def output_of(*command, **options):
    return run(*command, **options).stdout.decode()


def recorded(release, query):
    return ElementTree.parse(release / "libbsbstore.abi").findall(query)


def functions_of(release):
    return {symbol.get("name") for symbol in recorded(release, "elf-function-symbols/*")}


def exported():
    """The version node of each symbol, or "" if it has none."""
    listed = output_of("nm", "--dynamic", "--defined-only", "--with-symbol-versions", LIBRARY)
    return dict(re.findall(r"(?m) [^A] (\w+)@*(\S*)$", listed))


FOR_PEOPLE = "plot.svg", "summary.txt"


def files_in(folder):
    """Pictures and the summary's text are for people, and may be redrawn."""
    paths = filter(Path.is_file, folder.rglob("*"))
    return {
        str(path.relative_to(folder)): b"" if path.name in FOR_PEOPLE else path.read_bytes()
        for path in paths
    }


def as_first_released(table):
    """0.1.0 wrote a whole coordinate as 1, where 1.0 is right."""
    return re.sub(rb"(?<=\d)\.0(?=[,e\n])", b"", table)


def assert_shows_what_the_release_did(network, release, copy):
    bsbfs("get", network, "/", copy)
    expected, found = files_in(release / "tree"), files_in(copy)
    # The folders of chunks are no longer listed, but are found by name.
    for name in filter(re.compile(r"/(chunks|out|inc)/\d+/").search, expected):
        found[name] = bsbfs("cat", network, name).stdout
    # docs/changelog.md has what became of the models.
    expected = {name: data for name, data in expected.items() if not name.startswith("sonata/")}
    for tree in expected, found:
        for name in filter(lambda name: name.endswith(("cells.csv", "points.csv")), tree):
            tree[name] = as_first_released(tree[name])
    assert "connectivity/recurrent/connections.csv" in expected
    for name, content in expected.items():
        if name.endswith("/info.json"):  # It may gain members.
            assert json.loads(found[name]).items() >= json.loads(content).items(), name
        elif name.startswith("summary/") and name.endswith(".csv"):  # It may gain columns.
            rows = zip(found[name].splitlines(), content.splitlines(), strict=True)
            assert all((now + b",").startswith(then + b",") for now, then in rows), name
        elif name.endswith(".parquet"):  # It names the release that wrote it.
            assert polars.read_parquet(found[name]).equals(polars.read_parquet(content)), name
        else:
            assert found[name] == content, name
    bsbfs("check", network)


@pytest.fixture
def abidiff(tmp_path):
    """Compares a description with this build. abidiff passes over the types of a function whose
    symbol has gained a version, so the versions are taken out of both sides."""
    if ".debug_info" not in output_of("readelf", "--sections", LIBRARY):
        (pytest.fail if "CI" in os.environ else pytest.skip)("abidiff needs a build with -g")
    versions = re.compile(r" version='BSBSTORE[^']*' is-default-version='yes'|@@BSBSTORE[^']*")
    public = "--headers-dir", INCLUDE, "--drop-private-types", "--exported-interfaces-only"
    new = output_of("abidw", *public, "--no-architecture", LIBRARY)
    (tmp_path / "new").write_text(versions.sub("", new))
    # The type of a communicator is up to the MPI.
    (tmp_path / "rules").write_text("[suppress_type]\nname = MPI_Comm\n")
    # Function by function, a harmless change of one argument can hide a harmful one of another.
    options = "--leaf-changes-only", "--no-added-syms", "--suppressions", "rules"

    def compare(old):
        (tmp_path / "old").write_text(versions.sub("", old))
        return run("abidiff", *options, "old", "new", cwd=tmp_path, status=None)

    return compare


@as_shipped
def test_abidiff_finds_nothing_removed_or_changed(release, abidiff):
    done = abidiff((release / "libbsbstore.abi").read_text())
    assert done.returncode == 0, done.stdout.decode() + done.stderr


@as_shipped
def test_abidiff_sees_a_change_in_any_structure(release, abidiff):
    """It silently overlooks whatever it has failed to read."""
    old = (release / "libbsbstore.abi").read_text()
    names = re.findall(r"typedef struct (\w+) {", (release / "bsbstore.h").read_text())

    def is_seen(name):
        first_offset = rf"(<class-decl name='{name}' .*\n.* layout-offset-in-bits=)'0'"
        done = abidiff(re.sub(first_offset, r"\1'8'", old))
        return done.returncode and b"offset changed from 8 to 0" in done.stdout

    assert names and [name for name in names if not is_seen(name)] == []


@as_shipped
def test_constants_and_members_keep_their_names_and_values(release):
    """abidiff sees neither macros nor flags, and takes a renamed member for harmless."""
    header = (release / "bsbstore.h").read_text()
    terms = sorted(set(re.findall(r"\bBSB_[A-Z0-9_]+\b(?= [=(\d])", header)))
    for struct in recorded(release, STRUCTURES):
        name = struct.get("name")
        terms += [f"offsetof({name}, {member.get('name')})" for member in struct.iter("var-decl")]
        terms += [f"sizeof({name})"]
    assert {"BSB_FORCE", "BSB_MAX_CONFIG_BYTES", "offsetof(bsb_batch, labels)"} < set(terms)
    prints = "".join(f'printf("{term} %lld\\n", (long long){term});' for term in terms)
    source = f"#include <bsbstore.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}"

    def values(include):
        run("cc", f"-I{include}", "-xc", "-", input=source.encode(), cwd=release)
        return output_of(release / "a.out").splitlines()

    assert values(INCLUDE) == values(release)


@as_shipped
def test_library_exports_the_functions_of_its_header_each_with_a_version():
    header = (INCLUDE / "bsbstore.h").read_text()
    declared = re.findall(r"(?m)^(?!typedef)\w[\w *]*\b(bsb_\w+)\(", header)
    assert {name for name, node in exported().items() if node} == set(declared) == set(exported())


@as_shipped
def test_released_version_nodes_neither_gain_nor_lose_a_function(release):
    def minor(version):
        return [int(number) for number in re.findall(r"\d+", version)[:2]]

    nodes = exported()
    released = {name for name in nodes if minor(nodes[name]) <= minor(release.name)}
    assert released == functions_of(release)
    for symbol in recorded(release, "elf-function-symbols/*[@version]"):
        assert nodes[symbol.get("name")] == symbol.get("version")


@as_shipped
def test_program_linked_without_symbol_versions_still_runs(release):
    """0.1.0 had none. The linker takes only names from a library, so empty functions stand in."""
    (release / "names.c").write_text("".join(f"void {f}() {{}}" for f in functions_of(release)))
    library = "-shared", "-fPIC", "-Wl,-soname,libbsbstore.so.0", "-o", "libbsbstore.so"
    run("cc", "names.c", *library, cwd=release)
    mpi = (os.getenv("MPI_FLAGS") or output_of("pkg-config", "--cflags", "--libs", "mpi")).split()
    run("cc", "cortex.c", "-I.", "-L.", "-lbsbstore", *mpi, "-lm", cwd=release)
    assert "BSBSTORE" not in output_of("readelf", "--version-info", release / "a.out")

    env = {"LD_LIBRARY_PATH": f"{BUILD}:{os.environ.get('LD_LIBRARY_PATH', BUILD)}"}
    assert run("./a.out", "cortex.hdf5", cwd=release, env=env).stderr == ""
    tables = "placement/basket/cells.csv", "connectivity/basket_to_L23/connections.csv"
    made = bsbfs("cat", release / "cortex.hdf5", *tables).stdout
    assert as_first_released(made) == as_first_released((release / "cortex.csv").read_bytes())


def test_network_that_the_release_wrote_opens_whole(release):
    assert_shows_what_the_release_did(release / "network.hdf5", release, release / "shown")


def test_commit_that_the_release_left_unfinished_is_read_through_and_rolled_back(release, bsb7):
    network, journal = release / "killed.hdf5", release / "killed.hdf5-journal"
    alone = shutil.copy(network, release / "alone.hdf5")
    assert "journal" in bsbfs("ls", alone, status=1).stderr
    bsbfs("get", network, "/", release / "through")
    assert journal.exists()

    bsbfs("put", network, "files/later", "-", input=b"later")
    assert not journal.exists()
    assert_shows_what_the_release_did(network, release, release / "shown")
    assert files_in(release / "through") | {"files/later": b"later"} == files_in(release / "shown")
    assert len(bsb7(networks.load, network)["connectivity"]["recurrent"]["pre_locs"]) == 3
