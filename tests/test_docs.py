"""The manual keeps up with the code."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from memtui.cli.commands import COMMANDS
from memtui.cli.parser import parse, split_command
from memtui.demo import write_demo
from memtui.engine import Settings
from memtui.engine.config.loading import walk_settings
from memtui.tui.core.keys import ACTIONS, key_names
from tests.system import require_git

CHECKOUT = Path(__file__).parent.parent
REFERENCE = CHECKOUT / "docs/reference"
README = CHECKOUT / "README.md"
PAGES = [README, CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def links_of(page):
    """The file and the anchor of each link that stays in the checkout."""
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", without_code):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_python_examples_run(demo, monkeypatch):
    monkeypatch.chdir(demo.root)
    outcome = doctest.testfile(
        str(REFERENCE / "python-api.md"), module_relative=False, encoding="utf-8"
    )
    assert outcome.attempted and not outcome.failed


def test_every_setting_is_described():
    manual = read(REFERENCE / "configuration.md") + read(REFERENCE / "limits.md")

    def is_described(key):
        section, _, name = key.rpartition(".")
        in_a_row = re.search(rf"`{re.escape(section)}\.\*`.*`{name}`", manual)
        return f"`{key}`" in manual or in_a_row

    assert [key for key, _, _ in walk_settings(Settings()) if not is_described(key)] == []


def test_every_action_is_listed_with_its_keys():
    page = read(REFERENCE / "keys.md")
    for name, action in ACTIONS.items():
        keys = " ".join(f"`{key}`" for key in key_names(name, {}))
        assert f"\n{keys} | {action.description} | `{name}`\n" in page


def test_every_command_has_a_page():
    table = read(REFERENCE / "command-line.md").partition("## Rules")[0]
    assert [name for name in COMMANDS if f"`{name}`" not in table] == []


def test_every_link_leads_somewhere():
    links = [(page, target, anchor) for page in PAGES for target, anchor in links_of(page)]
    assert any(anchor for _, _, anchor in links)
    assert [link for link in links if not link[1].exists()] == []
    assert [
        (page, anchor)
        for page, target, anchor in links
        if anchor and anchor not in anchors_of(target)
    ] == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links_of(README)}
    assert [page.name for page in PAGES if page != README and page.resolve() not in linked] == []


def shell_examples():
    for page in PAGES:
        for block in blocks_of(page, "(?:sh|console|bash)"):
            yield from re.findall(r"^(?:\$ )?memtui ([^|<>\n]*)(?:[|<>].*)?$", block, re.MULTILINE)


@pytest.mark.parametrize(
    "example", sorted({line for line in shell_examples() if line.count("'") % 2 == 0})
)
def test_a_command_in_the_manual_is_accepted(example):
    handler, _options = parse(*split_command(shlex.split(example, comments=True)))
    assert callable(handler)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page, "console")], ids=lambda page: page.name
)
def test_the_demo_prints_what_a_page_shows(page, project, real_model):
    """In a page's output, "…" stands for any text. A score may differ with the processor."""
    require_git()
    write_demo(project.root)
    assert project.run("index").code == 0
    for block in blocks_of(page, "console"):
        for command, shown in re.findall(
            r"^\$ memtui (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE
        ):
            result = project.run(*shlex.split(command))
            assert result.code in (0, 1), result.err
            pieces = [re.escape(piece.strip()) for piece in re.split(r"…|\d+%", shown)]
            assert re.search(".*".join(pieces), result.out + result.err, re.DOTALL), result.out
