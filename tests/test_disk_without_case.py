"""A Mac's disk and Windows' take `Ops` and `ops` for one name. A clone on Linux does not."""

import os
import unicodedata

import pytest

from memtui.engine.storage.file_swap import Swap
from tests.case_blind import case_blind_folder
from tests.git import commit_all, git
from tests.support import Project


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with case_blind_folder(tmp_path_factory.mktemp("case")) as folder:
        yield folder


@pytest.fixture
def blind(disk, clock):
    project = Project(disk / os.urandom(4).hex() / "Proj", clock)
    project.write("memory/kiln.md", "# Kiln\n\nFire it slowly.\n")
    project.write("memory/Ops/glaze.md", "# Glaze\n\nSee [the kiln](../kiln.md).\n")
    project.write("memory/index.md", "# Index\n\n- [Kiln](kiln.md)\n")
    assert (project.root / "MEMORY/ops").is_dir()
    yield project
    project.close()


def paths(project):
    return sorted(memory.path for memory in project.open().catalog.memories())


def test_a_move_takes_the_case_of_the_folder_that_is_there(blind):
    assert blind.run("move", "memory/kiln.md", "--to", "ops", "--yes").code == 0
    assert b"(Ops/kiln.md)" in blind.files()["memory/index.md"]
    assert b"(kiln.md)" in blind.files()["memory/Ops/glaze.md"]
    assert paths(blind) == ["memory/Ops/glaze.md", "memory/Ops/kiln.md", "memory/index.md"]


def test_a_save_takes_the_case_of_the_folder_that_is_there(blind):
    blind.write("specs/Billing/memory/rates.md", "# Rates\n\nThey are monthly.\n")
    saved = blind.run("save", "Invoices go out on Mondays.", "--folder", "billing", "--json")
    assert saved.json["path"].startswith("specs/Billing/memory/")


def test_a_rename_can_change_only_the_case_and_be_undone(blind):
    before, kiln = blind.files(), blind.open().get("memory/kiln.md").id
    renamed = blind.run("rename", "memory/kiln.md", "Kiln", "--yes")
    assert renamed.code == 0, renamed.err
    assert sorted(blind.files()) == ["memory/Kiln.md", "memory/Ops/glaze.md", "memory/index.md"]
    assert b"(Kiln.md)" in blind.files()["memory/index.md"]
    assert blind.open().get(kiln).path == "memory/Kiln.md"
    assert blind.run("undo").code == 0
    assert blind.files() == before
    assert blind.open().get(kiln).path == "memory/kiln.md"


def fail_after(swaps_done, monkeypatch):
    perform, done = Swap.perform, []

    def fail_in_turn(swap):
        if len(done) == swaps_done:
            raise OSError(28, "No space left on device")
        done.append(perform(swap))

    monkeypatch.setattr(Swap, "perform", fail_in_turn)


@pytest.mark.parametrize("swaps_done", range(4))
def test_a_change_of_case_that_fails_midway_loses_nothing(blind, monkeypatch, swaps_done):
    before = blind.files()
    fail_after(swaps_done, monkeypatch)
    assert "No space" in blind.run("rename", "memory/kiln.md", "Kiln", "--yes").err
    assert blind.files() == before


@pytest.fixture
def nested(blind):
    blind.write("memory/Ops/Deep/clay.md", "# Clay\n\nSee [the glaze](../../Ops/glaze.md).\n")
    blind.write("memory/map.md", "# Map\n\nSee [the clay](Ops/Deep/clay.md).\n")
    blind.write(".git/HEAD", "ref: refs/heads/main\n")  # so that both paths count as tracked
    return blind


def test_a_folder_can_change_only_its_case_and_that_be_undone(nested):
    before, clay = nested.files(), nested.open().get("memory/Ops/Deep/clay.md").id
    renamed = nested.run("rename", "memory/Ops", "ops", "--yes")
    assert renamed.code == 0, renamed.err
    after = nested.files()
    assert after.keys() == {path.replace("Ops", "ops") for path in before}
    assert b"(ops/Deep/clay.md)" in after["memory/map.md"]
    assert b"Ops" not in b"".join(after.values())
    assert nested.open().get(clay).path == "memory/ops/Deep/clay.md"
    assert nested.run("undo").code == 0
    assert nested.files() == before
    assert nested.open().get(clay).path == "memory/Ops/Deep/clay.md"


@pytest.mark.parametrize("swaps_done", range(3))
def test_a_folders_change_of_case_that_fails_midway_is_taken_back(nested, monkeypatch, swaps_done):
    before = nested.files()
    fail_after(swaps_done, monkeypatch)
    assert "No space" in nested.run("rename", "memory/Ops", "ops", "--yes").err
    assert nested.files() == before


def test_a_folder_that_is_left_between_its_two_names_is_put_back(nested, monkeypatch):
    before, rename = nested.files(), os.rename

    def fail_second_step(old, new):
        if str(new).endswith("ops"):
            raise OSError(28, "No space left on device")
        rename(old, new)

    monkeypatch.setattr(os, "rename", fail_second_step)
    assert "No space" in nested.run("rename", "memory/Ops", "ops", "--yes").err
    assert nested.files() == before


def test_a_folder_with_other_files_keeps_its_case_since_their_links_would_break(blind):
    blind.write("memory/Ops/kiln.png", b"")
    before = blind.files()
    assert "Move those out first" in blind.run("rename", "memory/Ops", "ops", "--yes").err
    assert blind.files() == before


def test_a_source_whose_folder_has_another_case_can_still_be_changed(blind):
    os.rename(blind.root / "memory", blind.root / "other")
    os.rename(blind.root / "other", blind.root / "Memory")
    assert blind.run("move", "memory/kiln.md", "--to", "Ops", "--yes").code == 0
    assert "Memory/Ops/kiln.md" in blind.files()


def test_a_link_in_the_wrong_case_is_dead_as_it_is_in_a_clone(blind):
    blind.write("memory/wrong.md", "# Wrong\n\nSee [one](ops/glaze.md) and [two](Ops/glaze.md).\n")
    links = blind.open().links.of("memory/wrong.md")
    assert [link.to.state for link in links] == ["dead", "memory"]


def test_check_sees_a_rename_in_git_that_changes_only_the_case(blind):
    blind.write("src/oven.py", "def heat():\n    return 1200\n")
    blind.write("memory/code.md", "# Code\n\nThe heat is set in `src/oven.py`.\n")
    commit_all(blind)
    git(blind, "mv", "src/oven.py", "src/between.py")
    git(blind, "mv", "src/between.py", "src/Oven.py")
    commit_all(blind)
    assert "src/Oven.py" in blind.run("check").out


def test_a_project_is_listed_once_however_its_root_is_typed(blind):
    lower = Project(blind.root.with_name("proj"), blind.clock)
    for project in (blind, lower):
        assert project.run("search", "kiln", "--mode", "keyword").code == 0
    listed = lower.run("projects", "--json").json["projects"]
    assert [entry["root"] for entry in listed] == [str(blind.root)]


@pytest.mark.parametrize(("in_link", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_on_any_disk_a_link_finds_a_name_whose_accents_are_encoded_otherwise(
    project, in_link, on_disk
):
    note, picture = (unicodedata.normalize(on_disk, f"memory/café.{end}") for end in ("md", "png"))
    project.write(note, "# Coffee\n\nIt is at nine.\n")
    project.write(picture, b"")
    text = unicodedata.normalize(in_link, "# Day\n\nSee [it](café.md) and ![it](café.png).\n")
    project.write("memory/day.md", text)
    links = project.open().links.of("memory/day.md")
    assert [link.to.state for link in links] == ["memory", "file"]
    assert project.run("rename", note, "coffee", "--yes").code == 0
    assert b"(coffee.md)" in project.files()["memory/day.md"]
