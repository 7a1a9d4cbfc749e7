"""Git's output is read right whatever the files are called or hold, and only up to a limit."""

import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from memtui.engine.git import runner
from memtui.engine.git.contents import blob_id, blob_sizes, ignored, read_blobs, read_contents
from memtui.engine.git.file_dates import DateReader
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import read_staged
from memtui.engine.git.repository import find_repository
from memtui.engine.git.runner import GitError, head_commit, run_git
from tests.git import commit_all, git
from tests.support import Project
from tests.system import require_git

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

ODD = [
    "--output=x",
    "-n",
    "two\nlines",
    "*",
    "[ab]",
    ":(top)x",
    ":!x",
    "a\\b",
    '"q"',
    "\x01tab\t",
    " lead",
    "窯",
    "ŁódŹ",
]
names = st.lists(st.sampled_from(ODD), min_size=1, max_size=2).map("".join)
paths = st.lists(names, min_size=1, max_size=2).map(lambda parts: "/".join(parts) + ".md")
DAY, START = 86_400, 1_700_000_000


def commit(project, day, subject="notes"):
    git(project, "add", "-A")
    git(project, "commit", "--allow-empty", "-m", subject, time=START + day * DAY)


@settings(seeded, max_examples=10)
@given(st.lists(paths, min_size=2, max_size=8, unique=True), names, st.sampled_from([25, 0]))
def test_any_names_are_followed_through_a_history(project, files, subject, neighbours):
    # So many are found by a glob.
    files = [*files, *(f"{subject}/{number}.md" for number in range(neighbours))]
    project = Project(Path(tempfile.mkdtemp(dir=project.root)), project.clock)
    moved, old, *others = files
    texts = {
        path: "".join(f"Line {n} of note {k}.\n" for n in range(9))
        for k, path in enumerate([old, *others])
    }
    git(project, "init", "-b", "main")
    for path, text in texts.items():
        project.write(path, text)
    commit(project, 0)
    (project.root / old).unlink()
    texts[moved] = texts.pop(old) + "Moved.\n"
    project.write(moved, texts[moved])
    commit(project, 1, f"Move {subject}")

    repository = find_repository(project.root)
    head = head_commit(repository)
    blobs = {path: blob_id(text.encode(), like=head) for path, text in texts.items()}
    reader = DateReader(repository, head, time.monotonic() + 300)
    assert reader.blobs(set(files)) == blobs
    assert reader.read(blobs) == {
        path: (blobs[path], START, START + DAY * (path == moved)) for path in texts
    }
    history = GitHistory(repository, head, read_staged(repository, head))
    assert (history.files, history.removal(old).moved_to) == (blobs, moved)
    reopened = GitHistory(repository, head, packed=history.packed())
    assert (reopened.files, reopened.removal(old).moved_to) == (blobs, moved)
    assert reopened.head.subject == history.head.subject
    assert [change[1:] for change in reopened.changes_by(reopened.head)] == [
        change[1:] for change in history.head.changes
    ]
    read = dict(read_blobs(repository, blob_sizes(repository, blobs.values())))
    assert read == {blobs[path]: text.encode() for path, text in texts.items()}
    project.write(".gitignore", "*.md\n")
    assert ignored(repository, [*files, f"{subject}.txt"]) == set(files)


def test_contents_that_look_like_gits_own_output_are_read_whole(project):
    contents = [b"", b"\n", b"abc blob 3\n", b"abc missing\n", b"\0\xff"]
    for number, content in enumerate(contents):
        project.write(f"{number}.bin", content)
    commit_all(project)
    blobs = {blob_id(content, like="0" * 40): content for content in contents}
    assert read_contents(find_repository(project.root), [*blobs, "f" * 40]) == blobs


@pytest.mark.parametrize(
    "moment", ["", "-5 +0000", "9" * 19 + " +0000", "9" * 5000 + " +0000"], ids=len
)
def test_a_commit_with_an_impossible_time_stops_nothing(project, moment):
    project.write("memory/kiln.md", "See `kiln.py`.\n")
    commit_all(project)
    person = f"test <test@example.com> {moment}"
    text = (
        f"tree {git(project, 'write-tree').strip()}\nauthor {person}\ncommitter {person}\n\nnotes\n"
    )
    written = project.write("../commit", text)
    head = git(project, "hash-object", "-t", "commit", "-w", "--literally", written).strip()
    (project.root / ".git/refs/heads/main").write_text(head)
    assert project.open().index.count() == 1
    assert list(GitHistory(find_repository(project.root), head).files) == ["memory/kiln.md"]


def test_past_the_limit_git_is_stopped_and_the_notes_are_still_read(project, monkeypatch):
    project.write("memory/kiln.md", "Fire slowly.\n" * 100_000)
    commit_all(project)
    monkeypatch.setattr(runner, "MAX_OUTPUT_BYTES", 50)
    with pytest.raises(GitError, match="git cat-file gave more than 50") as failure:
        run_git(find_repository(project.root), "cat-file", "blob", "HEAD:memory/kiln.md")
    assert failure.value.reason == "too-large"
    assert project.open().get("memory/kiln.md").date_from == "file"


@pytest.mark.parametrize("name", ["--output=x", "two\nlines", ":(exclude)窯 *"])
def test_the_commands_that_call_git_take_any_name(project, name):
    require_git()
    note = f"{name}/{name}.md"
    project.write("memtui.yaml", "sources: ['*/*.md']\n")
    project.write(note, "# Kiln\n\nSee `src/kiln.py`.\n")
    project.write("src/kiln.py", "print('Fire slowly.')\n")
    git(project, "init", "-b", "main")
    commit(project, 0)
    git(project, "mv", "src/kiln.py", "src/oven.py")
    commit(project, 1)
    before = project.files()
    assert project.run("show", 1, "--json").json["date_from"] == "git"
    [finding] = project.run("check", "--json").json["findings"]
    assert (finding["path"], finding["fix"]) == (note, "src/oven.py")
    assert project.run("rename", 1, "oven", "--yes").code == 0
    assert project.run("undo", "--yes").code == 0
    assert project.files() == before
