import shutil
from unittest import mock

import pytest

from memtui.engine import Conflict, InvalidInput, NotFound
from memtui.engine.base.platform import set_mode
from memtui.engine.history.checkpoints import manifest
from tests.engine.history.checkpoints.restoring import restore
from tests.engine.storage.places import damage_version
from tests.git import commit_all

DROP = "5 of 6 memories were removed by something other than memtui."


@pytest.fixture
def library(project):
    for folder in ("auth", "oauth", "billing"):
        for name in "ab":
            project.write(f"specs/{folder}/memory/{name}.md", f"Note {name} about {folder}.\r\n")
    library = project.open()
    library.checkpoints.create("first", "Before the storm")
    return library


@pytest.fixture
def storm(project, library):
    """Changes by hand. Returns the files from before."""
    before = project.files()
    shutil.rmtree(project.root / "specs/auth")
    project.write("specs/oauth/memory/a.md", "Rewritten.")
    (project.root / "specs/billing/memory/a.md").rename(
        project.root / "specs/billing/memory/moved.md"
    )
    project.write("memory/new.md", "Made since.")
    return before


def test_a_checkpoint_describes_itself_and_unchanged_files_cost_nothing(project, library):
    commit_all(project)
    stored = library.store.versions.lasting()
    second = library.checkpoints.create("second")
    assert (second.memories, second.size, second.branch) == (
        6,
        sum(map(len, project.files().values())),
        "main",
    )
    assert len(library.store.versions.lasting() - stored) == 0


def test_the_diff_shows_each_kind_of_change(library, storm):
    differences = library.checkpoints.diff("first")
    assert [d.change for d in differences] == ["added", "removed", "removed", "moved", "changed"]
    assert library.checkpoints.texts(differences[-1]) == ("Note a about oauth.\r\n", "Rewritten.")


def test_restoring_brings_back_bytes_and_ids_and_can_be_undone(project, library, storm):
    ids, after = {memory.path: memory.id for memory in library.memories()}, project.files()
    restore(library)
    assert (project.files(), {memory.path: memory.id for memory in library.memories()}) == (
        storm,
        ids,
    )
    assert restore(library) is None
    library.history.undo()
    assert project.files() == after
    assert library.checkpoints.diff(library.checkpoints.all()[0].name) == []


@pytest.mark.parametrize(
    ("choice", "left"),
    [
        ({"folder": "auth"}, ["added", "moved", "changed"]),
        (
            {"refs": ["specs/auth/memory/b.md", "specs/oauth/memory/a.md"]},
            ["added", "removed", "moved"],
        ),
        ({"keep_new": True}, ["added"]),
    ],
)
def test_restoring_a_part(library, storm, choice, left):
    restore(library, **choice)
    assert [difference.change for difference in library.checkpoints.diff("first")] == left


@pytest.mark.parametrize(
    "path", ["memory/new.md", "specs/auth/memory/a.md"], ids=["to be removed", "to come back"]
)
def test_a_file_written_after_the_preview_stops_the_restore(project, library, storm, path):
    plan = library.checkpoints.plan_restore("first")
    project.write(path, "Written meanwhile.")
    before = project.files()
    with pytest.raises(Conflict):
        library.checkpoints.restore(plan)
    assert project.files() == before


def test_a_later_checkpoint_reads_only_the_files_that_it_lacks(project, library, monkeypatch):
    monkeypatch.setattr("memtui.engine.index.indexer._RACY_SECONDS", 0)
    set_mode((project.root / library.get(1).path), 0o640)
    library.refresh()
    edited, damaged = library.get(2), library.get(3)
    project.write(edited.path, "Edited after the index last looked.")
    damage_version(library.store, damaged.hash)
    with mock.patch.object(manifest, "observe", wraps=manifest.observe) as observe:
        second = library.checkpoints.create("second", refresh=False)
    assert {call.args[0] for call in observe.mock_calls} == {
        project.root / m.path for m in (edited, damaged)
    }

    def present():
        statuses = {path: (project.root / path).stat() for path in project.files()}
        return project.files(), {
            path: (status.st_mode, status.st_mtime_ns) for path, status in statuses.items()
        }

    before = present()
    assert second.size == sum(map(len, project.files().values()))
    shutil.rmtree(project.root / "specs")
    restore(library, "second")
    assert present() == before


def test_counts_votes_and_learned_triggers_are_restored(library):
    library.load(1, query="zebra")
    library.checkpoints.create("second")
    library.load(1, query="yellow")
    library.editor.vote(1, useful=True)
    restore(library, "second")
    assert (library.get(1).loads, library.get(1).votes) == (1, 0)
    assert [entry.phrase for entry in library.triggers.phrases()] == ["zebra"]
    library.history.undo()
    assert (library.get(1).loads, library.get(1).votes, len(library.triggers.phrases())) == (
        2,
        1,
        2,
    )


def test_a_name_that_the_disk_takes_for_the_same_is_restored_in_place(project, library):
    folder = project.root / "specs/Auth"
    # Wine needs two steps.
    (project.root / "specs/auth").rename(project.root / "away").rename(folder)
    if not (project.root / "specs/auth").exists():  # on a disk that ignores case, it does
        (project.root / "specs/auth").symlink_to("Auth")
    library.refresh()
    (folder / "memory/a.md").write_text("Changed.")
    assert [(d.change, d.path) for d in library.checkpoints.diff("first")] == [
        ("changed", "specs/Auth/memory/a.md")
    ]
    restore(library)
    assert (folder / "memory/a.md").read_bytes() == b"Note a about auth.\r\n"


def test_after_a_drop_it_shows_and_the_last_checkpoint_with_the_lost_memories_stays(
    project, library
):
    library.checkpoints.delete("first")
    names = [library.checkpoints.create_automatic("test", "all there").name for _ in range(2)]
    before = project.files()
    assert library.status().findings[-1].evidence != DROP
    for path in sorted(project.root.glob("specs/*/memory/*.md"))[:5]:
        path.unlink()
    library.refresh()
    for _ in range(12):
        project.clock.advance(days=0.1)
        library.checkpoints.create_automatic("test", "after the drop")
        library.checkpoints.drop_surplus()
    drop = library.status().findings[-1]
    assert (drop.kind, drop.evidence, drop.advice) == (
        "degraded",
        DROP,
        f"`memtui checkpoint diff {names[1]}` lists them.",
    )
    assert [kept.name for kept in library.checkpoints.all()[10:]] == [names[1]]
    restore(library, names[1])
    assert project.files() == before
    assert library.status().findings[-1].evidence != DROP
    assert len(library.checkpoints.all()) == 10


def test_ten_automatic_checkpoints_are_kept_and_named_ones_for_ever(project, library):
    original = project.files()
    for number in range(12):
        project.write("memory/new.md", f"Version {number}")
        library.checkpoints.create_automatic("test", str(number))
        library.checkpoints.drop_surplus()
    assert [c.description for c in library.checkpoints.all()] == [
        *map(str, range(11, 1, -1)),
        "Before the storm",
    ]
    assert (
        len(library.store.versions.lasting())
        == len(library.store.versions.spare.lasting())
        == 7 + 2 * 10
    )
    restore(library)
    assert (project.files(), library.verify()) == (original, [])


def test_deleting_can_be_undone_unless_the_name_is_taken_again(library):
    library.checkpoints.delete("first")
    library.history.undo()
    assert library.checkpoints.diff("first") == []
    library.checkpoints.delete("first")
    library.checkpoints.create("first")
    with pytest.raises(Conflict, match="taken its place"):
        library.history.undo()


def test_names_are_only_text(library, tmp_path):
    assert library.checkpoints.create("../../x'; DROP").memories == 6
    assert list(tmp_path.rglob("*DROP*")) == []
    for name, error in {"first": Conflict, " ": InvalidInput, "a\x1bb": InvalidInput}.items():
        with pytest.raises(error):
            library.checkpoints.create(name)
    with pytest.raises(NotFound, match="Did you mean first"):
        library.checkpoints.get("frist")
