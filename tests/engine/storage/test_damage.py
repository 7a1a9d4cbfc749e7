import os
import shutil
import sqlite3
from contextlib import closing, suppress
from functools import partial

import pytest
from sqlite_utils import Migrations

from memtui.engine import DamagedDatabase, StoreError, recover_store
from memtui.engine.base.project import user_data_folder
from memtui.engine.storage import database, schema, store
from memtui.engine.storage.database import STATE
from tests.agents.harness import over_stdio
from tests.engine.storage.places import damage_version
from tests.git import commit_all, git
from tests.system import IS_WINDOWS, mode_of

VERSIONS = ".memtui/versions.sqlite"


@pytest.fixture
def used(project):
    """A closed project with a history, a checkpoint and a private memory."""
    project.write("memory/walrus.md", "The walrus keeps its own hours.\n" * 50)
    project.write("memory/otter.md", "The otter sleeps late.")
    with project.open() as library:
        library.checkpoints.create("first")
        library.saver.save("The vault opens at nine.", sensitivity="private")
        library.editor.forget(["memory/otter.md"])
    return project


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def overwrite_table(path, table):
    ((page, size),) = sql(
        path,
        f"SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = '{table}'",
    )
    with open(path, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def assert_whole(project):
    library = project.open()
    assert [checkpoint.name for checkpoint in library.checkpoints.all()] == ["first"]
    assert library.search("vault").total == 1
    library.history.undo()
    assert (project.root / "memory/otter.md").read_text() == "The otter sleeps late."
    assert library.verify() == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: os.truncate(path, 5000),
        lambda path: path.write_bytes(b"garbage" * 999),
        lambda path: overwrite_table(path, "memories"),
        lambda path: overwrite_table(path, "chunks"),
        lambda path: sql(path, "DROP TABLE chunks"),
    ],
)
def test_a_damaged_index_rebuilds_itself_with_a_notice(used, damage):
    before = used.run("search", "walrus", "--json").json["results"]
    damage(used.root / ".memtui/index.sqlite")
    result = used.run("search", "walrus", "--json")
    assert result.json["results"] == before
    assert "The index was damaged" in result.err


def test_an_open_library_follows_an_index_that_another_replaced(used):
    reader = used.open()
    used.open().store.replace_index("a test")
    assert reader.search("walrus").total == 1


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_read_is_right_though_the_index_is_emptied_under_it(used, monkeypatch, is_finished):
    def refuse(path):
        raise PermissionError("Windows removes no file that is open")

    monkeypatch.setattr(database, "remove_database", refuse)
    reader, repairer = used.open(), used.open()
    repairs = [partial(database.reset_database, repairer.store.index_path)]
    if is_finished:
        repairs = [partial(repairer.store.replace_index, "a test")]

    def count():
        if repairs:
            repairs.pop()()
        return reader.store.index.execute("SELECT count(*) FROM memories").fetchone()[0]

    assert reader.index.reading(count) == 2


@pytest.mark.parametrize("damage", [b"", b"garbage" * 999, None])
def test_a_damaged_state_is_reported_kept_and_recoverable(used, damage):
    path = used.root / ".memtui/state.sqlite"
    overwrite_table(path, "intents") if damage is None else path.write_bytes(damage)
    damaged = path.read_bytes()

    with pytest.raises(DamagedDatabase, match="memtui recover"):
        used.open().editor.vote(1, useful=True)
    assert used.run("verify").code == 1
    assert path.read_bytes() == damaged

    assert used.run("recover").code == 0
    assert [kept.read_bytes() for kept in path.parent.glob("state.damaged-*")] == [damaged]
    assert_whole(used)


def overwrite_start(path):
    with open(path, "r+b") as file:
        file.write(b"garbage" * 999)


@pytest.mark.parametrize(
    "damage", [overwrite_start, lambda path: overwrite_table(path, "memories")]
)
def test_the_index_is_rebuilt_while_a_server_has_it_open(used, damage):
    with over_stdio(used) as agent:
        assert "walrus.md" in str(agent("memory_search", query="walrus"))
        sql(used.root / ".memtui/index.sqlite", "PRAGMA wal_checkpoint(TRUNCATE)")
        damage(used.root / ".memtui/index.sqlite")
        used.write("memory/heron.md", "The heron stands still.")
        found = used.run("search", "heron", "--json")
        assert found.json.get("total") == 1, found.json
        assert "heron.md" in str(agent("memory_search", query="heron"))
    assert_whole(used)


@pytest.mark.parametrize("name", ["state", "versions", "sessions"])
def test_recover_works_while_another_has_the_store_open(used, name):
    other = used.open()
    other.sessions.live()
    assert other.verify() == []
    if name == "sessions":
        sql(used.root / ".memtui/sessions.sqlite", "PRAGMA wal_checkpoint(TRUNCATE)")
    overwrite_start(used.root / f".memtui/{name}.sqlite")

    assert used.run("recover").code == 0
    assert used.open().sessions.live() == []
    other.saver.save("The heron stands still.")
    other.history.undo()
    assert other.verify() == []
    used.open().history.undo(2)
    assert (used.root / "memory/otter.md").read_text() == "The otter sleeps late."


def test_a_clean_that_must_leave_the_open_databases_loses_nothing(used):
    library = used.open()
    used.write("memory/walrus.md", "The walrus has left.")
    library.refresh()
    library.saver.save("The heron stands still.", sensitivity="private")
    for _ in range(2):
        shutil.rmtree(used.root / ".memtui/memory")
        for name in (".gitignore", "versions.sqlite"):
            with suppress(PermissionError):
                (used.root / ".memtui" / name).unlink()
        library.refresh()
        assert library.store.take_notices() == [
            "Restored 2 private memories from the recovery copy."
        ]
        assert (used.root / ".memtui/.gitignore").read_text() == "*\n"
        assert (library.search("vault").total, library.verify()) == (1, [])
        assert [change.path for change in library.changes.inbox()] == ["memory/walrus.md"]


def test_damage_that_goes_unnoticed_never_reaches_the_recovery_copy(used):
    overwrite_table(used.root / ".memtui/state.sqlite", "facts")
    with used.open() as library:
        library.editor.vote("memory/walrus.md", useful=True)
        assert "recovery copy could not be refreshed" in library.store.take_notices()[0]
    recover_store(used.root)
    assert_whole(used)


def test_without_a_sound_copy_a_new_state_must_be_asked_for(used):
    used.write(".memtui/state.sqlite", "garbage" * 999)
    next(user_data_folder().rglob("state.sqlite")).write_text("garbage" * 999)
    with pytest.raises(StoreError, match="--fresh"):
        recover_store(used.root)
    recover_store(used.root, fresh=True)
    assert used.open().index.count() == 2


def test_a_damaged_version_is_named_and_mended_from_the_copy(used):
    sql(used.root / VERSIONS, "UPDATE versions SET packed = substr(packed, 1, 5)")
    report = used.run("verify")
    assert report.code == 1
    assert "memory/otter.md in operation 2" in report.out
    recover_store(used.root)
    assert_whole(used)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"garbage" * 999),
        lambda path: overwrite_table(path, "versions"),
    ],
)
def test_a_damaged_file_of_versions_is_set_aside_and_filled_from_the_copy(used, damage):
    damage(used.root / VERSIONS)
    damaged = (used.root / VERSIONS).read_bytes()
    used.write("memory/heron.md", "The heron stands still.")
    assert "versions.sqlite was damaged" in used.run("search", "heron").err
    assert [kept.read_bytes() for kept in used.root.glob(".memtui/versions.damaged-*")] == [damaged]
    assert_whole(used)
    used.open().purge("memory/heron.md")
    assert list(used.root.glob(".memtui/versions.damaged-*")) == []


def test_damaged_versions_in_the_recovery_copy_are_copied_again(used):
    next(user_data_folder().rglob("versions.sqlite")).write_text("garbage" * 999)
    with used.open() as library:
        library.editor.set(["memory/walrus.md"], tags="sea")
        library.history.undo()
    shutil.rmtree(used.root / ".memtui")
    assert_whole(used)


def test_with_both_copies_damaged_nothing_is_written(used):
    library = used.open()
    lost = library.history.forgotten()[0].state.hash
    damage_version(library.store, lost)
    before = used.files()
    with pytest.raises(StoreError, match="missing or damaged"):
        library.history.undo()
    with pytest.raises(StoreError, match=r"lost its copy of memory/otter\.md"):
        library.checkpoints.plan_restore("first")
    assert used.files() == before


@pytest.mark.parametrize("name", ["state", "index"])
@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 999", "newer memtui"), ("application_id = 7", "is not a memtui")],
)
def test_a_newer_or_foreign_database_is_refused_untouched(used, name, change, message):
    path = used.root / f".memtui/{name}.sqlite"
    sql(path, f"PRAGMA {change}")
    before = path.read_bytes()
    search, verify = used.run("search", "walrus"), used.run("verify")
    assert (search.code, verify.code, used.run("recover").code, used.run("--version").code) == (
        2,
        1,
        2,
        0,
    )
    assert message in search.err
    assert message in verify.out
    assert path.read_bytes() == before


def test_an_index_path_that_names_another_file_is_not_overwritten(project, monkeypatch):
    monkeypatch.setenv("MEMORY_INDEX_PATH", str(project.write("thesis.txt", "years of work " * 99)))
    with pytest.raises(StoreError, match="left untouched"):
        project.open()
    assert project.files() == {"thesis.txt": b"years of work " * 99}


def test_an_upgrade_is_backed_up_and_all_or_nothing(used, monkeypatch):
    path, failing = used.root / ".memtui/state.sqlite", [True]
    later = Migrations("later")

    @later()
    def add_a_table(db):
        db.executescript("CREATE TABLE later (a); ALTER TABLE facts ADD COLUMN later;")
        if failing:
            raise KeyboardInterrupt

    monkeypatch.setattr(schema, "state_migrations", later)
    for module in (schema, store):
        monkeypatch.setattr(module, "STATE", STATE._replace(version=STATE.version + 1))
    before = sql(path, "SELECT * FROM sqlite_master")
    with pytest.raises(KeyboardInterrupt):
        used.open()
    assert sql(path, "SELECT * FROM sqlite_master") == before

    failing.clear()
    assert_whole(used)
    assert sql(path, "SELECT * FROM later") == []
    assert (
        sql(path.with_name(f"state.format-{STATE.version}.sqlite"), "SELECT * FROM sqlite_master")
        == before
    )


@pytest.mark.parametrize("while_open", [False, True])
def test_history_survives_git_clean(used, while_open):
    commit_all(used)
    library = used.open()
    walrus = library.get("memory/walrus.md").id
    if not while_open:
        library.close()
    git(used, "clean", "-xfd")
    assert not (used.root / ".memtui").exists()
    library = library if while_open else used.open()
    assert library.search("walrus").hits[0].memory.id == walrus
    assert "Restored history" in library.store.take_notices()[0]
    assert_whole(used)


def test_a_private_memory_written_by_hand_survives_too(used):
    used.write(".memtui/memory/by-hand.md", "The heron stands still.")
    used.open().close()
    shutil.rmtree(used.root / ".memtui")
    assert used.open().search("heron").total == 1


def test_a_declined_recovery_keeps_the_copy(used):
    shutil.rmtree(used.root / ".memtui")
    library = used.open(offer_recovery=lambda _time: False)
    assert library.history.operations() == []
    library.saver.save("A new start.")
    assert len(list(user_data_folder().rglob("state.sqlite"))) == 2


def test_only_the_owner_can_read_the_store_and_its_copy(project):
    previous = os.umask(0)
    try:
        library = project.open()
        library.saver.save("The vault opens at nine.", sensitivity="secret")
        library.checkpoints.create("first")
        library.sessions.live()
    finally:
        os.umask(previous)
    folders = [project.root / ".memtui", library.store.recovery.folder]
    files = [
        path
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file() and path.stat().st_size > 2
    ]
    assert {path.name for path in files} > {"state.sqlite", "index.sqlite", "sessions.sqlite"}
    if IS_WINDOWS:  # where SQLite's side files have the rights of their folder
        files = [path for path in files if not path.name.endswith(("-wal", "-shm"))]
    assert {mode_of(path) & 0o077 for path in files} == {0}
    assert {mode_of(folder) for folder in folders} == {0o700}


@pytest.mark.parametrize(
    "name", [".memtui", ".memtui/objects", VERSIONS, ".memtui/.gitignore", ".memtui/state.sqlite"]
)
def test_a_store_that_arrives_with_links_is_refused(project, tmp_path, name):
    (project.root / name).parent.mkdir(exist_ok=True)
    (project.root / name).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(StoreError, match="link"):
        project.open()
    assert not (tmp_path / "elsewhere").exists()


def test_verify_names_a_state_whose_first_table_is_damaged(project):
    project.run("save", "Walrus")
    overwrite_table(project.root / ".memtui/state.sqlite", "meta")
    result = project.run("verify")
    assert (result.code, "memtui recover" in result.out) == (1, True)
