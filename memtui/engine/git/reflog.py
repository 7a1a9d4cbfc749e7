"""What git has lately done to the working tree, and which files each step changed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import resolve_commit, run_git, split_nul

_MOST_STEPS = 300
_MOST_STASHES = 10


class Step(NamedTuple):
    time: float
    #: As in the reflog: `checkout: moving from main to fix`.
    message: str
    #: The commits whose files the working tree had before and after. `new` is empty if they were only removed.
    old: str
    new: str
    author: str

    @property
    def is_commit(self) -> bool:
        """Whether git only recorded what someone else had written."""
        return self.message.startswith(("commit:", "commit (amend)", "commit (initial)"))

    @property
    def surely_wrote(self) -> bool:
        """Whether the files followed. A reset may have been soft, and a stash may have been applied since."""
        return not self.is_commit and not self.message.startswith(("reset:", "stash:"))


class Touch(NamedTuple):
    step: Step
    #: The file's blob before and after. Empty where there was no file.
    old: str
    new: str


class _Entry(NamedTuple):
    commit: str
    parents: list[str]
    time: float
    author: str
    message: str


def recent_touches(repository: Repository, folders: Sequence[str]) -> dict[str, list[Touch]]:
    """For each file below these paths, the steps that changed it, oldest first. Raises `GitError`."""
    moves = list(_moves_of_head(repository))
    steps = sorted([*_stashes(repository, moves), *moves], key=lambda step: step.time)
    # A line names a commit and the parent to compare it with. One without a parent is compared with nothing.
    request = "".join(f"{step.new} {step.old}\n" if step.new else f"{step.old}\n" for step in steps).encode()
    options = ("--stdin", "--always", "--root", "-r", "-z", "--raw", "--no-renames", "--no-abbrev")
    fields = iter(split_nul(run_git(repository, "diff-tree", *options, paths=folders, stdin=request)) if steps else ())
    touches: dict[str, list[Touch]] = defaultdict(list)
    position = -1
    for field in fields:
        if not field.startswith(":"):
            position += 1
            continue
        old, new = (blob if blob.strip("0") else "" for blob in field.split()[2:4])
        step = steps[position]
        touches[next(fields)].append(Touch(step, old, new) if step.new else Touch(step, new, ""))
    return touches


def _moves_of_head(repository: Repository) -> Iterator[Step]:
    entries = _entries(repository, "HEAD", _MOST_STEPS)
    for earlier, entry in pairwise(entries):
        if earlier.commit != entry.commit:
            yield Step(entry.time, entry.message, earlier.commit, entry.commit, entry.author)
    marker = repository.git_dir / "MERGE_HEAD"
    if entries and os.path.isfile(marker) and (theirs := resolve_commit(repository, "MERGE_HEAD")):
        base = run_git(repository, "merge-base", entries[-1].commit, theirs, ok=(0, 1)).decode().strip()
        yield Step(os.path.getmtime(marker), "merge: not finished", base or entries[-1].commit, theirs, "")


def _stashes(repository: Repository, moves: list[Step]) -> Iterator[Step]:
    """Git logs whole seconds. A stash follows the moves of its second if they ended at the commit it was made on."""
    head_after = {move.time: move.new for move in moves}
    for entry in _entries(repository, "refs/stash", _MOST_STASHES):
        if entry.parents:
            time = entry.time + (0.001 if head_after.get(entry.time) == entry.parents[0] else 0)
            yield Step(time, f"stash: {entry.message}", entry.commit, entry.parents[0], entry.author)
            for untracked in entry.parents[2:]:
                yield Step(time, f"stash: {entry.message}", untracked, "", entry.author)


def _entries(repository: Repository, ref: str, limit: int) -> list[_Entry]:
    """Oldest first."""
    options = ("--walk-reflogs", f"-{limit}", "--date=unix", "--format=%H%x00%P%x00%gd%x00%an%x00%gs", "-z")
    fields = split_nul(run_git(repository, "log", *options, "--ignore-missing", ref, "--"))
    entries = []
    for commit, parents, selector, author, message in zip(*[iter(fields)] * 5, strict=False):
        time = re.search(r"\{(\d+)\}$", selector)
        entries.append(_Entry(commit, parents.split(), float(time[1]) if time else 0.0, author, message))
    return entries[::-1]
