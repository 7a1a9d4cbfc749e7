"""The user's notes for all projects."""

import subprocess

import pytest

from memtui.engine import InvalidInput
from memtui.engine.base import project as folders
from memtui.engine.history.change import Change, FileWrite
from memtui.engine.upkeep.sources import Sources
from tests.agents.harness import hook, in_process
from tests.support import Project
from tests.system import require_git

TABS = "---\ntriggers: [indent style]\n---\n# Tabs\n\nI indent with tabs, as in `src/old.py`.\n"


@pytest.fixture
def notes(home):
    folder = home / ".config/memtui/notes"
    folder.mkdir(parents=True)
    (folder / "tabs.md").write_text(TABS)
    return folder


@pytest.fixture
def other(tmp_path, clock):
    made = Project(tmp_path / "other", clock)
    made.write("memory/vans.md", "Vans hold 40 totes.\n")
    yield made
    made.close()


def git(folder, *arguments):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    require_git()
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Change")


def test_a_promoted_note_reaches_every_project_and_undo_takes_it_back(
    project, other, home, patient_hook
):
    project.write("memory/tabs.md", TABS)
    before = project.open().get("memory/tabs.md").id
    moved = home / ".config/memtui/notes/tabs.md"
    assert "rename to" in project.run("promote", before, "--user", "--dry-run").out
    assert project.run("promote", before, "--user").code == 2  # nobody can be asked
    assert not moved.parent.exists()

    assert project.run("promote", before, "--user", "--yes", "--json").json["operation"]
    assert list(moved.parent.iterdir()) == [moved] and moved.read_text() == TABS
    assert project.files() == {} and project.open().get(before).is_user_note
    assert "with tabs" in hook(other, "UserPromptSubmit", prompt="What is my indent style?")
    assert len(other.run("search", "tabs", "--all", "--json").json["results"]) == 1

    project.run("undo", "--yes")
    assert list(project.files()) == ["memory/tabs.md"] and not moved.exists()
    assert not other.open().search("tabs").hits


def test_the_folder_may_be_a_link_and_may_lie_among_memtuis_own_data(project, home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ".config"))  # as on macOS
    assert folders.user_data_folder() == folders.user_config_folder()
    project.write("memory/tabs.md", TABS)
    project.write("memory/vans.md", "Vans hold 40 totes.\n")
    assert project.run("promote", "memory/tabs.md", "--user", "--yes").code == 0
    (home / ".config/memtui/notes").rename(home / "dotfiles")
    (home / ".config/memtui/notes").symlink_to(home / "dotfiles")
    assert project.run("promote", "memory/vans.md", "--user", "--yes").code == 0
    assert {memory.path for memory in project.open().memories()} == {
        str(home / "dotfiles" / name) for name in ("tabs.md", "vans.md")
    }


def test_what_only_the_project_knew_of_a_note_goes_with_it(project, other):
    project.write(".claude/memory/MEMORY.md", "- [Salary](salary.md)\n- [Vans](vans.md)\n")
    project.write(".claude/memory/salary.md", "My salary review is in March.\n")
    project.write(".claude/memory/vans.md", "Vans hold 40 totes.\n")
    project.open().editor.set([".claude/memory/salary.md"], sensitivity="private", tier="important")
    assert project.run("promote", ".claude/memory/salary.md", "--user", "--yes").code == 0
    assert project.files()[".claude/memory/MEMORY.md"] == b"- [Vans](vans.md)\n"
    (hit,) = other.open().search("salary").hits
    assert (hit.memory.sensitivity, hit.memory.tier) == ("private", "important")
    with in_process(other) as agent:
        assert agent("memory_search", query="salary")["results"] == []


def test_what_cannot_move_there(project, notes):
    git(notes, "init")
    project.write("CLAUDE.md", "Use tabs.\n")
    private = (
        project.open().saver.save("My salary review is in March", sensitivity="private").memory
    )
    assert "stays there" in project.run("promote", "CLAUDE.md", "--user", "--yes").err
    assert "tracked folder" in project.run("promote", private.id, "--user", "--yes").err
    project.write("memory/tabs.md", "Another note of that name.\n")
    assert "has that name" in project.run("promote", "memory/tabs.md", "--user", "--yes").err
    assert [file.name for file in notes.glob("*.md")] == ["tabs.md"]
    assert (notes / "tabs.md").read_text() == TABS


def test_no_link_is_rewritten_between_a_project_and_these_notes(project, notes):
    (notes / "tabs.md").write_text("See [[kiln]].\n")
    project.write("memory/kiln.md", "It is hot.\n")
    project.write("memory/style.md", "Two spaces.\n")
    project.write("memory/guide.md", "See [the style](style.md).\n")
    result = project.run("promote", "memory/style.md", "--user", "--yes")
    assert result.code == 0 and "memory/guide.md links to memory/style.md" in result.err
    assert project.files()["memory/guide.md"] == b"See [the style](style.md).\n"
    assert project.run("rename", "memory/kiln.md", "oven", "--yes").code == 0
    assert (notes / "tabs.md").read_text() == "See [[kiln]].\n"


def test_an_agent_reads_them_and_cannot_change_them(other, notes):
    (notes / "AGENTS.md").write_text("I prefer short answers.\n")
    before = {file.name: file.read_text() for file in notes.iterdir()}
    with in_process(other) as agent:
        key = agent("memory_search", query="indent tabs")["results"][0]["id"]
        short = agent("memory_search", query="short answers")["results"][0]["id"]
        assert "with tabs" in agent.raw("memory_load", id=key)
        refusals = [
            agent.error("memory_update", id=key, content="Spaces."),
            agent.error("memory_update", id=short, importanceTier="deprecated"),
            agent.error("memory_delete", id=key),
            agent.error("memory_delete", specFolder="user-notes", confirm=True),
        ]
        assert all("Only the user" in refusal for refusal in refusals)
        saved = agent(
            "memory_save", content="I prefer short answers. No lists.", specFolder="user-notes"
        )
        assert saved["filePath"].startswith("specs/")
    assert {file.name: file.read_text() for file in notes.iterdir()} == before
    assert other.run("set", key, "--tier", "important").code == 0
    assert "important" in (notes / "tabs.md").read_text()


def test_they_are_neither_checked_nor_audited(project):
    project.write("src/old.py", "TABS = True\n" * 9)
    project.write("memory/tabs.md", TABS)
    git(project.root, "init")
    commit(project.root)
    git(project.root, "mv", "src/old.py", "src/new.py")
    commit(project.root)
    assert project.run("check").code == 1
    assert project.run("audit", "--next", "--json").json["statements"]

    project.run("promote", "memory/tabs.md", "--user", "--yes")
    library = project.open()
    (note,) = library.memories()
    assert library.checks.findings() == []
    assert project.run("check").code == project.run("check", note.id).code == 0
    assert library.checks.coverage().unread == 0
    for named in ((), (note.id,)):
        assert project.run("audit", *named, "--next", "--json").json["statements"] == []


def test_no_bulk_action_or_restore_changes_them(project, notes):
    project.write("memory/copy.md", TABS)
    project.write("memory/style.md", "Two spaces.\n")
    (notes / "old.md").write_text("---\nexpires: 2020-01-01\n---\nThe office is shut.\n")
    (notes / "gone.md").write_text("To be removed by hand.\n")
    project.run("checkpoint", "create", "before")
    project.run("promote", "memory/style.md", "--user", "--yes")
    (notes / "tabs.md").write_text(TABS + "\nFour wide.\n")
    (notes / "new.md").write_text("# Only a heading\n")
    (notes / "gone.md").unlink()
    before = {file.name: file.read_text() for file in notes.iterdir()}
    actions = [
        ("cleanup", "--yes"),
        ("maintain", "--yes"),
        ("changes", "--revert", "--all", "--yes"),
        ("triggers", "remove", "indent style"),
        ("checkpoint", "restore", "before", "--yes"),
    ]
    for action in actions:
        result = project.run(*action)
        assert result.code != 2, result.err
        assert {file.name: file.read_text() for file in notes.iterdir()} == before
    assert list(project.files()) == ["memory/copy.md"]

    library = project.open()
    removal = FileWrite.replacing(library.get(str(notes / "old.md")), None)
    with pytest.raises(InvalidInput, match="Only the user"):
        library.journal.commit(Change(library.catalog, "cleanup", writes=[removal]))


def test_a_project_is_still_empty_with_them_and_can_do_without(project, notes):
    assert Sources(project.open()).is_empty()
    project.write("memory/vans.md", "Vans hold 40 totes.\n")
    assert "Your notes for all projects" in project.run("sources").out
    assert project.run("sources", "remove", "user-notes").code == 0
    assert len(project.open().memories()) == 1
    assert project.run("sources", "add", notes).code == 0
    assert project.open().get(str(notes / "tabs.md")).is_user_note


def test_they_come_back_under_the_name_that_turned_them_off(project, notes):
    project.write("memory/vans.md", "Vans hold 40 totes.\n")
    assert project.run("promote", "memory/vans.md", "--user", "--yes").code == 0
    assert project.run("sources", "remove", "user-notes").code == 0
    assert "See `memtui sources`" in project.run("undo").err
    listed = {entry["name"]: entry for entry in project.run("sources", "--json").json["sources"]}
    assert (listed["user-notes"]["status"], listed["user-notes"]["memories"]) == ("available", 2)

    assert project.run("sources", "add", "user-notes").code == 0
    assert project.run("undo").code == 0
    assert (project.root / "memory/vans.md").exists()
