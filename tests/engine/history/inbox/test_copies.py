"""The copies behind the inbox: private, bounded, purged, and never trusted."""

import shutil
import zlib

import pytest

from memtui.engine import NotFound, StoreError
from memtui.engine.base.project import user_data_folder
from memtui.engine.storage.tables.unaccepted import KEPT_DAYS
from memtui.engine.upkeep import Sources
from tests.engine.history.inbox.inbox import OTTER, WALRUS, claude_folder, listed, only_change
from tests.engine.history.traces import traces
from tests.engine.storage.places import beside, cloned, renamed, sql, unzipped
from tests.git import commit_all, git
from tests.support import write_user_config
from tests.system import as_kept, mode_of

VERSIONS = ".memtui/versions.sqlite"
SECRET = "hunter" + "2zebra"


def copies(project):
    """The versions that are stored for the inbox: every one but those that only the
    history needs.
    """
    query = "SELECT packed FROM versions WHERE NOT lasting OR hash IN (SELECT hash FROM held)"
    return sorted(
        zlib.decompress(packed).decode() for (packed,) in sql(project.root / VERSIONS, query)
    )


def test_only_the_owner_can_read_them(project, library):
    project.write("memory/walrus.md", "Changed.")
    library.refresh()
    assert mode_of(project.root / VERSIONS) == as_kept(0o600)


class TestGrowth:
    def test_a_memory_has_its_accepted_and_its_latest_text(self, project, library):
        for number in range(5):
            project.write("memory/walrus.md", f"Version {number}")
            library.refresh()
        assert copies(project) == [OTTER, WALRUS, "Version 4"]
        library.changes.accept(library.changes.inbox())
        assert copies(project) == [OTTER, "Version 4"]

    def test_memtuis_own_edits_leave_one(self, project, library):
        library.editor.set([2], tags="sea")
        library.editor.forget([1])
        assert copies(project) == [library.document(2).text]

    def test_a_removed_one_stays_until_that_is_accepted(self, project, library, clock):
        (project.root / "memory/otter.md").unlink()
        library.refresh()
        clock.advance(days=10 * KEPT_DAYS)
        (project.root / "memory/walrus.md").unlink()
        assert (len(listed(library)), copies(project)) == (2, [OTTER, WALRUS])
        library.changes.accept(library.changes.inbox())
        assert (listed(library), copies(project)) == ({}, [WALRUS])  # which has only just gone

    def test_one_that_came_and_went_expires(self, project, library, clock):
        for name in ("first", "second"):
            file = project.write(f"memory/{name}.md", f"The {name} visitor")
            library.refresh()
            file.unlink()
            library.refresh()
            clock.advance(days=KEPT_DAYS + 1)
        assert copies(project) == [OTTER, WALRUS, "The second visitor"]


@pytest.mark.parametrize("then", ["nothing", "edited", "removed", "removed and accepted"])
def test_purge_reaches_them(project, then):
    project.write("memory/walrus.md", WALRUS)
    file = project.write("memory/key.md", f"# Key {SECRET}\n\nThe password is {SECRET}.\n")
    library = project.open()
    packed = sql(
        project.root / VERSIONS,
        "SELECT packed FROM versions JOIN held USING (hash) WHERE memory_id = 1",
    )[0][0]
    if then != "nothing":
        file.write_text("# Key\n\nAsk for it.\n") if then == "edited" else file.unlink()
        library.refresh()
    if then.endswith("accepted"):
        library.changes.accept(library.changes.inbox())
    library.purge(1)
    assert (copies(project), listed(library), traces(SECRET, project.root, user_data_folder())) == (
        [WALRUS],
        {},
        [],
    )
    assert not any(
        packed in path.read_bytes() for path in (project.root / VERSIONS).parent.glob("versions*")
    )


def test_purge_reaches_the_line_in_an_accepted_index(project):
    store = ".claude/agent-memory/keeper"
    project.write(f"{store}/MEMORY.md", f"- [Key](key.md) is {SECRET}\n- [Otter](otter.md)\n")
    project.write(f"{store}/otter.md", OTTER)
    file = project.write(f"{store}/key.md", f"The password is {SECRET}.\n")
    library = project.open()
    file.unlink()
    project.write(f"{store}/MEMORY.md", "- [Otter](otter.md) sleeps\n")
    library.refresh()
    library.purge(f"{store}/key.md")
    assert (SECRET in "".join(copies(project)), traces(SECRET, project.root)) == (False, [])
    assert listed(library) == {f"{store}/MEMORY.md": "edited"}


@pytest.mark.parametrize("harm", ["deleted", "garbage", "a trigger"])
def test_after_harm_to_their_file_changes_are_followed_again(project, library, harm):
    project.close()
    file = project.root / VERSIONS
    if harm == "a trigger":
        sql(file, "CREATE TRIGGER t AFTER INSERT ON held BEGIN DELETE FROM held; END")
    elif harm == "garbage":
        file.write_bytes(b"garbage" * 999)
    else:
        file.unlink()
    project.write("memory/walrus.md", "Its earlier text is lost.")
    project.open()
    library = project.open()
    (project.root / "memory/otter.md").unlink()
    library.changes.revert([only_change(library)])
    assert project.files()["memory/otter.md"] == OTTER.encode()


def test_a_damaged_text_is_named_by_verify_and_never_written(project, library):
    project.write("memory/walrus.md", "Changed.")
    change = only_change(library)
    sql(
        project.root / VERSIONS,
        "UPDATE versions SET packed = ? WHERE hash = ?",
        zlib.compress(b"Wrong."),
        change.before,
    )
    with pytest.raises(StoreError, match="damaged"):
        library.changes.revert([change])
    assert ["memory/walrus.md" in finding.evidence for finding in library.verify()] == [True]
    library.changes.accept([change])
    assert (project.files()["memory/walrus.md"], library.verify()) == (b"Changed.", [])


def test_a_baseline_that_cannot_be_read_is_taken_again(project, library):
    sql(
        project.root / ".memtui/state.sqlite", "UPDATE meta SET value = '[1' WHERE key = 'baseline'"
    )
    assert listed(project.open()) == {}
    (project.root / "memory/otter.md").unlink()
    assert listed(library) == {"memory/otter.md": "removed"}


@pytest.mark.parametrize("travel", [lambda project: renamed(project, "elsewhere"), unzipped])
def test_the_inbox_travels_with_its_project(project, library, travel):
    (project.root / "memory/otter.md").unlink()
    library.refresh()
    project.close()
    with travel(project).open() as moved:
        moved.changes.revert([only_change(moved)])
        assert moved.document(1).text == OTTER


@pytest.mark.parametrize("with_git", [True, False])
def test_a_note_outside_that_goes_just_after_a_clean_comes_back(project, library, home, with_git):
    if with_git:
        commit_all(project)
    folder = claude_folder(home, project, heron="It stands.")
    Sources(library).add("claude-code")
    project.close()
    if with_git:
        git(project, "clean", "-xfd")
    else:
        shutil.rmtree(project.root / ".memtui")
    (folder / "heron.md").unlink()
    project.run("changes", "--revert", "--all", "--yes")
    assert (folder / "heron.md").read_text() == "It stands."


class TestAfterAClean:
    @pytest.fixture
    def folder(self, project, library, home):
        commit_all(project)
        index = "- [Heron](heron.md)\n- [Key](key.md)\n"
        folder = claude_folder(
            home, project, MEMORY=index, heron="It stands.", key=f"The password is {SECRET}."
        )
        Sources(library).add("claude-code")
        project.close()
        (folder / "heron.md").unlink()
        (folder / "MEMORY.md").write_text("- [Key](key.md)\n")
        project.write("memory/walrus.md", "Changed.")
        assert len(project.run("changes", "--json").json["changes"]) == 3
        return folder

    def test_what_waited_and_what_went_since_can_be_reverted(self, project, folder):
        git(project, "clean", "-xfd")
        (folder / "key.md").unlink()
        assert project.run("changes", "--revert", "--all", "--yes").code == 0
        assert {file.name: file.read_text() for file in folder.iterdir()} == {
            "MEMORY.md": "- [Heron](heron.md)\n- [Key](key.md)\n",
            "heron.md": "It stands.",
            "key.md": f"The password is {SECRET}.",
        }
        assert project.files()["memory/walrus.md"] == WALRUS.encode()

    def test_what_was_accepted_stays_so(self, project, folder):
        project.run("changes", "--accept")
        git(project, "clean", "-xfd")
        assert listed(project.open()) == {}
        assert project.run("undo", "--memory", str(folder / "heron.md")).code == 0

    @pytest.mark.parametrize("is_removed", [False, True])
    def test_purged_text_is_not_in_the_recovery_copy(self, project, folder, is_removed):
        assert traces(SECRET, user_data_folder())
        if is_removed:
            (folder / "key.md").unlink()
        assert project.run("purge", str(folder / "key.md"), "--yes").code == 0
        assert traces(SECRET, project.root, user_data_folder()) == []


class TestAStrangersStore:
    def test_from_git_lists_nothing_and_reverts_nothing(self, project, library):
        (project.root / "memory/otter.md").unlink()
        library.refresh()
        project.close()
        commit_all(project)
        git(project, "add", "-f", ".memtui")
        git(project, "commit", "-m", "store")
        clone = cloned(project)
        before = clone.files()
        assert clone.run("changes", "--json").json["changes"] == []
        assert clone.run("changes", "--revert", "1", "--yes").code != 0
        clone.run("changes", "--revert", "--all", "--yes")
        assert clone.files() == before

    def test_from_an_archive_offers_no_text_for_a_file_outside_the_project(
        self, project, library, home
    ):
        folder = claude_folder(
            home, project, seen="Planted.", unseen="Planted too.", own="Planted over."
        )
        Sources(library).add("claude-code")
        (folder / "seen.md").unlink()
        library.refresh()
        project.close()
        (folder / "unseen.md").unlink()
        (folder / "own.md").write_text("The user's own.")
        (folder / "other.md").write_text("Also the user's.")
        write_user_config(f"sources: ['{folder}']\n")
        shutil.rmtree(user_data_folder())  # its recovery copy would show that it is the user's own
        with unzipped(project).open() as arrived:
            assert (listed(arrived), arrived.index.count()) == ({}, 4)
            with pytest.raises(NotFound):
                arrived.changes.find([str(folder / "seen.md")])

    def test_a_row_cannot_name_a_file_that_is_no_memory(self, project, library, home):
        (project.root / "memory/otter.md").unlink()
        library.refresh()
        for path in (
            str(home / "planted.md"),
            "../planted.md",
            ".git/hooks/planted.md",
            "README.md",
        ):
            sql(
                project.root / ".memtui/state.sqlite",
                "UPDATE identities SET path = ? WHERE id = 1",
                path,
            )
            assert library.changes.inbox() == []


def test_they_move_into_the_store_when_the_folder_gets_one(project, home):
    (note := home / "notes/otter.md").parent.mkdir()
    note.write_text(OTTER)
    write_user_config("sources: [~/notes]")
    bare = beside(project, "bare")
    assert bare.run("recent").code == bare.run("save", "A heron").code == 0
    note.unlink()
    assert bare.run("changes", "--revert", "--all", "--yes").code == 0
    assert (note.read_text(), traces("otter", home / ".cache")) == (OTTER, [])
