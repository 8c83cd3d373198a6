"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from coterie.cli.main import coterie

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Python blocks, and the arguments of each `coterie` command in shell blocks."""
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield text
        elif language == "sh":
            for line in re.findall(r"(?:^|&& )coterie (.*)", text.replace("\\\n", " "), re.M):
                yield shlex.split(line, comments=True)


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
            continue
        arguments, target = (example[:-2], example[-1]) if ">" in example else (example, None)
        result = CliRunner().invoke(coterie, arguments, catch_exceptions=False)
        assert result.exit_code == 0, (example, result.output)
        if target:
            Path(target).write_text(result.stdout, encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^)]+)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), anchor


def test_every_page_is_linked_from_another():
    reached = {target for page in PAGES for target, _ in links(page) if target != page}
    assert not set(PAGES[1:]) - reached
