"""Where a file or folder has gone, and whether it is surely the same thing there.

Git pairs a removed file with any added one that is half like it. Two files that a generator
wrote, or that share a licence header, are that alike without being related.
"""

import posixpath
import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from memtui.engine.git.contents import blob_sizes, each_content, read_contents
from memtui.engine.git.history import GitHistory, last_of
from memtui.engine.git.log import Commit, PathChange

_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
#: Two files that share this many bytes share more than boilerplate.
_SUBSTANCE = 1000
#: A smaller file must keep this much of its text.
_NEARLY_ALL = 0.7
#: A file was split if this much of its text went elsewhere.
_GOOD_PART = 0.2
_MAX_NEIGHBOURS = 10
_MAX_COMPARED = 1_000_000
#: The comments that a file opens with, in the usual syntaxes.
_OPENING_COMMENTS = re.compile(
    rb'(?>\s*+(?:/\*.*?\*/|<!--.*?-->|""".*?"""|<\?php|(?://|#[\s#!]|--|;|%)[^\n]*+))*+', re.DOTALL
)
_LEGAL_WORDS = re.compile(rb"copyright|licen[cs]e", re.IGNORECASE)


class Move(NamedTuple):
    #: Empty if the thing was deleted.
    to: str = ""
    sure: bool = False


class _FolderMove(NamedTuple):
    home: str
    #: The renames that took the folder's last files away.
    renames: list[PathChange]
    #: Files from elsewhere were moved into its new home too.
    is_joined: bool


class Renames:
    def __init__(self, history: GitHistory) -> None:
        self.history = history
        self.of_file = cache(self._of_file)
        self.trail = cache(self._trail)
        self.folder_step = cache(self._folder_step)
        self._folder_move = cache(self._last_move)
        self._is_same_file = cache(self._compare_versions)
        self._new_files = cache(self._files_written_anew)
        self._was_replaced = cache(self._folder_was_replaced)

    def _of_file(self, path: str) -> Move:
        """Follow a file through all its renames."""
        steps = self._steps(path)
        if not steps:
            return Move()
        sure = all(self._is_same_file(rename) for rename in steps)
        return Move(steps[-1].moved_to, sure and not self._was_reused(steps[-1]))

    def destination(self, path: str) -> str:
        """Where `of_file` leads. Whether that is sure takes far longer to tell."""
        steps = self._steps(path)
        return steps[-1].moved_to if steps else ""

    def of_folder(self, folder: str) -> Move:
        """Follow a folder through all its moves."""
        sure, seen = True, set()
        while not self.history.has(folder, self.history.now):
            step = self.folder_step(folder)
            if not step.to or folder in seen:
                return Move()
            seen.add(folder)
            folder, sure = step.to, sure and step.sure
        return Move(folder, sure)

    def _trail(self, path: str) -> list[str]:
        """A path, and each that is passed in following it as a file or as a folder."""
        trail = [path]
        for place in trail:
            if self.history.has(place, self.history.now):
                continue
            removal = self.history.removal(place)
            as_file = self.history.partner(removal) if removal and removal.moved_to else ""
            move = self._folder_move(place) if self.history.ever_below(place) else None
            as_folder = move.home if move else ""
            trail += [later for later in {as_file, as_folder} if later and later not in trail]
        return trail

    def _folder_step(self, folder: str) -> Move:
        """A folder's last move. Whether it is sure takes far longer to tell than where it went."""
        move = self._folder_move(folder)
        if move is None:
            return Move()
        is_split = not all(one.moved_to.startswith(f"{move.home}/") for one in move.renames)
        is_plain = not (move.is_joined or is_split)
        return Move(move.home, is_plain and any(map(self._is_same_file, move.renames)))

    def _last_move(self, folder: str) -> _FolderMove | None:
        """Where most of the files went that a folder lost last, each under its old name."""
        removals = [
            change
            for change in self.history.removals(folder)
            if change.path not in self.history.files
        ]
        last = last_of(removals)
        if last is None:
            return None
        before = last.commit.parents[0]
        files = set(self.history.files_at(folder, before)) - self.history.files.keys()
        renames = [self._paired(change) for change in removals if _is_rename(change)]
        final = [rename for rename in renames if rename.path in files]
        homes: Counter[str] = Counter()
        for rename in final:
            below = rename.path.removeprefix(folder)
            if rename.moved_to.endswith(below):
                homes[rename.moved_to.removesuffix(below)] += 1
        home, count = homes.most_common(1)[0] if homes else ("", 0)
        if count * 2 <= len(files):
            return None

        own = {rename.moved_to for rename in renames}
        strangers = [file for file in self.history.files_at(home, last.commit) if file not in own]
        if any(self.history.blob(file, before) for file in strangers):
            return None  # it was emptied into a folder that had a purpose of its own
        is_joined = any(self._came_by_rename(file, last.commit) for file in strangers)
        return _FolderMove(home, final, is_joined)

    def _steps(self, path: str) -> list[PathChange]:
        """The renames that lead from a path to a present file.

        Empty if it was deleted on the way.
        """
        steps: list[PathChange] = []
        while path not in self.history.files:
            removal = self.history.removal(path)
            if (
                removal is None
                or not _is_rename(removal)
                or any(step.path == path for step in steps)
            ):
                return []
            steps.append(self._paired(removal))
            path = steps[-1].moved_to
        return steps

    def _paired(self, rename: PathChange) -> PathChange:
        return rename._replace(moved_to=self.history.partner(rename))

    def _came_by_rename(self, path: str, commit: Commit) -> bool:
        change = self.history.latest(path, commit)
        return bool(change and change.moved_from)

    def _was_reused(self, rename: PathChange) -> bool:
        """Whether the file later left its new path, and another took its place."""
        changes = self.history.changes(rename.moved_to)
        removal = last_of(change for change in changes if not change.new)
        if removal is None or removal.commit.order < rename.commit.order:
            return False
        return not any(
            change.new == removal.old and change.commit.order > removal.commit.order
            for change in changes
        )

    def _compare_versions(self, rename: PathChange) -> bool:
        """Whether what git calls a rename kept the file, and not only its boilerplate."""
        old_folder, new_folder = _differing_folders(rename.path, rename.moved_to)
        if self._was_replaced(old_folder, new_folder, rename.commit):
            return False
        new = self.history.blob(rename.moved_to, rename.commit)
        if new == rename.old:
            return new in _EMPTY_BLOBS or new not in self._new_files(rename.commit).values()
        return self._keeps_its_own_text(rename, new)

    def _files_written_anew(self, commit: Commit) -> dict[str, str]:
        """The contents of the files that a commit added, other than by a rename."""
        changes = self.history.changes_by(commit)
        return {one.path: one.new for one in changes if not (one.old or one.moved_from)}

    def _was_split(self, rename: PathChange, lost: set[bytes], size: int) -> bool:
        """Whether a good part of the old file's text went to other new files."""
        suffix = posixpath.splitext(rename.path)[1]
        written = self._new_files(rename.commit)
        others = [blob for path, blob in written.items() if path.endswith(suffix)]
        found: set[bytes] = set()
        for _, text in each_content(
            self.history.repository, others[:_MAX_NEIGHBOURS], _MAX_COMPARED
        ):
            found |= lost & _lines(text)
        return sum(map(len, found)) >= _GOOD_PART * size

    def _folder_was_replaced(self, old: str, new: str, commit: Commit) -> bool:
        """Whether a commit deleted one folder and wrote another with the same boilerplate."""
        before = commit.parents[0]
        if not (old and new) or self.history.has(old, commit) or self.history.has(new, before):
            return False
        removals = [
            self.history.latest(file, commit) for file in self.history.files_at(old, before)
        ]
        moved = [change.old for change in removals if change and change.moved_to]
        deleted = [change.old for change in removals if change and not change.moved_to]
        has_new_files = not all(
            self._came_by_rename(file, commit) for file in self.history.files_at(new, commit)
        )
        if not (deleted and has_new_files):
            return False
        sizes = blob_sizes(self.history.repository, [*moved, *deleted])
        moved_size = sum(sizes.get(blob, 0) for blob in moved)
        deleted_size = sum(sizes.get(blob, 0) for blob in deleted)
        return moved_size < _SUBSTANCE or moved_size < 2 * deleted_size

    def _keeps_its_own_text(self, rename: PathChange, new: str) -> bool:
        """Compare the two versions without a licence header or the lines that neighbours share."""
        neighbours = self._neighbours(rename)
        blobs = [rename.old, new, *neighbours]
        texts = read_contents(self.history.repository, blobs, _MAX_COMPARED)
        if b"" in (texts.get(rename.old), texts.get(new)):
            return True  # it is huge, and so half of it is more than boilerplate
        holders = Counter(line for blob in neighbours for line in _lines(texts.get(blob, b"")))
        common = {line for line, count in holders.items() if count * 2 > len(neighbours)}
        before = _lines(_without_licence(texts.get(rename.old, b""))) - common
        after = _lines(texts.get(new, b""))
        size, kept = sum(map(len, before)), sum(map(len, before & after))
        if size and kept >= _NEARLY_ALL * size:
            return True
        return kept >= _SUBSTANCE and not self._was_split(rename, before - after, size)

    def _neighbours(self, rename: PathChange) -> list[str]:
        """The contents of some other files of the same type that stood beside a renamed one."""
        folder = posixpath.dirname(rename.path)
        suffix = posixpath.splitext(rename.path)[1]
        blobs: list[str] = []
        for file in self.history.ever_below(folder):
            blob = (
                self.history.blob(file, rename.commit.parents[0]) if file.endswith(suffix) else ""
            )
            if blob and blob != rename.old and len(blobs) < _MAX_NEIGHBOURS:
                blobs.append(blob)
        return blobs


def _differing_folders(old: str, new: str) -> tuple[str, str]:
    """The folders of two files without their common end: `a` and `b` for `a/t/f` and `b/t/f`."""
    old, new = posixpath.dirname(old), posixpath.dirname(new)
    while old and new and _name(old) == _name(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    return old, new


def _is_rename(change: PathChange) -> bool:
    """Git pairs any two empty files, which says nothing unless they have one name."""
    if change.old in _EMPTY_BLOBS:
        return _name(change.moved_to) == _name(change.path)
    return bool(change.moved_to)


def _name(path: str) -> str:
    return posixpath.basename(path)


def _without_licence(text: bytes) -> bytes:
    header = _OPENING_COMMENTS.match(text)
    if header and _LEGAL_WORDS.search(header[0]):
        return text[header.end() :]
    return text


def _lines(text: bytes) -> set[bytes]:
    return {line.strip() for line in text.split(b"\n")}
