"""Find the commit that brought something into a file, across renames and merges.

This does the work of `git blame` for many files at once, where git needs a process for each.
"""

import os
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from memtui.engine.git.contents import blob_id, read_contents
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import Commit

_Sought = TypeVar("_Sought", bound=Hashable)
#: The same files are often loaded again, for other things in them.
_MOST_KEPT_BYTES = 50_000_000


class Introduction(NamedTuple):
    commit: Commit
    #: The file's path in that commit.
    path: str
    #: The commit that has since moved the file to its present path, if one has.
    moved: Commit | None
    #: The clone lacks the version before that commit.
    may_be_older: bool


class Blame:
    def __init__(self, history: GitHistory) -> None:
        self.history = history
        self._contents: dict[str, bytes] = {}

    def tracked_path(self, file: Path) -> str:
        """Git's path for a file, which after an unstaged move is the old one.

        Empty if it has none.
        """
        path = self.history.repository.relative(file)
        if path in self.history.files:
            return path
        if not self._vacated:
            return ""
        with suppress(OSError):
            data = file.read_bytes()
            for form in (data, data.replace(b"\r\n", b"\n")):  # git may have converted it
                content = blob_id(form, like=self.history.head.id)
                if content in self._vacated:
                    return self._vacated[content]
        return self._vacated.get(file.name, "")

    def load(self, paths: Iterable[str]) -> None:
        """Read every version of these files, under each name that they have had."""
        waiting, seen, blobs = list(paths), set(), []
        while waiting:
            path = waiting.pop()
            if path not in seen:
                seen.add(path)
                changes = self.history.changes(path)
                blobs += [change.new for change in changes if change.new]
                waiting += [self.history.partner(change) for change in changes if change.moved_from]
        if sum(map(len, self._contents.values())) > _MOST_KEPT_BYTES:
            self._contents.clear()
        unread = (blob for blob in blobs if blob not in self._contents)
        self._contents |= read_contents(self.history.repository, unread)

    def origins(
        self,
        path: str,
        sought: set[_Sought],
        held_by: Callable[[bytes, set[_Sought]], set[_Sought]],
    ) -> dict[_Sought, Introduction]:
        """Where each thing came into a loaded file. What no commit has is left out.

        `held_by` says which of some things a version of the file has.
        """
        found: dict[_Sought, Introduction] = {}
        waiting: list[tuple[str, Commit, set[_Sought], Commit | None]]
        waiting = [(path, self.history.now, set(sought), None)]
        while waiting:
            path, commit, things, moved = waiting.pop()
            change = self.history.latest(path, commit)
            for parent in commit.parents:
                earlier = path
                if change and not self.history.blob(path, parent):
                    earlier = self.history.partner(change) if change.moved_from else ""
                version = self.history.latest(earlier, parent)
                data = self._contents.get(version.new) if version else None
                if version and data and things and (held := held_by(data, things)):
                    things -= held
                    move = commit if earlier != path and commit.id else None
                    waiting.append((earlier, version.commit, held, moved or move))
            if change and commit.id:
                may_be_older = bool(change.old) and change.old not in self._contents
                found |= dict.fromkeys(things, Introduction(commit, path, moved, may_be_older))
        return found

    @cached_property
    def _vacated(self) -> dict[str, str]:
        """The tracked notes that are not on disk, by name and by the id of their content."""
        top, vacated = self.history.repository.top, {}
        for path, blob in self.history.files.items():
            if path.endswith(".md") and not os.path.lexists(top / path):
                vacated[path.rpartition("/")[2]] = path
                vacated[blob] = path
        return vacated
