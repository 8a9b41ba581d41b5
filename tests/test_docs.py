"""The manual: its commands run, its links lead somewhere, and its references are current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from synth.cli.main import SUMMARIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    """The language and the text of each block of code."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(("page", "options"), [("README.md", [])])  # The gallery's tests run the recipes.
def test_a_page_s_commands_run_in_order(run, page, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^synth (.*)", code.replace("\\\n", " ") * (language == "sh"), re.MULTILINE):
            arguments = shlex.split(line, comments=True)
            result = run(*arguments, *options)
            assert result.exit_code == 0, f"synth {line}\n{result.output}"
            if "-o" in arguments and "--count" not in arguments:
                assert Path(arguments[arguments.index("-o") + 1]).exists()
    assert any(tmp_path.iterdir())


def test_the_references_are_current():
    for path, text in runpy.run_path(ROOT / "scripts" / "write_reference.py")["pages"]().items():
        assert path.read_text("utf-8") == text, "run python scripts/write_reference.py"


def test_every_command_has_a_benchmark():
    table = (ROOT / "docs" / "benchmarks" / "commands.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == set(SUMMARIES)


def test_links_lead_to_files():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
