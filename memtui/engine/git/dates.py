"""When files were written and last changed, by their authors' clocks, for many files in a few calls of git.

`git log` follows every file back to the commit that added it. Only those commits are then searched for
renames that came with an edit, or from another folder.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from posixpath import basename, splitext
from typing import NamedTuple

from memtui.engine.git.contents import blobs_in
from memtui.engine.git.edited_renames import best_matches, likely_pairs
from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import Command, GitError, commit_time, run_git, split_nul

_MARKDOWN = ("*.md", "*.mdc", "*.markdown")
_RAW = ("-z", "--raw", "--no-abbrev", "-M100%")
# Git compares each entry of each tree with every pathspec, so there must be few of them.
_FEW_PATHS, _FEW_NAMES, _MOST_PATHSPECS = 20, 5, 100
_MOST_ROUNDS = 20


class FileDates(NamedTuple):
    #: The id of its content in the commit that was asked about.
    blob: str
    #: Seconds since the epoch. None where the history does not reach back that far, as in a shallow clone.
    written: int | None
    changed: int | None


class _Change(NamedTuple):
    commit: str
    time: int
    #: As git has it: `A`, `M`, `T`, `D` or `R`.
    status: str
    old_path: str
    path: str
    old_blob: str
    blob: str
    #: Only the earlier of two compared commits has it in its history.
    is_abandoned: bool

    @property
    def content(self) -> str:
        """The blob that it brought, or else the one that it removed."""
        return self.old_blob if self.status == "D" else self.blob


@dataclass
class _Trail:
    """A file on its way back through history: it was at `path` before `commit`, or is there now."""

    path: str
    commit: str = ""
    written: int | None = None
    changed: int | None = None
    #: The change that seems to have made it, and may turn out to be a rename.
    addition: _Change | None = None

    def pass_over(self, change: _Change) -> None:
        """A move alone is not a change of the text."""
        self.written = change.time
        if self.changed is None and change.blob != change.old_blob:
            self.changed = change.time
        self.path, self.commit = change.old_path, change.commit


class DateReader:
    """Raises `GitError` if git fails, or is still at work when `time.monotonic()` passes the deadline."""

    def __init__(self, repository: Repository, head: str, deadline: float) -> None:
        self.repository = repository
        self.head = head
        self.deadline = deadline
        self.edge = repository.shallow_commits()
        #: By commit: the Markdown files that it removed or moved unchanged, anywhere in the repository.
        self._departures: dict[str, list[_Change]] = {}

    def blobs(self, paths: Collection[str]) -> dict[str, str]:
        """The content id of each of these files that is committed."""
        places = paths if len(paths) <= _FEW_PATHS else {_top_folders(path) or path for path in paths}
        listed = self._run("ls-tree", "-r", "-z", self.head, paths=places if len(places) <= _MOST_PATHSPECS else ())
        entries = (entry.partition("\t") for entry in split_nul(listed))
        return {path: facts.split()[2] for facts, _, path in entries if path in paths}

    def read(self, blobs: Mapping[str, str]) -> dict[str, FileDates]:
        """The dates of these committed files, from their whole history."""
        trails = {path: _Trail(path) for path in blobs}
        if trails:
            self._follow(list(trails.values()), self._log([self.head], blobs))
        return {path: _dates(blobs[path], trail) for path, trail in trails.items()}

    def update(self, blobs: Mapping[str, str], since: str, known: Mapping[str, FileDates]) -> dict[str, FileDates]:
        """Like `read`, given the dates at another commit. Only the commits between the two are read, if they tell."""
        changes = self._log([f"{since}...{self.head}"], blobs) if blobs and since != self.head else {}
        abandoned = {path for path, found in changes.items() if any(change.is_abandoned for change in found)}
        trails = {path: _Trail(path) for path in blobs if path not in abandoned}
        open_ended = self._follow(list(trails.values()), changes)
        dates = {}
        for path, trail in trails.items():
            before = known.get(trail.path)
            if id(trail) not in open_ended:
                dates[path] = _dates(blobs[path], trail)
            elif before and trail.path not in abandoned:
                dates[path] = FileDates(blobs[path], before.written, trail.changed or before.changed)
        return dates | self.read({path: blob for path, blob in blobs.items() if path not in dates})

    def _follow(self, trails: list[_Trail], changes: dict[str, list[_Change]]) -> set[int]:
        """Take each trail to its start. Returns the `id` of those that run past the oldest of these changes."""
        open_ended = set()
        logs = dict.fromkeys(map(id, trails), changes)
        for _ in range(_MOST_ROUNDS):
            for trail in trails:
                _walk_back(trail, logs[id(trail)])
                if not trail.addition and logs[id(trail)] is changes:
                    open_ended.add(id(trail))
            trails = self._past_additions(trails)
            if unseen := [trail for trail in trails if _earlier(trail, logs[id(trail)]) is None]:
                more = self._log({trail.commit for trail in unseen}, {trail.path for trail in unseen})
                logs |= dict.fromkeys(map(id, unseen), more)
        return open_ended

    def _past_additions(self, trails: list[_Trail]) -> list[_Trail]:
        """End each trail at its addition, and return those for which that was really a rename."""
        added = [(trail, trail.addition) for trail in trails if trail.addition]
        renames = self._renames_among({addition for _, addition in added})
        renamed = []
        for trail, addition in added:
            if rename := renames.get(addition):
                trail.pass_over(addition._replace(old_path=rename.old_path, old_blob=rename.old_blob))
                trail.addition = None
                renamed.append(trail)
            elif addition.commit in self.edge:
                trail.written = None
            else:
                trail.pass_over(addition)
        return renamed

    def _renames_among(self, additions: Collection[_Change]) -> dict[_Change, _Change]:
        """For each addition that was a rename, the change that took the old file away."""
        by_commit: dict[str, dict[str, _Change]] = defaultdict(dict)
        for addition in additions:
            by_commit[addition.commit][addition.path] = addition
        if unseen := by_commit.keys() - self._departures.keys():
            options = ("--stdin", "-r", *_RAW, "--diff-filter=DR")
            self._departures |= {commit: [] for commit in unseen}
            self._departures.update(_commits(self._run("diff-tree", *options, globs=_MARKDOWN, lines=unseen)))
        renames: dict[_Change, _Change] = {}
        undecided = []
        for commit, added in by_commit.items():
            departures = self._departures[commit]
            renames |= {added.pop(change.path): change for change in departures if change.path in added}
            removed = {change.path: change for change in departures if change.status == "D"}
            pairs = list(likely_pairs(sorted(added), removed))
            undecided.append((pairs, {path: added.get(path) or removed[path] for pair in pairs for path in pair}))
        texts = self._texts({change.content for _, changes in undecided for change in changes.values()})
        for pairs, changes in undecided:
            matches = best_matches(pairs, {path: texts.get(change.content, b"") for path, change in changes.items()})
            renames |= {changes[new]: changes[old] for new, old in matches.items()}
        return renames

    def _texts(self, blobs: Collection[str]) -> dict[str, bytes]:
        try:
            return dict(blobs_in(self._run("cat-file", "--batch", "--buffer", lines=blobs))) if blobs else {}
        except GitError as error:
            if error.reason != "failed":
                raise
            return dict(blobs_in(error.output))  # a partial clone has few old texts

    def _log(self, revisions: Collection[str], paths: Collection[str]) -> dict[str, list[_Change]]:
        """The changes at each path, latest first. A rename stands under both of its paths."""
        options = ("--stdin", "--topo-order", "--format=%H %at %m", *_RAW)
        found: dict[str, list[_Change]] = {}
        pool = ThreadPoolExecutor()
        logs = [
            pool.submit(self._run, "log", *options, paths=literal, globs=globs, lines=revisions)
            for literal, globs in _pathspecs(paths)
        ]
        pool.shutdown(wait=False)  # an interrupt must not wait for git
        for log in logs:
            by_path = defaultdict(list)
            for _, changes in _commits(log.result()):
                for change in changes:
                    by_path[change.path].append(change)
                    if change.status == "R":
                        by_path[change.old_path].append(change._replace(status="D", path=change.old_path))
            found |= by_path
        return found

    def _run(
        self,
        command: Command,
        *arguments: str,
        paths: Collection[str] = (),
        globs: Collection[str] = (),
        lines: Collection[str] = (),
    ) -> bytes:
        stdin = "".join(f"{line}\n" for line in lines).encode()
        left = max(0.0, self.deadline - time.monotonic())
        return run_git(
            self.repository, command, *arguments, paths=sorted(paths), globs=sorted(globs), stdin=stdin, timeout=left
        )


def _dates(blob: str, trail: _Trail) -> FileDates:
    return FileDates(blob, trail.written, trail.changed or trail.written)


def _walk_back(trail: _Trail, changes: Mapping[str, list[_Change]]) -> None:
    """Through edits and exact renames, until an addition or the end of what is known."""
    earlier, seen = _earlier(trail, changes) or [], set()
    while earlier:
        change = earlier.pop()
        if change.status == "A":
            # A removal that was reverted does not make the file new.
            if not (earlier and earlier[-1].status == "D" and earlier[-1].old_blob == change.blob):
                trail.addition = change
                return
        elif change.status != "D" and change not in seen:
            seen.add(change)
            trail.pass_over(change)
            if change.status == "R":
                earlier = _earlier(trail, changes) or []


def _earlier(trail: _Trail, changes: Mapping[str, list[_Change]]) -> list[_Change] | None:
    """The changes that the trail has yet to pass, oldest first. None if its commit is not among them."""
    found = changes.get(trail.path, [])
    if not trail.commit:
        return found[::-1]
    position = next((number for number, change in enumerate(found) if change.commit == trail.commit), None)
    return None if position is None else found[:position:-1]


def _commits(output: bytes) -> Iterator[tuple[str, list[_Change]]]:
    """Read the output of `--raw -z`: a header for each commit, and then its changes."""
    fields = iter(split_nul(output))
    commit, seconds, side = "", "", ""
    changes: list[_Change] = []
    for field in fields:
        if not field.lstrip("\n").startswith(":"):
            if commit:
                yield commit, changes
            commit, seconds, side = [*field.strip().split(" "), "", ""][:3]
            changes = []
            continue
        *_, old_blob, blob, status = field.split()
        old_path = next(fields, "")
        path = next(fields, "") if status[0] == "R" else old_path
        moment = commit_time(seconds)
        changes.append(_Change(commit, moment, status[0], old_path, path, old_blob, blob, side == "<"))
    if commit:
        yield commit, changes


def _pathspecs(paths: Collection[str]) -> Iterator[tuple[Collection[str], Collection[str]]]:
    """Literal paths and globs that cover all these files and not many others, for one or two calls of git.

    A glob makes git read every tree below its folder, which is a waste for a few files scattered among the code.
    Those are named one by one, and apart: beside a glob, each name costs several times more.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        groups[_top_folders(path)].append(path)
    literal: list[str] = []
    globs: set[str] = set()
    for folder, group in sorted(groups.items(), key=lambda item: len(item[1])):
        names = set(map(basename, group))
        if (len(group) <= _FEW_PATHS or len(names) <= _FEW_NAMES) and len(literal) + len(group) <= _MOST_PATHSPECS:
            literal += group
        else:
            endings = names if len(names) <= _FEW_NAMES else {splitext(name)[1] for name in names}
            globs.update(f"{_escaped(folder)}*{_escaped(ending)}" for ending in endings)
    if len(globs) > _MOST_PATHSPECS:
        literal, globs = [], {f"*{splitext(path)[1]}" for path in paths}
    if globs:
        yield (), globs
    if literal:
        yield literal, ()


def _top_folders(path: str) -> str:
    """`a/b/` for `a/b/c/d.md`, and nothing for a file at the top."""
    return "".join(f"{folder}/" for folder in path.split("/")[:-1][:2])


def _escaped(text: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", text)
