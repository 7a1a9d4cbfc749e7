import codecs
import errno
import os

import pytest

from memtui.engine import Conflict, InvalidInput
from memtui.engine.base.platform import set_mode
from memtui.engine.history import journal
from memtui.engine.history.change import Change, FileWrite
from memtui.engine.storage.file_swap import Swap
from tests.system import IS_WINDOWS, as_kept, mode_of

ORIGINAL = codecs.BOM_UTF8 + b"---\r\ntitle: Rules\r\n---\r\nLint before tagging.\r\n"


@pytest.fixture(params=["hard links", "no hard links"])
def any_file_system(request, monkeypatch):
    def refuse(*_arguments):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def test_mode_mark_and_line_endings_survive_every_kind_of_write(project, any_file_system):
    file = project.write("memory/rules.md", ORIGINAL)
    set_mode(file, 0o640)
    mtime, library = file.stat().st_mtime_ns, project.open()

    library.editor.set([1], tier="critical", text="Lint first.\nThen tag.")
    assert file.read_bytes() == codecs.BOM_UTF8 + (
        b"---\r\ntitle: Rules\r\nimportance_tier: critical\r\n---\r\n\r\nLint first.\r\nThen tag.\r\n"
    )
    assert mode_of(file) == as_kept(0o640)
    library.editor.forget([1])
    library.history.undo()
    library.history.undo()
    assert (project.files(), mode_of(file), file.stat().st_mtime_ns) == (
        {"memory/rules.md": ORIGINAL},
        as_kept(0o640),
        mtime,
    )


@pytest.mark.skipif(not IS_WINDOWS and os.geteuid() != 0, reason="only root can give a file away")
def test_an_edit_does_not_change_whose_file_it_is(project):
    file = project.write("memory/rules.md", ORIGINAL)
    if IS_WINDOWS:  # where that is said by its list of rights
        set_mode(file, 0o600)
    else:
        os.chown(file, 4321, 4321)
    before = (file.stat().st_uid, file.stat().st_gid, mode_of(file))
    project.open().editor.set([1], tier="critical")
    assert (file.stat().st_uid, file.stat().st_gid, mode_of(file)) == before


def test_a_memory_that_turns_private_is_for_its_owner_alone(project):
    file = project.write("memory/rules.md", ORIGINAL)
    file.chmod(0o644)
    library = project.open()
    library.editor.set([1], sensitivity="private")
    assert mode_of(file) == as_kept(0o600)
    library.history.undo()
    assert mode_of(file) == as_kept(0o644)


def test_an_undo_keeps_a_later_change_of_mode(project):
    file = project.write("memory/rules.md", ORIGINAL)
    library = project.open()
    library.editor.set([1], tier="critical")
    set_mode(file, 0o600)
    library.history.undo()
    assert (file.read_bytes(), mode_of(file)) == (ORIGINAL, as_kept(0o600))


@pytest.fixture
def linked(project):
    project.write("shared/rules.md", ORIGINAL)
    (project.root / "memory").mkdir()
    (project.root / "memory/GEMINI.md").symlink_to("../shared/rules.md")
    (project.root / "memory/CLAUDE.md").symlink_to("GEMINI.md")
    return project.open()


def links(project):
    return {
        path.name: os.readlink(path)
        for path in (project.root / "memory").iterdir()
        if path.is_symlink()
    }


def test_edits_and_restores_go_through_a_chain_of_links(project, linked):
    before, target = links(project), project.root / "shared/rules.md"
    linked.checkpoints.create("first")
    linked.editor.set(["memory/CLAUDE.md"], tier="critical")
    assert b"critical" in target.read_bytes()
    linked.checkpoints.restore(linked.checkpoints.plan_restore("first"))
    assert (target.read_bytes(), links(project)) == (ORIGINAL, before)

    linked.editor.forget(["memory/CLAUDE.md"])
    assert project.files() == {"shared/rules.md": ORIGINAL, "memory/GEMINI.md": ORIGINAL}
    linked.history.undo()
    assert links(project) == before


def test_a_restore_mends_a_dangling_link_and_that_can_be_undone(project, linked):
    target = project.root / "shared/rules.md"
    linked.checkpoints.create("first")
    target.unlink()
    linked.checkpoints.restore(linked.checkpoints.plan_restore("first"))
    assert target.read_bytes() == ORIGINAL
    linked.history.undo()
    assert (project.files(), len(links(project))) == ({}, 2)


def test_a_link_whose_target_is_gone_comes_back_as_a_file(project, linked):
    linked.editor.forget(["memory/CLAUDE.md"])
    (project.root / "shared/rules.md").unlink()
    linked.history.undo()
    assert project.files() == {"memory/CLAUDE.md": ORIGINAL}


def test_a_file_that_changed_since_it_was_shown_stops_the_whole_batch(project):
    files = [project.write(f"memory/{name}.md", name) for name in "ab"]
    library = project.open()
    shown = library.memories()
    files[1].write_text("b, and a line from an agent")
    before = project.files()
    with pytest.raises(Conflict, match=r"b\.md has changed"):
        library.editor.forget(shown)
    with pytest.raises(Conflict):
        library.editor.set(shown, tier="critical")
    assert (project.files(), library.history.operations()) == (before, [])


@pytest.mark.parametrize(
    "change", [lambda e: e.forget([1, 2]), lambda e: e.set([1, 2], tier="critical")]
)
def test_a_line_appended_at_the_last_moment_is_kept(project, monkeypatch, any_file_system, change):
    for name in "ab":
        project.write(f"memory/{name}.md", name)
    perform = Swap.perform

    def append_first(swap):
        if swap.target.name == "b.md":
            with swap.target.open("a") as file:
                file.write(" appended")
        perform(swap)

    monkeypatch.setattr(Swap, "perform", append_first)
    with pytest.raises(Conflict, match="another program"):
        change(project.open().editor)
    assert project.files() == {"memory/a.md": b"a", "memory/b.md": b"b appended"}


def test_a_write_through_a_file_that_was_held_open_is_kept(project, monkeypatch):
    library, finish = (project.write("memory/a.md", "a"), project.open())[1], journal.finish_swaps
    with open(project.root / "memory/a.md", "ab", buffering=0) as held:
        monkeypatch.setattr(
            journal,
            "finish_swaps",
            lambda *arguments: (held.write(b" appended"), finish(*arguments)),
        )
        if IS_WINDOWS:  # where an open file cannot be moved aside in the first place
            with pytest.raises(PermissionError, match="open in another program"):
                library.editor.forget([1])
            assert project.files() == {"memory/a.md": b"a"}
            return
        library.editor.forget([1])
    assert list(project.files().values()) == [b"a appended"]
    assert "a.md.before-" in library.store.take_notices()[0]


def crash_before_the_record(project, monkeypatch):
    """Leave an edit of memory 1 as a kill would, with the file replaced and nothing on record."""
    with (
        monkeypatch.context() as patch,
        project.open() as library,
        pytest.raises(ZeroDivisionError),
    ):
        patch.setattr(library.journal, "_record", lambda *_arguments: 1 / 0)
        patch.setattr(journal, "settle_interrupted", lambda *_arguments, **_options: None)
        library.editor.set([1], text="half done")


def test_an_edit_made_after_a_crash_is_not_taken_back_with_it(project, monkeypatch):
    file = project.write("memory/a.md", "first")
    crash_before_the_record(project, monkeypatch)
    file.write_text("by hand")
    assert "edited meanwhile" in project.open().store.take_notices()[0]
    assert (file.read_text(), sorted(project.files().values())) == (
        "by hand",
        [b"by hand", b"first"],
    )


def test_a_crash_is_taken_back_without_its_side_files(project, monkeypatch):
    project.write("memory/a.md", "first")
    crash_before_the_record(project, monkeypatch)
    next(project.root.glob("memory/.memtui-*")).unlink()
    assert "was taken back" in project.open().store.take_notices()[0]
    assert project.files() == {"memory/a.md": b"first"}


def test_a_crash_that_cannot_be_taken_back_does_not_block_the_store(project, monkeypatch):
    file = project.write("memory/a.md", "first")
    crash_before_the_record(project, monkeypatch)
    file.unlink()
    file.mkdir()
    assert project.open().saver.save("Life goes on.").status == "saved"
    assert b"first" in project.files().values()


@pytest.mark.parametrize(
    "path",
    ["README.md", "../a.md", "memory/../../a.md", "memory/a.sh", "memory/out/a.md", ".git/a.md"],
)
def test_nothing_is_written_outside_the_sources(project, tmp_path, path):
    (project.root / "memory").mkdir()
    (project.root / "memory/out").symlink_to(tmp_path)
    with pytest.raises(InvalidInput, match="outside the memory sources"):
        library = project.open()
        library.journal.commit(
            Change(library.catalog, "save", "", [FileWrite(path, b"text", None, "")])
        )
    assert list(tmp_path.rglob("*.md")) == []
