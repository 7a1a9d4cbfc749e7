"""One file is one memory, and another checkout inside the project is no source."""

import os

import pytest

from memtui.engine import InvalidInput
from memtui.engine.upkeep import Sources
from tests.engine.sources.test_sources import adding, write
from tests.git import commit_all, git

RULE = "# Kiln\n\nFire the kiln slowly, and let it cool overnight.\n"


def paths(library):
    return sorted(memory.path for memory in library.memories())


def link(project, path, target):
    (project.root / path).parent.mkdir(parents=True, exist_ok=True)
    os.symlink(target, project.root / path)


@pytest.mark.parametrize(
    ("real", "links", "listed"),
    [
        (
            "rules/a.md",
            {".claude/rules": "../rules", ".cursor/rules": "../rules"},
            ".claude/rules/a.md",
        ),
        (".cursor/rules/a.md", {".claude/rules": "../.cursor/rules"}, ".cursor/rules/a.md"),
        (
            ".cursor/rules/a.mdc",
            {".claude/rules/a.md": "../../.cursor/rules/a.mdc"},
            ".cursor/rules/a.mdc",
        ),
        (".cursor/rules/a.md", {".claude": ".cursor"}, ".cursor/rules/a.md"),
        ("docs/agents.md", {"AGENTS.md": "docs/agents.md", "CLAUDE.md": "AGENTS.md"}, "AGENTS.md"),
        (
            "memory/z.md",
            {"memory/a.md": "z.md", "specs/x/memory/b.md": "../../../memory/a.md"},
            "memory/z.md",
        ),
        (".serena/memories/a.md", {"memory": ".serena/memories"}, ".serena/memories/a.md"),
    ],
)
def test_a_file_is_one_memory_however_many_links_lead_to_it(project, real, links, listed):
    project.write(real, RULE)
    for path, target in links.items():
        link(project, path, target)
    library = project.open()
    assert (paths(library), library.status().warnings) == ([listed], {})
    others = [f"{path}{below}" for path in links for below in ("", "/a.md", "/rules/a.md")]
    assert not library.refresh(others).changed
    project.run("cleanup", "--yes")
    assert (project.root / real).read_text() == RULE


def test_a_links_own_path_names_the_memory_but_does_not_remove_or_move_it(project):
    project.write("AGENTS.md", f"{RULE}\nWear goggles.\n")
    project.write("rules/a.md", RULE)
    link(project, "CLAUDE.md", "AGENTS.md")
    for program in (".claude", ".cursor"):
        link(project, f"{program}/rules", "../rules")
    assert project.run("show", ".cursor/rules/a.md", "--json").json["path"] == ".claude/rules/a.md"
    assert project.run("cut", "CLAUDE.md", "--lines", "5", "--yes").code == 0
    for command in (["forget", "CLAUDE.md"], ["move", "CLAUDE.md", "--to", "memory"]):
        assert "only a link to AGENTS.md" in project.run(*command, "--yes").err
    assert (project.root / "AGENTS.md").read_text() == RULE and (
        project.root / "CLAUDE.md"
    ).is_symlink()


@pytest.mark.parametrize("path", ["CLAUDE.md", "web/AGENTS.md", ".claude/rules/a.md"])
@pytest.mark.parametrize("target", ["rules.txt", "RULES", ".env"])
def test_a_link_to_a_file_that_is_no_markdown_is_refused_aloud(project, path, target):
    project.write(target, "Use tabs.\n")
    link(project, path, project.root / target)
    reason = "links to a file whose name does not end in .md"
    library = project.open()
    assert library.memories() == []
    assert library.status().warnings == {path: f"skipped: {reason}"}
    assert f"Not checked: {path} ({reason})." in project.run("check").err


def test_the_check_names_every_file_that_it_could_not_read(project, home):
    project.write("AGENTS.md", "Use tabs.\n")
    project.write("memory/dated.md", "---\nexpires: soon\n---\nRead, though with a warning.\n")
    write(home, {"shared.md": "Mine.\n", "rules/a.md": "Mine too.\n"})
    link(project, "CLAUDE.md", "AGENTS.md")
    link(project, "GEMINI.md", home / "shared.md")
    link(project, "memory/shared.md", home / "shared.md")
    link(project, ".claude/rules", home / "rules")
    result = project.run("check", "--json")
    unread = {file["path"] for file in result.json["unread"]}
    assert (result.code, unread) == (0, {"GEMINI.md", "memory/shared.md", ".claude/rules"})
    assert "Not checked: memory/shared.md, GEMINI.md (links to" in project.run("check").err
    assert "Not checked" not in project.run("check", "AGENTS.md").err


def test_hard_links_are_one_memory(project):
    os.link(project.write("AGENTS.md", RULE), project.root / "CLAUDE.md")
    library = project.open()
    assert paths(library) == ["AGENTS.md"] and not library.refresh(["CLAUDE.md"]).changed


def test_when_the_listed_link_goes_another_takes_its_place(project):
    project.write("rules/a.md", RULE)
    for program in (".claude", ".cursor"):
        link(project, f"{program}/rules", "../rules")
    before = project.open().get(".claude/rules/a.md")
    (project.root / ".claude/rules").unlink()
    assert project.open().get(".cursor/rules/a.md").id == before.id


@pytest.fixture(params=["worktree", "clone"])
def checkout(project, request):
    """A second checkout of the project in `.claude/worktrees/fix/`."""
    project.write("memory/kiln.md", RULE)
    project.write(".gitignore", ".claude/worktrees/\n")
    commit_all(project)
    command = ("worktree", "add") if request.param == "worktree" else ("clone", ".")
    git(project, *command, ".claude/worktrees/fix")
    return request.param


@pytest.mark.parametrize("source", [".claude", ".", ".claude/worktrees/*/memory", "**/*.md"])
def test_no_source_reaches_into_another_checkout(project, checkout, source):
    library = adding(project, source)
    assert not library.refresh([".claude/worktrees/fix/memory/kiln.md"]).changed
    assert paths(library) == ["memory/kiln.md"]


@pytest.mark.parametrize("source", [".claude/worktrees/fix", ".claude/worktrees/fix/memory"])
def test_naming_another_checkout_removes_nothing_from_it(project, checkout, source):
    if checkout == "worktree":
        with pytest.raises(InvalidInput, match="git worktree"):
            Sources(project.open()).add(source)
    project.write("memtui.yaml", f"sources: [{source}]\n")
    assert project.open().index.count() == (1 if checkout == "worktree" else 2)
    project.run("cleanup", "--yes")
    assert (project.root / ".claude/worktrees/fix/memory/kiln.md").read_text() == RULE
    assert (project.root / "memory/kiln.md").read_text() == RULE


def test_a_linked_instruction_file_is_not_offered_as_a_source(project):
    project.write("CLAUDE.md", RULE)
    link(project, "AGENTS.md", "CLAUDE.md")
    assert [entry.path for entry in Sources(project.open()).all()] == ["CLAUDE.md"]
