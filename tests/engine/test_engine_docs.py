"""The programs in the engine's pages compile, and print what the pages say."""

import os
import re

import pytest

from support.process import BUILD, ROOT, SANITIZED, run


@pytest.mark.parametrize("page", ["c-interface.md", "scopes-and-locks.md"])
def test_examples_print_what_the_page_says(page, tmp_path):
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"```c\n(.*?)```\s+```text\n(.*?)```", text, re.S)
    assert len(examples) == text.count("```c") > 0
    flags = ["-Wall", "-Werror", f"-I{ROOT}/engine/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
    flags += [f"-fsanitize={os.environ['SANITIZE']}"] if SANITIZED else []
    for source, output in examples:
        (tmp_path / "program.c").write_text(source)
        run("cc", "program.c", *flags, "-lbsbstore", cwd=tmp_path)
        assert run("./a.out", cwd=tmp_path).stdout.decode() == output


def test_table_of_calls_names_real_functions():
    header = (ROOT / "engine/include/bsbstore.h").read_text()
    rows = re.findall(r"^\| `(bsb_\w+_)` \|(.*)", (ROOT / "docs/c-interface.md").read_text(), re.M)
    assert rows
    for prefix, rest in rows:
        for verb in re.findall(r"`(?!bsb_)(\w+)`", rest):
            assert f" {prefix}{verb}(" in header
