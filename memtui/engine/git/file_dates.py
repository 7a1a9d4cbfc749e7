"""When files were written and last changed, by their authors' clocks, across renames."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from posixpath import splitext
from typing import NamedTuple

from memtui.engine.git.contents import committed_blobs
from memtui.engine.git.log import PathChange, read_differences, read_log
from memtui.engine.git.repository import Repository

# Git compares each entry of each tree with every pathspec, so there must be few of them.
_FEW_PATHS = 20
_MOST_PATHSPECS = 50
_MOST_ROUNDS = 20
_MOST_COMMITS = 200


class FileDates(NamedTuple):
    #: The id of its content in the commit that was asked about.
    blob: str
    #: Seconds since the epoch. None where the history does not reach back that far.
    written: int | None
    changed: int | None


@dataclass
class _Trail:
    """A file on its way back through history."""

    #: Its path before `commit`, which is the oldest commit that is known to have touched it.
    path: str
    commit: str = ""
    written: int | None = None
    changed: int | None = None
    #: The commit that made it has been found.
    is_complete: bool = False


class DateReader:
    """Reads the dates at one commit. Past `deadline`, by `time.monotonic`, it raises `GitError`."""

    def __init__(self, repository: Repository, head: str, deadline: float) -> None:
        self.repository = repository
        self.head = head
        self.deadline = deadline
        self.edge = repository.shallow_commits()
        #: The paths that were changed by commits which the head has left behind, as after an amend.
        self._abandoned: set[str] = set()

    def blobs(self, paths: Collection[str]) -> dict[str, str]:
        """The content id of each of these files that is committed."""
        places = (
            paths if len(paths) <= _FEW_PATHS else {_top_folders(path) or path for path in paths}
        )
        if len(places) > _MOST_PATHSPECS:
            places = ()
        blobs = committed_blobs(self.repository, self.head, sorted(places), self._time_left())
        return {path: blob for path, blob in blobs.items() if path in paths}

    def read(self, blobs: Mapping[str, str]) -> dict[str, FileDates]:
        """The dates of these committed files, from their whole history."""
        trails = self._follow(blobs, "")
        return {path: _dates(blobs[path], trail) for path, trail in trails.items()}

    def update(
        self, blobs: Mapping[str, str], since: str, known: Mapping[str, FileDates]
    ) -> dict[str, FileDates]:
        """Like `read`, given the dates at another commit.

        Only the commits between them are read.
        """
        trails = (
            {path: _Trail(path) for path in blobs}
            if since == self.head
            else self._follow(blobs, since)
        )
        dates = {}
        for path, trail in trails.items():
            before = known.get(trail.path)
            if trail.is_complete:
                dates[path] = _dates(blobs[path], trail)
            elif before and trail.path not in self._abandoned:
                dates[path] = FileDates(
                    blobs[path], before.written, trail.changed or before.changed
                )
        return dates | self.read({path: blob for path, blob in blobs.items() if path not in dates})

    def touched_since(self, since: str) -> set[str] | None:
        """Every path whose dates may differ from those at another commit.

        None if so many commits lie between that it is quicker to ask about each file.
        """
        commits = read_log(
            self.repository,
            [f"{since}...{self.head}"],
            "--no-renames",
            f"--max-count={_MOST_COMMITS}",
            timeout=self._time_left(),
        )
        if len(commits) == _MOST_COMMITS:
            return None
        changes = [change for commit in commits for change in commit.changes]
        # The log does not show what a merge itself has changed.
        if any(len(commit.parent_ids) > 1 for commit in commits):
            changes += read_differences(self.repository, [(since, self.head)], ())[0]
        return {change.path for change in changes}

    def _follow(self, paths: Collection[str], since: str) -> dict[str, _Trail]:
        """Take each file back to its start, or to `since`.

        One from elsewhere needs another round.
        """
        trails = {path: _Trail(path) for path in paths}
        waiting = list(trails.values())
        revisions = {f"{since}...{self.head}" if since else self.head}
        for _ in range(_MOST_ROUNDS):
            if not waiting:
                break
            asked = {trail.path for trail in waiting}
            literal, suffixes = _pathspecs(asked)
            changes = self._changes(revisions, literal, suffixes)
            folders = tuple(path for path in literal if path.endswith("/"))
            asked.update(
                path for path in changes if path.endswith(suffixes) or path.startswith(folders)
            )
            for trail in waiting:
                self._walk_back(trail, changes, asked)
            waiting = [
                trail for trail in waiting if not trail.is_complete and trail.path not in asked
            ]
            revisions = {trail.commit for trail in waiting}
            if since:
                revisions.add(f"^{since}")
        return trails

    def _walk_back(
        self, trail: _Trail, changes: Mapping[str, list[PathChange]], asked: set[str]
    ) -> None:
        """Follow a file back through edits and renames, to its start or as far as has been read."""
        earlier = _earlier(trail, changes)
        while earlier:
            change = earlier.pop()
            if not change.new:
                continue
            before = change.old
            if change.moved_from:
                before = next(
                    one.old for one in changes[change.moved_from] if one.commit is change.commit
                )
            elif not before and earlier and not earlier[-1].new and earlier[-1].old == change.new:
                continue  # a removal that was reverted does not make the file new
            trail.is_complete = not before
            if trail.is_complete and change.commit.id in self.edge:
                trail.written = None
                return
            trail.commit, trail.written = change.commit.id, int(change.commit.authored)
            if trail.changed is None and before != change.new:
                trail.changed = trail.written
            if trail.is_complete:
                return
            if change.moved_from:
                trail.path = change.moved_from
                earlier = _earlier(trail, changes) if trail.path in asked else []

    def _changes(
        self, revisions: set[str], literal: list[str], suffixes: tuple[str, ...]
    ) -> dict[str, list[PathChange]]:
        """The changes at each path, latest first, from whole commits: a file may come from
        anywhere.
        """
        log = read_log(
            self.repository,
            revisions,
            "--full-diff",
            paths=literal,
            globs=[f"*{suffix}" for suffix in suffixes],
            timeout=self._time_left(),
        )
        changes = defaultdict(list)
        for commit in log:
            for change in commit.changes:
                if commit.is_left:
                    self._abandoned.add(change.path)
                else:
                    changes[change.path].append(change)
        return changes

    def _time_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())


def _dates(blob: str, trail: _Trail) -> FileDates:
    return FileDates(blob, trail.written, trail.changed or trail.written)


def _earlier(trail: _Trail, changes: Mapping[str, list[PathChange]]) -> list[PathChange]:
    """The changes that a trail has yet to pass, oldest first."""
    found = changes.get(trail.path, [])
    commits = [change.commit.id for change in found]
    passed = commits.index(trail.commit) + 1 if trail.commit in commits else 0
    return found[passed:][::-1]


def _pathspecs(paths: Collection[str]) -> tuple[list[str], tuple[str, ...]]:
    """Literal paths or, if they would be too many, suffixes that cover all these files.

    A suffix makes git read every tree, so a few scattered files are named one by one.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        groups[_top_folders(path)].append(path)
    literal: list[str] = []
    for folder, group in groups.items():
        literal += [folder] if folder and len(group) > _FEW_PATHS else group
    if len(literal) <= _MOST_PATHSPECS:
        return sorted(literal), ()
    return [], tuple(sorted({splitext(path)[1] for path in paths}))


def _top_folders(path: str) -> str:
    """The first two folders of a path: `a/b/` for `a/b/c/d.md`."""
    return "".join(f"{folder}/" for folder in path.split("/")[:-1][:2])
