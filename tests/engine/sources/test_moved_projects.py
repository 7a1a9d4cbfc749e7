"""What the user has added to a project goes with its store, and not with its path."""

import os
import shutil
import time
from pathlib import Path

import pytest

from memtui.engine.config.loading import user_config_file
from memtui.engine.storage.database import STATE_FILE
from tests.engine.sources.test_sources import claude_store, statuses, write
from tests.engine.storage.places import beside, cloned, found, prompt_hook, renamed, sql, unzipped
from tests.git import commit_all, git
from tests.support import write_user_config

FORMAT_1 = Path(__file__).parents[2] / "compatibility/store-1.zip"
TOPICS = {
    "kiln.md": "# Kiln\n\nFire the kiln slowly.\n",
    "vault.md": "# Vault\n\nThe vault opens with quokka.\n",
}


@pytest.fixture
def store(project, home):
    """Claude Code's, added to the project, with one note marked secret."""
    commit_all(project)
    folder = claude_store(home, project.root, TOPICS)
    assert project.run("sources", "add", "claude-code").code == 0
    assert project.run("set", folder / "vault.md", "--sensitivity", "secret").code == 0
    return folder


def new_repository(project):
    successor = beside(project, project.root.name)
    git(successor, "init")
    return successor


def copied(project):
    shutil.copytree(project.root, project.root.with_name("copy"))
    return beside(project, "copy")


@pytest.mark.parametrize("moved_first", [True, False])
def test_they_follow_a_move_and_a_new_repository_gets_none(project, store, moved_first):
    config, moved = user_config_file().read_bytes(), renamed(project, "moved")
    assert not moved_first or found(moved, "kiln") == 1
    successor = new_repository(project)
    first = successor.run("recall", "vault quokka")
    assert "quokka" not in first.out and f"memtui sources add {store.as_posix()}" in first.err
    assert "Fire" not in prompt_hook(successor, "fire the kiln slowly").out
    assert statuses(successor) == {store.as_posix(): "available"}
    assert not (successor.root / ".memtui").exists()
    assert (found(moved, "kiln"), found(moved, "sensitivity:secret")) == (1, 1)
    assert user_config_file().read_bytes() == config


@pytest.mark.parametrize("elsewhere", [copied, unzipped, lambda project: renamed(project, "moved")])
@pytest.mark.parametrize("cleaned", [False, True])
def test_they_come_with_the_users_own_store(project, store, elsewhere, cleaned):
    other = elsewhere(project)
    if cleaned:
        git(other, "clean", "-xfd")
    assert "Fire" in prompt_hook(other, "fire the kiln slowly").out
    assert found(other, "sensitivity:secret") == 1


def test_a_copy_can_remove_one_for_itself(project, store):
    copy = copied(project)
    assert copy.run("sources", "remove", "claude-code").code == 0
    assert (found(copy, "kiln"), found(project, "kiln")) == (0, 1)
    assert copy.run("sources", "add", store).code == 0
    assert found(copy, "kiln") == 1


@pytest.mark.parametrize("opened_first", [False, True])
def test_removing_one_in_the_original_leaves_it_in_the_copy(project, store, opened_first):
    copy = copied(project)
    assert not opened_first or found(copy, "kiln") == 1
    assert project.run("sources", "remove", "claude-code").code == 0
    assert (found(project, "kiln"), found(copy, "kiln")) == (0, 1)
    assert store.as_posix() not in user_config_file().read_text()
    assert copy.run("sources", "remove", "claude-code").code == 0
    assert found(copy, "kiln") == 0


def test_one_that_is_added_again_can_be_taken_out_by_hand(project, store):
    project.run("sources", "remove", "claude-code")
    project.run("sources", "add", "claude-code")
    assert found(project, "kiln") == 1
    write_user_config("theme: light\n")
    assert found(project, "kiln") == 0


def moved_in_format_1(project, home, *, is_own=True):
    """The first release wrote only the config's entry and the ids of the files."""
    write(home / "notes", TOPICS)
    shutil.unpack_archive(FORMAT_1, project.root)
    state = project.root / ".memtui" / STATE_FILE
    sql(
        state,
        "INSERT INTO identities VALUES (90, ?, '', '', 'present', 0)",
        (home / "notes/kiln.md").as_posix(),
    )
    if is_own:
        made = (project.root / ".memtui/.gitignore").stat().st_ctime + 0.5
        sql(state, "REPLACE INTO meta VALUES ('counting_since', ?)", str(made))
    write_user_config(f"projects:\n  {project.root}:\n    sources:\n    - {home / 'notes'}\n")
    os.utime(user_config_file(), (time.time() - 60,) * 2)
    return renamed(project, "moved")


@pytest.mark.parametrize("moved_first", [True, False])
def test_they_follow_a_move_that_came_before_the_upgrade(project, home, moved_first):
    moved = moved_in_format_1(project, home)
    assert not moved_first or found(moved, "kiln") == 1
    successor = new_repository(project)
    first = successor.run("recall", "vault quokka")
    assert "quokka" not in first.out and f"memtui sources add {home / 'notes'}" in first.err
    write_user_config(f"theme: light\n{user_config_file().read_text()}")
    assert (found(successor, "kiln"), found(moved, "kiln")) == (0, 1)
    assert moved.open().get(90).title == "Kiln"


def test_a_store_of_format_1_that_may_be_a_strangers_is_only_offered_them(project, home):
    search = moved_in_format_1(project, home, is_own=False).run("search", "kiln", "--json")
    assert search.json["total"] == 0
    assert f"memtui sources add {home / 'notes'}" in search.err


def test_a_new_repository_can_add_and_remove_the_same_one(project, store):
    moved, successor = renamed(project, "moved"), new_repository(project)
    running = successor.open()
    assert successor.run("sources", "add", "claude-code").code == 0
    running.refresh()
    assert (running.index.count(), found(successor, "kiln")) == (2, 1)
    assert successor.run("sources", "remove", "claude-code").code == 0
    assert (found(successor, "kiln"), found(moved, "kiln")) == (0, 1)


def test_a_source_that_was_turned_off_stays_off_after_a_move(project):
    project.write("docs/solutions/kiln.md", TOPICS["kiln.md"])
    project.run("sources", "remove", "solutions")
    moved = renamed(project, "moved")
    assert found(moved, "kiln") == 0
    assert moved.run("sources", "add", "docs/solutions").code == 0
    assert found(moved, "kiln") == 1


def test_an_entry_written_by_hand_works_until_it_is_taken_out(project, home):
    write(home / "notes", TOPICS)
    commit_all(project)
    write_user_config(f"projects:\n  {project.root}/:\n    sources: ~/notes\n")
    assert found(project, "kiln") == 1
    moved = renamed(project, "moved")
    assert (found(moved, "kiln"), found(new_repository(project), "kiln")) == (1, 0)
    write_user_config("theme: light\n")
    assert found(moved, "kiln") == 0


def test_one_that_is_set_for_every_project_reaches_a_new_repository(project, store):
    renamed(project, "moved")
    write_user_config(f"sources: [{store}]\n{user_config_file().read_text()}")
    assert found(new_repository(project), "kiln") == 1


def test_a_strangers_state_cannot_name_one(project, store):
    clone = cloned(project)
    clone.run("save", "The otter sleeps late.")
    ((names,),) = sql(
        project.root / ".memtui" / STATE_FILE, "SELECT value FROM meta WHERE key = 'added_sources'"
    )
    sql(clone.root / ".memtui" / STATE_FILE, "REPLACE INTO meta VALUES ('added_sources', ?)", names)
    assert (found(clone, "otter"), found(clone, "kiln")) == (1, 0)
