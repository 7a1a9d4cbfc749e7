"""Work out who made each change, and when: git, a commit's author, or an agent that the hook saw."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from memtui.engine.base.project import Project
from memtui.engine.changes.change import Change
from memtui.engine.git.contents import blob_sizes, is_blob, read_blobs
from memtui.engine.git.reflog import Touch, recent_touches
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import GitError
from memtui.engine.storage.agent_edits import edit_of
from memtui.engine.storage.sessions import Sessions

#: Gives the bytes of a memory's version by id and hash, or None.
ReadText = Callable[[int, str], bytes | None]

# They go on git's command line. Past this many, their top folders stand for them.
_MAX_PATHS = 100
# The hook fires around the tool call, so a removal can be noticed this long before it is on record.
_HOOK_LAG_SECONDS = 60


class GitTrail:
    """What git's reflog says about the files of some changes. Without git it knows nothing."""

    def __init__(self, project: Project, changes: list[Change], read: ReadText) -> None:
        self._read = read
        self._touches: dict[str, list[Touch]] = {}
        self._repositories: dict[str, Repository] = {}
        paths = {path for change in changes for path in (change.path, change.accepted_path)}
        for repository, names in _names_in_git(project, paths).items():
            asked = set(names.values())
            if len(asked) > _MAX_PATHS:
                asked = {name.partition("/")[0] for name in asked}
            with suppress(GitError):
                found = recent_touches(repository, sorted(asked))
                self._touches |= {path: found[name] for path, name in names.items() if name in found}
                self._repositories |= dict.fromkeys(names, repository)

    def explain(self, change: Change) -> Change:
        """A change is git's only if git took the accepted text away and wrote the present one: it then has both."""
        touches = self._touches.get(change.path)
        if not touches or not self._is(touches[-1].new, change.id, change.after):
            return change
        last = touches[-1].step
        steps = [touch.step for touch in self._since_accepted(change)] or [last] * last.is_commit
        if commit := next((step for step in reversed(steps) if step.is_commit), None):
            time = change.time if change.after else min(change.time, commit.time)
            return replace(change, by=change.by or commit.author, commit=commit.new, time=time)
        if steps and not change.by:
            return replace(change, by="git", git=last.message, commit=last.new, time=last.time)
        return change

    def changed_on_top(self, changes: list[Change]) -> dict[Change, bytes | None]:
        """The changes that someone made to a file after git had, each with what git had left. None is no file."""
        found: dict[Change, bytes | None] = {}
        for change in (change for change in changes if change.path == change.accepted_path):
            by_git = list(takewhile(lambda touch: touch.step.surely_wrote, self._since_accepted(change)))
            if by_git and not self._is(blob := by_git[-1].new, change.id, change.after):
                with suppress(GitError, KeyError):  # a partial clone may lack the blob
                    found[change] = self._as_checked_out(change, blob) if blob else None
        return found

    def _since_accepted(self, change: Change) -> list[Touch]:
        """The steps from the accepted text on, oldest first. Empty if git never had it, or has it now."""
        touches = self._touches.get(change.accepted_path, [])
        for number in reversed(range(len(touches))):
            if self._is(touches[number].new, change.id, change.before):
                break
            if self._is(touches[number].old, change.id, change.before):
                return touches[number:]
        return []

    def _is(self, blob: str, memory_id: int, digest: str) -> bool:
        if not (blob and digest):
            return not blob and not digest
        data = self._read(memory_id, digest)
        return data is not None and is_blob(blob, data)

    def _as_checked_out(self, change: Change, blob: str) -> bytes:
        repository = self._repositories[change.path]
        data = dict(read_blobs(repository, blob_sizes(repository, [blob])))[blob]
        is_converted = b"\r\n" not in data and b"\r\n" in (self._read(change.id, change.before) or b"")
        return data.replace(b"\n", b"\r\n") if is_converted else data


def with_hook(sessions: Sessions, change: Change, last_written: float) -> Change:
    """`last_written` is the time of the version before a removal, which an earlier edit must not be blamed for."""
    if change.git or (change.by and not change.commit):
        return change
    if change.after:
        edit = edit_of(sessions, change.path, change.time)
        return replace(change, by=edit.client) if edit else change
    edit = edit_of(sessions, change.path)
    if edit and last_written < edit.time <= change.time + _HOOK_LAG_SECONDS:
        return replace(change, by=edit.client, time=edit.time)
    return change


def _names_in_git(project: Project, paths: set[str]) -> dict[Repository, dict[str, str]]:
    """For each repository, the names that it has for those of these stored paths that are in it."""

    @cache
    def place_of(folder: str) -> tuple[Repository | None, Path]:
        real = Path(os.path.realpath(project.absolute(folder)))
        return find_repository(real), real

    names: dict[Repository, dict[str, str]] = defaultdict(dict)
    for path in paths:
        repository, folder = place_of(os.path.dirname(path))
        if repository:
            names[repository][path] = repository.relative(folder / os.path.basename(path))
    return names
