"""docs/architecture.md names real code, and its example compiles."""

import re

from support.process import ROOT, run

PAGE = (ROOT / "docs/architecture.md").read_text()


def test_page_names_real_files_and_functions():
    code = "".join(
        path.read_text() for top in ("fs", "engine") for path in ROOT.glob(f"{top}/**/*.[ch]")
    )
    paths = set(re.findall(r"`((?:fs|engine|tests)/[\w/.]+)`", PAGE)) - {"fs/tree/count.c"}
    functions = set(re.findall(r"`([a-z]+_[a-z_]+)`", PAGE))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
    assert functions and [name for name in functions if not re.search(rf"\b{name}\b", code)] == []


def test_example_of_a_new_file_compiles():
    [source] = re.findall(r"(?s)```c\n(.*?)```", PAGE)
    flags = run("pkg-config", "--cflags", "glib-2.0").stdout.decode().split()
    flags += ["-D_GNU_SOURCE", "-Wall", "-Werror", "-Ifs", "-Iengine/include"]
    run("cc", *flags, "-fsyntax-only", "-xc", "-", input=source.encode(), cwd=ROOT)
