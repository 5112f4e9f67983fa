"""Runs each page's examples in order, in an empty folder.

`python` and `sh` blocks run. A `toml` block is saved under the name in its first line.
What cannot run here, such as installing or Slurm, is marked `console` or `py`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text()
    prose = re.sub(r"`[^`\n]+`", "code", text)  # a SMILES may look like a link
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            subprocess.run(["bash", "-euc", code], check=True)
        elif language == "toml":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code)


def test_the_sites_navigation_has_every_page():
    listed = re.findall(r"[\w/-]+\.md", (ROOT / "mkdocs.yml").read_text())
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]
