import re
import shlex
from pathlib import Path

import pytest

from whichk.app.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_examples_run_and_give_what_they_say(page, tmp_path, monkeypatch):
    """A line that ends in `  # → value` must have that value."""
    monkeypatch.chdir(tmp_path)
    code = "\n".join(CODE.findall(page.read_text("utf-8")))
    checked = re.sub(r"^(\S.*?)  # → (.+)$", r"assert (\1) == \2", code, flags=re.MULTILINE)
    assert checked != code
    exec(checked, {})
    if page.name == "walkthrough.md":  # its commands go on from the files that its examples wrote
        commands = re.findall(r"^whichk (.+)$", page.read_text("utf-8"), re.MULTILINE)
        assert [main(shlex.split(command)) for command in commands] == [0, 0, 0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|\?|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
