"""What git does not carry is kept with the main checkout, since a worktree is soon removed."""

import shutil

import pytest

from tests.engine.storage.places import beside, found
from tests.git import commit_all, git
from tests.support import Project
from tests.system import mode_of

NOTE = "The staging door code is quokka."


@pytest.fixture(params=["../work", ".claude/worktrees/work"])
def worktree(request, project):
    project.write("README.md", "# Shop\n")
    project.write(".gitignore", ".claude/worktrees/\n")
    commit_all(project)
    git(project, "worktree", "add", request.param)
    made = Project((project.root / request.param).resolve(), project.clock)
    yield made
    made.close()


@pytest.mark.parametrize(
    "flags", [["--sensitivity", "private"], ["--sensitivity", "secret"], ["--local"]]
)
def test_a_note_that_stays_out_of_git_outlives_its_worktree(project, worktree, flags):
    assert worktree.run("save", NOTE, *flags).code == 0
    assert found(worktree, "quokka") == 1
    assert not git(project, "status", "--porcelain")
    git(project, "worktree", "remove", str(worktree.root))
    (memory,) = project.open().memories()
    assert memory.path.startswith(".memtui/memory/general/")
    assert mode_of(project.root / memory.path) == 0o600


def test_it_is_deduplicated_and_undone_from_the_worktree(project, worktree):
    statuses = [
        worktree.run("save", NOTE, "--sensitivity", "private", "--json").json["status"]
        for _ in range(2)
    ]
    assert statuses == ["saved", "exists"]
    assert "quokka" not in worktree.run("recall", "staging door code").out
    assert [worktree.run("undo", "--yes").code for _ in range(2)] == [0, 0]
    assert (found(worktree, "quokka"), found(project, "quokka")) == (0, 0)


def test_a_public_note_stays_on_its_branch(project, worktree):
    worktree.run("save", NOTE)
    assert (found(worktree, "quokka"), found(project, "quokka")) == (1, 0)


def test_a_folder_that_only_claims_to_be_a_worktree_gets_nothing(project, worktree):
    project.run("save", NOTE, "--local")
    impostor = beside(project, "impostor")
    shutil.copy(worktree.root / ".git", impostor.root / ".git")
    assert (found(worktree, "quokka"), found(impostor, "quokka")) == (1, 0)


def test_a_link_in_the_main_checkouts_store_is_not_followed(project, worktree, home):
    (home / "diary").mkdir()
    (home / "diary/note.md").write_text(NOTE)
    (project.root / ".memtui").mkdir()
    (project.root / ".memtui/memory").symlink_to(home / "diary")
    assert found(worktree, "quokka") == 0


def test_nothing_private_is_written_into_a_store_that_git_tracks(project, worktree):
    project.write(".memtui/memory/shared.md", "# Shared\n\nEveryone has this.\n")
    commit_all(project)
    refused = worktree.run("save", NOTE, "--sensitivity", "private")
    assert refused.code != 0 and "is in git" in refused.err
    assert not git(project, "status", "--porcelain")
