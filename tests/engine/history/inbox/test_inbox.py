"""What the inbox lists, and what accepting and reverting do."""

import os
import shutil

import pytest

from memtui.engine import Conflict, NotFound
from memtui.engine.base.platform import set_mode
from memtui.engine.upkeep import Sources
from tests.engine.history.inbox.inbox import OTTER, WALRUS, claude_folder, listed, only_change
from tests.system import as_kept, mode_of

HERON = "# Heron\n\nIt stands still.\n"
ALL_THREE = {"memory/heron.md": "added", "memory/walrus.md": "edited", "memory/otter.md": "removed"}


def add_edit_and_remove(project):
    project.write("memory/heron.md", HERON)
    project.write("memory/walrus.md", WALRUS.replace("clams", "mussels"))
    (project.root / "memory/otter.md").unlink()


class TestListing:
    def test_the_first_look_is_the_baseline(self, library):
        assert listed(library) == {}

    @pytest.mark.parametrize("meanwhile", ["open", "closed", "index lost"])
    def test_what_was_added_edited_and_removed(self, project, library, meanwhile):
        if meanwhile != "open":
            project.close()
        if meanwhile == "index lost":
            (project.root / ".memtui/index.sqlite").unlink()
        add_edit_and_remove(project)
        assert listed(library if meanwhile == "open" else project.open()) == ALL_THREE

    def test_several_edits_are_one_change_from_the_accepted_text(self, project, library):
        for food in ("mussels", "crabs"):
            project.write("memory/walrus.md", WALRUS.replace("clams", food))
            diff = library.changes.diff(only_change(library))
        assert diff.endswith("-It eats clams.\n+It eats crabs.")

    def test_a_change_that_is_taken_back_by_hand_leaves(self, project, library):
        add_edit_and_remove(project)
        library.refresh()
        project.write("memory/walrus.md", WALRUS)
        project.write("memory/otter.md", OTTER)
        (project.root / "memory/heron.md").unlink()
        assert listed(library) == {}

    def test_a_rename_or_a_touch_is_no_change(self, project, library):
        (project.root / "memory").rename(project.root / "away")
        (project.root / "memory").mkdir()
        (project.root / "away").rename(project.root / "memory/sea")
        os.utime(project.root / "memory/sea/otter.md", (1, 1))
        assert listed(library) == {}

    def test_an_atomic_save_is_an_edit_even_if_seen_halfway(self, project, library):
        file = project.root / "memory/walrus.md"
        file.rename(f"{file}~")
        assert listed(library) == {"memory/walrus.md": "removed"}
        file.write_text(WALRUS + "\nIt has tusks.\n")
        assert listed(library) == {"memory/walrus.md": "edited"}

    def test_a_source_that_is_added_or_turned_off_is_no_change(self, project, library):
        project.write("wiki/heron.md", HERON)
        Sources(library).add("wiki")
        assert (listed(library), library.index.count()) == ({}, 3)
        Sources(library).remove("wiki")
        assert (listed(library), library.index.count()) == ({}, 2)

    def test_a_file_that_is_no_longer_text_can_be_reverted(self, project, library):
        project.write("memory/walrus.md", b"\0\1\2" * 50)
        change = only_change(library)
        library.changes.revert([change])
        assert (change.change, project.files()["memory/walrus.md"]) == ("edited", WALRUS.encode())


class TestOwnOperations:
    def test_are_not_listed(self, library):
        library.saver.save("The heron stands still.")
        library.editor.set([2], tags="sea")
        library.curator.rename(2, "tusks")
        library.editor.forget([1])
        library.history.undo()
        assert listed(library) == {}

    def test_an_agents_are(self, project, library):
        before = project.files()
        agent = project.open(actor="agent")
        saved = agent.saver.save("The heron stands still.").memory
        agent.editor.set([2], tags="sea")
        agent.editor.forget([1])
        assert listed(library) == {
            saved.path: "added",
            "memory/walrus.md": "edited",
            "memory/otter.md": "removed",
        }
        assert {row.by for row in library.changes.inbox()} == {"agent"}
        library.changes.revert(library.changes.inbox())
        assert (project.files(), listed(library)) == (before, {})

    def test_undoing_an_agents_takes_it_off_the_list(self, project, library):
        project.open(actor="agent").editor.forget([1])
        library.history.undo()
        assert listed(library) == {}

    def test_an_edit_on_top_of_an_outside_one_survives_its_revert(self, project, library):
        project.write("memory/walrus.md", WALRUS.replace("clams", "mussels"))
        library.refresh()
        library.editor.set([2], tags="sea")
        library.changes.revert([only_change(library)])
        assert (list(library.get(2).tags), library.document(2).body.strip()) == (
            ["sea"],
            WALRUS.strip(),
        )

    @pytest.mark.parametrize(
        "outside", ["Rewritten.\n", WALRUS + "One more line.\n", WALRUS.replace("clams", "eels")]
    )
    def test_one_that_overwrites_an_outside_edit_settles_it(self, project, library, outside):
        library.editor.set([2], tags="sea")
        project.write("memory/walrus.md", outside)
        library.history.undo(force=True)
        assert (project.files()["memory/walrus.md"], listed(library)) == (WALRUS.encode(), {})

    def test_so_does_an_edit_of_the_very_lines(self, project, library):
        project.write("memory/walrus.md", "Rewritten.\n")
        library.refresh()
        library.editor.set([2], text="In my own words.")
        assert listed(library) == {}

    def test_a_small_edit_within_an_outside_rewrite_leaves_it_to_be_reverted(
        self, project, library
    ):
        project.write("memory/walrus.md", "---\ntitle: Seal\n---\nAll new.\n")
        library.refresh()
        library.editor.set([2], title="Sea lion")
        library.changes.revert([only_change(library)])
        assert project.files()["memory/walrus.md"] == WALRUS.encode()

    def test_plain_undo_never_picks_an_outside_change(self, project, library):
        add_edit_and_remove(project)
        library.refresh()
        with pytest.raises(NotFound, match="nothing to undo"):
            library.history.undo()


class TestAccepting:
    def test_changes_no_file_and_moves_the_baseline(self, project, library):
        add_edit_and_remove(project)
        library.refresh()
        files = project.files()
        assert len(library.changes.accept(library.changes.inbox())) == 3
        assert (project.files(), listed(library)) == (files, {})
        project.write("memory/walrus.md", "Rewritten.")
        library.changes.revert([only_change(library)])
        assert project.files() == files

    def test_not_what_has_changed_again_since_it_was_shown(self, project, library):
        project.write("memory/walrus.md", "Seen.")
        shown = only_change(library)
        project.write("memory/walrus.md", "Unseen.")
        assert library.changes.accept([shown]) == []
        assert listed(library) == {"memory/walrus.md": "edited"}


class TestReverting:
    @pytest.mark.parametrize(("field", "value"), [("sensitivity", "secret"), ("scope", "hr")])
    def test_keeps_the_access_that_the_user_set_in_anothers_frontmatter(
        self, project, library, field, value
    ):
        project.write("memory/walrus.md", "---\ntitle: Walrus\n---\nRewritten.\n")
        library.refresh()
        library.editor.set(["memory/walrus.md"], **{field: value})
        library.changes.revert(library.changes.inbox())
        assert getattr(library.get("memory/walrus.md"), field) == value
        assert library.document("memory/walrus.md").body.strip() == WALRUS.strip()

    def test_is_one_operation_that_can_be_undone(self, project, library):
        before = project.files()
        add_edit_and_remove(project)
        after = project.files()
        library.refresh()
        library.changes.revert(library.changes.inbox())
        assert (project.files(), listed(library), library.get("memory/otter.md").id) == (
            before,
            {},
            1,
        )
        library.history.undo()
        assert (project.files(), listed(library), library.verify()) == (after, ALL_THREE, [])
        library.history.undo(library.history.latest_undo().id)
        assert (project.files(), listed(library)) == (before, {})

    @pytest.mark.parametrize("path", ALL_THREE)
    def test_is_refused_whole_if_a_file_has_changed_again(self, project, library, path):
        add_edit_and_remove(project)
        library.refresh()
        shown = library.changes.inbox()
        project.write(path, "Later work.")
        files = project.files()
        with pytest.raises(Conflict, match="changed again"):
            library.changes.revert(shown)
        assert project.files() == files

    def test_brings_back_the_bytes_mode_and_time(self, project):
        file = project.write("memory/café.md", "Café\r\nau lait".encode("utf-16"))
        set_mode(file, 0o640)
        os.utime(file, (1e9, 1e9))
        library, before = project.open(), project.files()
        file.unlink()
        library.changes.revert([only_change(library)])
        assert (project.files(), mode_of(file), file.stat().st_mtime) == (
            before,
            as_kept(0o640),
            1e9,
        )

    def test_a_note_that_came_and_went_is_not_listed_but_can_come_back(self, project, library):
        file = project.write("memory/heron.md", HERON)
        library.refresh()
        file.unlink()
        assert listed(library) == {}
        library.changes.bring_back("memory/heron.md")
        assert file.read_text() == HERON


class TestAClaudeNote:
    INDEX = "- [Otter](otter.md) — sleeps\n- [Walrus](walrus.md) — hours\n"

    @pytest.fixture
    def folder(self, project, home):
        return claude_folder(home, project, MEMORY=self.INDEX, otter=OTTER, walrus=WALRUS)

    @pytest.fixture
    def library(self, project, folder):
        library = project.open()
        Sources(library).add("claude-code")
        return library

    @pytest.mark.parametrize("index_accepted", [False, True])
    def test_comes_back_with_its_index_line(self, library, folder, index_accepted):
        (folder / "otter.md").unlink()
        (folder / "MEMORY.md").write_text("- [Walrus](walrus.md) — hours\n- [New](new.md)\n")
        library.refresh()
        if index_accepted:
            library.changes.accept(library.changes.find([str(folder / "MEMORY.md")]))
        library.changes.revert(library.changes.find([str(folder / "otter.md")]))
        assert (folder / "otter.md").read_text() == OTTER
        lines = (folder / "MEMORY.md").read_text().splitlines()
        assert sorted(lines) == sorted([*self.INDEX.splitlines(), "- [New](new.md)"])

    def test_and_the_index_then_has_no_change_waiting(self, library, folder):
        (folder / "otter.md").unlink()
        (folder / "MEMORY.md").write_text("- [Walrus](walrus.md) — hours\n")
        library.refresh()
        library.changes.revert(library.changes.find([str(folder / "otter.md")]))
        assert ((folder / "MEMORY.md").read_text(), listed(library)) == (self.INDEX, {})

    def test_one_that_was_added_takes_its_line_away(self, library, folder):
        (folder / "heron.md").write_text(HERON)
        (folder / "MEMORY.md").write_text(self.INDEX + "- [Heron](heron.md)\n")
        library.refresh()
        library.changes.revert(library.changes.find([str(folder / "heron.md")]))
        assert ((folder / "MEMORY.md").read_text(), listed(library)) == (self.INDEX, {})

    def test_one_that_came_and_went_also_gets_its_line(self, library, folder):
        (folder / "heron.md").write_text(HERON)
        (folder / "MEMORY.md").write_text(with_heron := self.INDEX + "- [Heron](heron.md)\n")
        library.refresh()
        (folder / "heron.md").unlink()
        (folder / "MEMORY.md").write_text(self.INDEX)
        assert listed(library) == {}
        library.changes.bring_back(str(folder / "heron.md"))
        assert ((folder / "MEMORY.md").read_text(), listed(library)) == (with_heron, {})

    def test_the_whole_folder_comes_back(self, library, folder):
        before = {file.name: file.read_bytes() for file in folder.iterdir()}
        shutil.rmtree(folder)
        assert set(listed(library).values()) == {"removed"}
        library.changes.revert(library.changes.revertible(library.changes.inbox()))
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == before
