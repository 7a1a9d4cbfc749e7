"""Notes that state no date, in real repositories."""

import os
import shutil
import threading
import time
from datetime import datetime

import pytest

from memtui.engine.git import runner
from memtui.engine.index import indexer, note_dates as dating
from memtui.engine.upkeep.by_day import timeline
from tests.agents.harness import hook
from tests.git import git
from tests.support import FakeEmbedder, Project

TEXT = "".join(f"Step {number} of firing the kiln takes its time.\n" for number in range(10))
KILN = "memory/kiln.md"


def commit(project, day, files=()):
    """`files` are written first; None removes one."""
    if not (project.root / ".git").exists():
        git(project, "init", "-b", "main")
    for path, text in dict(files).items():
        (project.root / path).unlink() if text is None else project.write(path, text)
    git(project, "add", "-A")
    git(project, "commit", "--allow-empty", "-m", "notes", f"--date={day}T12:00:00")


def dates(project, path=KILN):
    memory = project.open().get(path)
    return memory.date_from, f"{memory.date:%Y-%m-%d}", f"{memory.last_change:%Y-%m-%d}"


def cloned(project, *options):
    git(project, "clone", *options, project.root.as_uri(), project.root.with_name("clone"))
    return Project(project.root.with_name("clone"), project.clock)


def set_time(project, path, day):
    moment = datetime.fromisoformat(f"{day}T12:00").timestamp()
    os.utime(project.root / path, (moment, moment))


@pytest.fixture
def kiln(project):
    commit(project, "2024-01-05", {KILN: TEXT})
    commit(project, "2024-03-01", {KILN: TEXT + "Let it cool.\n"})
    return project


@pytest.fixture
def calls(monkeypatch):
    """The command and input of each call of git by memtui."""
    seen, run = [], runner._run

    def recording(line, environment, stdin, *more):
        seen.append((" ".join(line), stdin.decode()))
        return run(line, environment, stdin, *more)

    monkeypatch.setattr(runner, "_run", recording)
    return seen


def test_a_clone_has_the_dates_of_its_history_and_a_stated_date_wins(kiln):
    commit(kiln, "2024-04-01", {"memory/2020-02-02-glaze.md": "Dip once.\n"})
    clone = cloned(kiln)
    assert dates(clone) == ("git", "2024-01-05", "2024-03-01")
    assert dates(clone, "memory/2020-02-02-glaze.md") == ("name", "2020-02-02", "2020-02-02")
    assert clone.run("show", KILN, "--json").json["date_from"] == "git"
    assert [hit.memory.path for hit in clone.open().search("date:2024-01").hits] == [KILN]


@pytest.mark.parametrize("others", [0, 60])
@pytest.mark.parametrize("indexed_before", [False, True])
def test_renames_are_followed_with_edits_and_from_elsewhere(project, others, indexed_before):
    filler = {f"memory/note-{number}.md": f"Note {number}\n" for number in range(others)}
    odd = "notes/-two\nlines*.md"
    commit(project, "2024-01-05", {odd: TEXT, **filler})
    commit(project, "2024-02-01", {odd: None, "memory/oven.md": TEXT})
    if indexed_before:
        assert dates(project, "memory/oven.md") == ("git", "2024-01-05", "2024-01-05")
    commit(
        project,
        "2024-03-01",
        {"memory/oven.md": None, "memory/a/oven.md": TEXT + "More.\n", **dict.fromkeys(filler)},
    )
    commit(project, "2024-04-01", {"memory/a/oven.md": None, KILN: TEXT + "More.\n", **filler})
    assert dates(project) == ("git", "2024-01-05", "2024-03-01")


def test_scattered_notes_are_followed_through_their_moves_in_one_pass(project, calls):
    names = [f"package-{number}/AGENTS.md" for number in range(60)]
    commit(project, "2024-01-05", {"drafts/kiln.md": TEXT} | {name: name for name in names})
    commit(project, "2024-02-01", {"drafts/kiln.md": None, "old/kiln.md": TEXT})
    commit(project, "2024-03-01", {"old/kiln.md": None, KILN: TEXT})
    assert dates(project) == ("git", "2024-01-05", "2024-01-05")
    assert sum(" log " in line for line, _ in calls) == 1


def test_a_reverted_removal_keeps_the_date_and_another_note_in_its_place_does_not(kiln):
    commit(kiln, "2024-04-01", {KILN: None})
    git(kiln, "revert", "--no-edit", "HEAD")
    assert dates(kiln) == ("git", "2024-01-05", "2024-03-01")
    commit(kiln, "2024-05-01", {KILN: None})
    commit(kiln, "2024-06-01", {KILN: "Another subject.\n"})
    assert dates(kiln) == ("git", "2024-06-01", "2024-06-01")


@pytest.mark.parametrize("depth", [1, 2])
def test_a_shallow_clone_is_undated_until_it_is_deepened(kiln, depth):
    commit(kiln, "2024-04-01", {"memory/glaze.md": "Dip once.\n"})
    clone = cloned(kiln, f"--depth={depth}")
    assert dates(clone)[0] == "none"
    assert dates(clone, "memory/glaze.md")[0] == ("none" if depth == 1 else "git")
    git(clone, "fetch", "--unshallow")
    assert dates(clone) == ("git", "2024-01-05", "2024-03-01")
    assert clone.open().search("is:undated").hits == []


def test_a_clone_without_old_texts_has_dates_too(kiln):
    commit(kiln, "2024-04-01", {"memory/old.md": "Gone soon.\n"})
    commit(kiln, "2024-05-01", {"memory/old.md": None, "memory/glaze.md": "Dip once.\n"})
    git(kiln, "config", "uploadpack.allowFilter", "true")
    clone = cloned(kiln, "--filter=blob:none")
    assert (dates(clone)[1], dates(clone, "memory/glaze.md")[1]) == ("2024-01-05", "2024-05-01")


def test_a_submodule_is_dated_from_its_own_history(project, tmp_path):
    notes = Project(tmp_path / "notes", project.clock)
    commit(notes, "2023-07-07", {"kiln.md": TEXT})
    commit(project, "2024-01-01")
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", notes.root, "memory")
    commit(project, "2024-02-02")
    assert dates(project) == ("git", "2023-07-07", "2023-07-07")
    commit(
        Project(project.root / "memory", project.clock), "2024-05-05", {"kiln.md": TEXT + "More.\n"}
    )
    assert dates(project) == ("git", "2023-07-07", "2024-05-05")


def test_a_project_in_a_subfolder_is_dated_as_at_the_top(kiln):
    commit(kiln, "2024-04-01", {KILN: None, f"apps/shop/{KILN}": TEXT + "Let it cool.\n"})
    assert dates(Project(kiln.root / "apps/shop", kiln.clock)) == (
        "git",
        "2024-01-05",
        "2024-03-01",
    )


@pytest.mark.parametrize("in_another_repository", [False, True])
def test_a_note_that_is_committed_later_gets_its_date_and_keeps_its_vectors(
    project, in_another_repository
):
    if in_another_repository:
        commit(Project(project.root.parent, project.clock), "2020-01-01")
    project.write(KILN, TEXT)
    set_time(project, KILN, "2024-06-01")
    library = project.open(embedder=FakeEmbedder())
    library.embeddings.run()
    assert dates(project) == ("file", "2024-06-01", "2024-06-01")
    commit(project, "2024-01-05")
    assert not library.refresh().changed
    assert (library.get(KILN).date_from, library.embeddings.counts().success) == ("git", 1)


def test_git_runs_only_for_new_commits_and_reads_only_those(kiln, calls):
    kiln.open()
    calls.clear()
    kiln.write(KILN, TEXT + "Edited.\n")
    set_time(kiln, KILN, "2024-04-04")
    assert dates(kiln) == dates(kiln) == ("git", "2024-01-05", "2024-04-04")
    assert calls == []
    commit(kiln, "2024-05-05")
    assert dates(kiln) == ("git", "2024-01-05", "2024-05-05")
    assert ["..." in revisions for line, revisions in calls if " log " in line] == [True, True]


def test_a_commit_that_touches_no_note_has_none_looked_up(kiln, calls):
    kiln.open()
    commit(kiln, "2024-05-05", {"src/kiln.py": "heat = 1"})
    calls.clear()
    assert dates(kiln) == dates(kiln) == ("git", "2024-01-05", "2024-03-01")
    assert sum(" log " in line for line, _ in calls) == 1
    assert not any(KILN in line for line, _ in calls)


def test_a_change_that_was_taken_back_between_two_looks_counts(kiln):
    kiln.open()
    commit(kiln, "2024-04-04", {KILN: TEXT})
    commit(kiln, "2024-05-05", {KILN: TEXT + "Let it cool.\n"})
    assert dates(kiln) == ("git", "2024-01-05", "2024-05-05")


def test_a_note_that_only_a_merge_has_changed_is_not_taken_for_edited(kiln):
    git(kiln, "switch", "-c", "side")
    commit(kiln, "2024-04-04", {"side.py": ""})
    git(kiln, "switch", "main")
    kiln.write(KILN, TEXT + "Edited.\n")
    set_time(kiln, KILN, "2024-06-06")
    assert dates(kiln)[2] == "2024-06-06"
    git(kiln, "merge", "--no-ff", "--no-commit", "side")
    commit(kiln, "2024-05-05")
    assert dates(kiln)[2] == "2024-03-01"


def test_dates_follow_a_checkout_and_an_amended_commit(kiln):
    assert dates(kiln)[2] == "2024-03-01"
    git(kiln, "commit", "--amend", "--no-edit", "--date=2024-02-02T12:00:00")
    assert dates(kiln)[2] == "2024-02-02"
    git(kiln, "checkout", "HEAD~1")
    assert dates(kiln) == ("git", "2024-01-05", "2024-01-05")


def test_an_uncommitted_move_keeps_the_dates(kiln):
    kiln.open()
    (kiln.root / KILN).rename(kiln.root / "memory/oven.md")
    assert dates(kiln, "memory/oven.md") == ("git", "2024-01-05", "2024-03-01")
    kiln.open().index.rebuild()
    git(kiln, "commit", "--allow-empty", "-m", "something else")
    assert dates(kiln, "memory/oven.md") == ("git", "2024-01-05", "2024-03-01")


def test_other_line_endings_in_a_checkout_are_no_edit(kiln):
    clone = cloned(kiln, "--config=core.autocrlf=true")
    assert b"\r\n" in clone.files()[KILN]
    assert dates(clone)[2] == "2024-03-01"


def test_recency_and_stale_go_by_the_last_change(project):
    commit(project, "2020-01-05", {KILN: "Fire the kiln slowly.\n"})
    commit(project, "2021-01-05", {"memory/oven.md": "Fire the kiln gently.\n"})
    commit(project, project.clock.today, {KILN: "Fire the kiln softly.\n"})
    library = project.open()
    stale = [c.memory.path for c in library.cleanup.propose().select(["stale"])]
    assert stale == ["memory/oven.md"]
    assert [hit.memory.path for hit in library.search("fire", mode="keyword").hits] == [
        KILN,
        "memory/oven.md",
    ]


@pytest.mark.parametrize("indexed_before", [False, True])
def test_a_note_that_states_its_date_is_stale_by_its_last_commit_and_not_by_its_file_time(
    project, indexed_before
):
    rewritten, touched = "memory/2020-01-05-deploy.md", "memory/2020-01-05-glaze.md"
    commit(project, "2020-01-05", {rewritten: "Deploy by hand.\n", touched: "Dip once.\n"})
    if indexed_before:
        project.open()
    commit(project, project.clock.today, {rewritten: "Deploy from the pipeline.\n"})
    set_time(project, touched, project.clock.today)
    assert project.run("cleanup", "--reason", "stale", "--yes").code == 0
    assert list(project.files()) == [rewritten]


def test_files_that_share_a_time_are_undated_sort_last_and_are_never_new_or_stale(project):
    copies = [
        project.write(f"memory/copy-{number}.md", f"Copied note {number}.\n") for number in range(6)
    ]
    project.write(KILN, TEXT)
    set_time(project, KILN, "2020-06-01")
    library = project.open()
    assert dates(project)[0] == "file"
    assert dates(project, copies[0]) == ("none", *[project.clock.today.isoformat()] * 2)
    assert [library.search(query).total for query in ("is:undated", "-is:undated", "date:7d")] == [
        6,
        1,
        0,
    ]
    assert library.search("sort:date").hits[0].memory.path == KILN
    assert [(day.undated, len(day.entries)) for day in timeline(library)] == [(False, 1), (True, 6)]
    assert (library.status().by_month, library.status().undated) == ({"2020-06": 1}, 6)
    project.clock.advance(days=900)
    assert [c.memory.path for c in library.cleanup.propose().select(["stale"])] == [KILN]


def test_without_git_all_else_works_and_dates_come_with_it(kiln, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert dates(kiln)[0] == "file"
    assert dates(kiln)[0] == "git"


def test_a_command_has_git_read_the_dates_once_and_while_it_indexes(kiln, calls, monkeypatch):
    asked = threading.Event()
    read, parse = dating.DateReader.read, indexer.parse_memory

    def reading(*arguments):
        asked.set()
        return read(*arguments)

    def parsing(*arguments):
        assert asked.wait(30)
        return parse(*arguments)

    monkeypatch.setattr(dating.DateReader, "read", reading)
    monkeypatch.setattr(indexer, "parse_memory", parsing)
    assert kiln.run("show", KILN, "--json").json["date_from"] == "git"
    assert dates(kiln) == ("git", "2024-01-05", "2024-03-01")
    assert sum(" log " in line for line, _ in calls) == 1


def test_a_commit_during_a_first_index_counts(kiln, monkeypatch):
    def committing(*arguments):
        commit(kiln, "2024-06-01", {KILN: TEXT + "Open it slowly.\n"})
        return parse(*arguments)

    parse = indexer.parse_memory
    with monkeypatch.context() as patch:
        patch.setattr(indexer, "parse_memory", committing)
        assert kiln.run("index", "--no-embed").code == 0
    assert dates(kiln) == ("git", "2024-01-05", "2024-06-01")


def test_git_is_asked_again_if_indexing_took_its_time(kiln, monkeypatch):
    ask_early = dating.ask_early

    def out_of_time(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(dating, "GIT_SECONDS", 0)
            return ask_early(*arguments)

    monkeypatch.setattr(dating, "ask_early", out_of_time)
    assert kiln.run("show", KILN, "--json").json["date_from"] == "git"


def test_ctrl_c_while_git_reads_the_dates_loses_no_warning_and_no_date(kiln, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    kiln.write("memory/glaze.md", "---\nexpires: soon\n---\nDip once.\n")
    with monkeypatch.context() as patch:
        patch.setattr(dating, "update_dates", interrupted)
        result = kiln.run("show", KILN)
    assert (result.code, "memory/glaze.md: expires" in result.err) == (130, True)
    assert dates(kiln) == ("git", "2024-01-05", "2024-03-01")


def test_a_damaged_repository_is_asked_once(kiln, calls):
    shutil.rmtree(kiln.root / ".git/objects")
    (kiln.root / ".git/objects").mkdir()
    assert dates(kiln)[0] == "file"
    assert calls
    calls.clear()
    assert dates(kiln)[0] == "file"
    assert calls == []


def test_a_hook_leaves_what_git_has_no_time_for_to_the_next_refresh(kiln):
    library = kiln.open(refresh=False)
    library.index.refresh_until(time.monotonic())
    assert library.get(KILN).date_from == "file"
    assert dates(kiln)[0] == "git"


def test_a_hook_follows_a_commit_that_changes_only_a_date(kiln):
    assert dates(kiln)[2] == "2024-03-01"
    git(kiln, "commit", "--amend", "--no-edit", "--date=2024-04-02T12:00:00")
    hook(kiln, "UserPromptSubmit", prompt="go on")
    assert f"{kiln.open(refresh=False).get(KILN).last_change:%Y-%m-%d}" == "2024-04-02"


def test_a_history_that_takes_too_long_is_not_tried_at_every_search(kiln, calls, monkeypatch):
    monkeypatch.setattr(dating, "GIT_SECONDS", 0)
    assert dates(kiln)[0] == "file"
    assert calls
    calls.clear()
    assert dates(kiln)[0] == "file"
    assert calls == []
    monkeypatch.setattr(dating, "GIT_SECONDS", 20)
    commit(kiln, "2024-04-01", {"memory/glaze.md": "Dip once.\n"})
    assert dates(kiln, "memory/glaze.md")[0] == "git"
    head = git(kiln, "rev-parse", "HEAD")
    assert head not in [stdin for line, stdin in calls if " log " in line]  # the whole history


def test_renames_within_a_folder_of_notes_are_followed_in_one_pass(kiln, calls):
    commit(kiln, "2024-03-02", {f"memory/{number}.md": f"Note {number}.\n" for number in range(30)})
    path = KILN
    for day, name in enumerate(["oven", "furnace", "stove"], 3):
        git(kiln, "mv", path, path := f"memory/{name}.md")
        commit(kiln, f"2024-03-0{day}")
    assert dates(kiln, path) == ("git", "2024-01-05", "2024-03-01")
    assert sum(" log " in line for line, _ in calls) == 1


def test_a_purge_leaves_no_name_among_the_dates(kiln):
    library = kiln.open()
    library.purge(KILN)
    assert b"kiln" not in b"".join(
        file.read_bytes() for file in library.store.folder.glob("index.sqlite*")
    )


@pytest.mark.parametrize(
    "top", ["---\ndate: 2020-02-02\nupdated: {}\n---\n", "**Date**: 2020-02-02\nLast updated: {}\n"]
)
def test_a_note_that_states_its_last_change_is_aged_by_that(project, top):
    today = str(project.clock.today)
    project.write("memory/glaze.md", top.format("2019-01-01") + TEXT.replace("Step", "Part"))
    project.write(KILN, top.format(today) + TEXT)
    assert dates(project) == ("text", "2020-02-02", today)
    assert dates(project, "memory/glaze.md") == ("text", "2020-02-02", "2020-02-02")
    assert [hit.memory.path for hit in project.open().search("firing takes time").hits] == [
        KILN,
        "memory/glaze.md",
    ]
