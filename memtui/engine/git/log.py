"""Read commits and what each did to each file. This is the one parser of git's `--raw` output."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import GitError, run_git, split_nul

_RAW = ("--raw", "-z", "--no-abbrev", "-l2000")
_FORMAT = "--format=\x01%H %m %ct %at %P%n%s"
_HEADER = re.compile(rb"(?:^|\0)\x01[0-9a-f]{40,64} [<>-] ")
# These show in the ids of the contents alone, so git need not read any.
_UNCHANGED_RENAMES = "-M100%"
_SUBMODULE_MODE = "160000"
_MAX_GAPS = 20
_TIME_LIMIT = 300.0
_LAST_SECOND = 2**35


@dataclass(eq=False)
class Commit:
    #: Empty for the staged changes.
    id: str
    #: When it was committed, and when its author wrote it.
    time: float
    authored: float = 0
    subject: str = ""
    parent_ids: list[str] = field(default_factory=list)
    #: Of the two sides of `a...b`, only `a` leads to it.
    is_left: bool = False
    #: Against its first parent.
    changes: list["PathChange"] = field(default_factory=list, repr=False)

    # `GitHistory` sets the rest.
    parents: list["Commit"] = field(default_factory=list, repr=False)
    #: Higher than that of every ancestor.
    order: int = 0
    #: The numbers of this commit and of those that descend from it by first parents.
    span: range = range(0)

    def leads_to(self, other: "Commit") -> bool:
        """Whether `other` is this commit, or comes to it by first parents."""
        return other.span.start in self.span


class PathChange(NamedTuple):
    """What one commit did to one path.

    A rename is two of these: a removal with `moved_to`, and an addition with `moved_from`.
    """

    commit: Commit
    path: str
    #: The ids of the content before and after. Empty where there was no file.
    old: str
    new: str
    moved_from: str = ""
    moved_to: str = ""
    is_submodule: bool = False


def read_log(
    repository: Repository,
    revisions: Collection[str],
    *options: str,
    paths: Sequence[str] = (),
    globs: Sequence[str] = (),
    timeout: float = _TIME_LIMIT,
) -> list[Commit]:
    """The commits that lead to these revisions, children first, with the renames that git sees.

    Git stops at a commit whose files it cannot compare, because the clone lacks one. Of such a
    commit only the unchanged renames are seen.
    """
    deadline = monotonic() + timeout
    stdin = "".join(f"{revision}\n" for revision in revisions).encode()

    def read(*more: str) -> bytes:
        arguments = ("--topo-order", _FORMAT, *_RAW, *more, *options, "--stdin")
        left = max(0.0, deadline - monotonic())
        return run_git(
            repository, "log", *arguments, paths=paths, globs=globs, stdin=stdin, timeout=left
        )

    output, done = b"", 0
    for _ in range(_MAX_GAPS):
        try:
            return _parse(output + read("-M", f"--skip={done}"))
        except GitError as error:
            if error.reason != "failed":
                raise
            done += len(_HEADER.findall(error.output))
            output += error.output + read(_UNCHANGED_RENAMES, f"--skip={done}", "--max-count=1")
            done += 1
    return _parse(output + read(_UNCHANGED_RENAMES, f"--skip={done}"))


def read_staged(repository: Repository, head: str) -> Commit:
    """The staged changes, as the commit that would follow `head`."""
    # No commit has a file that `git add -N` has only announced.
    options = (*_RAW, "--cached", "--ita-invisible-in-index")
    try:
        output = run_git(repository, "diff-index", *options, "-M", head, "--")
    except GitError:
        output = run_git(repository, "diff-index", *options, _UNCHANGED_RENAMES, head, "--")
    staged = Commit("", float("inf"), parent_ids=[head])
    _parse(output, staged)
    return staged


def read_unstaged(repository: Repository) -> list[PathChange]:
    """How the files on disk may differ from git's index, going by their sizes and times."""
    unstaged = Commit("", float("inf"))
    _parse(run_git(repository, "diff-files", *_RAW, "--no-renames"), unstaged)
    return unstaged.changes


def read_differences(
    repository: Repository, pairs: Sequence[tuple[str, str]], paths: Sequence[str]
) -> list[list[PathChange]]:
    """For each old and new commit, how the files below these paths differ.

    Renames are not sought.
    """
    stdin = "".join(f"{new} {old}\n" for old, new in pairs).encode()
    options = ("--stdin", "--always", "-r", "--no-renames", _FORMAT, *_RAW)
    output = run_git(repository, "diff-tree", *options, paths=paths, stdin=stdin)
    return [commit.changes for commit in _parse(output)]


def _parse(output: bytes, commit: Commit | None = None) -> list[Commit]:
    """Read git's raw output. `commit` takes the changes that come before any header."""
    commits = []
    fields = iter(split_nul(output))
    for entry in fields:
        if entry.startswith("\x01"):
            facts, _, subject = entry[1:].partition("\n")
            commit_id, side, time, authored, *parents = facts.split(" ")
            commit = Commit(commit_id, _seconds(time), _seconds(authored), subject)
            commit.parent_ids = list(filter(None, parents))
            commit.is_left = side == "<"
            commits.append(commit)
        elif commit and entry.strip():
            *modes, old, new, status = entry.strip().removeprefix(":").split()
            path = next(fields)
            if status.startswith("R"):
                target = next(fields)
                commit.changes.append(PathChange(commit, path, old, "", moved_to=target))
                commit.changes.append(PathChange(commit, target, "", new, moved_from=path))
            elif status != "U":  # a file in conflict stays as HEAD has it
                old = "" if status == "A" else old
                new = "" if status == "D" else new
                commit.changes.append(
                    PathChange(commit, path, old, new, is_submodule=_SUBMODULE_MODE in modes)
                )
    return commits


def _seconds(text: str) -> int:
    """Git prints whatever a commit holds, which may be nothing, or beyond any calendar."""
    return min(int(text[:20]), _LAST_SECOND) if text.isdecimal() else 0
