"""Work out who made each change, and when: git, a commit's author, or an agent that the
hook saw.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from memtui.engine.base.paths import real_path
from memtui.engine.base.project import Project
from memtui.engine.git.contents import committed_blobs, each_content, is_blob, read_contents
from memtui.engine.git.reflog import Touch, blobs_elsewhere, recent_touches
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import GitError, run_git, split_nul
from memtui.engine.history.inbox.item import InboxItem
from memtui.engine.storage.tables.sessions import Sessions

#: Gives the bytes of a memory's version by id and hash, or None.
ReadText = Callable[[int, str], bytes | None]

# They go on git's command line. Past this many, their top folders stand for them.
_MAX_PATHS = 100
_MAX_COMPARED_BLOBS = 10
# The hook fires around the tool call, so a removal can be noticed this long before it is on record.
_HOOK_LAG_SECONDS = 60


class GitTrail:
    """What git's reflog says about the files of some changes. Without git it knows nothing."""

    def __init__(self, project: Project, items: list[InboxItem], read: ReadText) -> None:
        self._read = read
        self._touches: dict[str, list[Touch]] = {}
        #: For each stored path that git could answer for, its repository and git's name for it.
        self._places: dict[str, tuple[Repository, str]] = {}
        self._asked: dict[Repository, list[str]] = {}
        self._blobs_elsewhere = cache(
            lambda repository: blobs_elsewhere(repository, self._asked[repository])
        )
        self._blobs_at_head = cache(
            lambda repository: committed_blobs(repository, "HEAD", self._asked[repository])
        )
        paths = {path for item in items for path in (item.path, item.accepted_path)}
        for repository, names in _names_in_git(project, paths).items():
            self._asked[repository] = _pathspecs(names.values())
            with suppress(GitError):
                found = recent_touches(repository, self._asked[repository])
                self._touches |= {
                    path: found[name] for path, name in names.items() if name in found
                }
                self._places |= {path: (repository, name) for path, name in names.items()}

    def explain(self, item: InboxItem) -> InboxItem:
        """The item with its commit or git's step.

        It is git's only if git had both the accepted text and the new.
        """
        touches = self._touches.get(item.path)
        if not touches or not self._is(touches[-1].new, item.id, item.after):
            return item
        last = touches[-1].step
        steps = [touch.step for touch in self._since_accepted(item)]
        if not steps and last.is_commit:
            steps = [last]
        if commit := next((step for step in reversed(steps) if step.is_commit), None):
            time = item.time if item.after else min(item.time, commit.time)
            return replace(item, by=item.by or commit.author, commit=commit.new, time=time)
        if steps and not item.by:
            return replace(item, by="git", git=last.message, commit=last.new, time=last.time)
        return item

    def changed_on_top(self, items: list[InboxItem]) -> dict[InboxItem, bytes | None]:
        """The changes that someone made to a file after git had, each with what git had left.

        None is no file.
        """
        found: dict[InboxItem, bytes | None] = {}
        for item in (item for item in items if item.path == item.accepted_path):
            by_git = list(
                takewhile(lambda touch: touch.step.surely_wrote, self._since_accepted(item))
            )
            if by_git and not self._is(blob := by_git[-1].new, item.id, item.after):
                with suppress(GitError, KeyError):  # a partial clone may lack the blob
                    found[item] = self._as_checked_out(item, blob) if blob else None
        return found

    def is_copied_by_git(self, item: InboxItem) -> bool:
        """Whether git wrote the file with a command that leaves no step in the reflog.

        Such are a squash merge, `cherry-pick -n`, `checkout BRANCH -- PATH` and widening a sparse
        checkout.
        """
        if item.path not in self._places:
            return False
        with suppress(GitError):
            return self._is_from_other_branch(item) or self._is_unhidden(item)
        return False

    def _is_from_other_branch(self, item: InboxItem) -> bool:
        repository, name = self._places[item.path]
        touches = self._since_accepted(item)
        if any(touch.step.is_squash for touch in touches):
            return True
        # Which an amend or a rebase leaves behind.
        own_commits = {touch.step.new for touch in touches}
        elsewhere = self._blobs_elsewhere(repository).get(name, [])
        blobs = [blob for commit, blob in elsewhere if commit not in own_commits]
        if any(touch.new in blobs for touch in touches):
            return True
        # A merge of two edits has a text of its own, but the lines that it adds are the other
        # branch's.
        added = _lines(self._read(item.id, item.after)) - _lines(self._read(item.id, item.before))
        if not added:
            return False
        latest = [blob for blob in blobs if blob][:_MAX_COMPARED_BLOBS]
        return any(added <= _lines(data) for _, data in each_content(repository, latest))

    def _is_unhidden(self, item: InboxItem) -> bool:
        """Whether a committed file has appeared in a checkout that is, or was, sparse."""
        repository, name = self._places[item.path]
        if item.before or not _was_ever_sparse(repository):
            return False
        if any(
            touch.step.time > os.path.getmtime(repository.top / name)
            for touch in self._since_accepted(item)
        ):
            return False  # it was written first, and committed afterwards
        return self._is(self._blobs_at_head(repository).get(name, ""), item.id, item.after)

    def _since_accepted(self, item: InboxItem) -> list[Touch]:
        """The steps from the accepted text on, oldest first.

        Empty if git never had it, or has it now.
        """
        touches = self._touches.get(item.accepted_path, [])
        for number in reversed(range(len(touches))):
            if self._is(touches[number].new, item.id, item.before):
                break
            if self._is(touches[number].old, item.id, item.before):
                return touches[number:]
        return []

    def _is(self, blob: str, memory_id: int, digest: str) -> bool:
        if not (blob and digest):
            return not blob and not digest
        data = self._read(memory_id, digest)
        return data is not None and is_blob(blob, data)

    def _as_checked_out(self, item: InboxItem, blob: str) -> bytes:
        repository = self._places[item.path][0]
        data = read_contents(repository, [blob])[blob]
        is_converted = b"\r\n" not in data and b"\r\n" in (self._read(item.id, item.before) or b"")
        return data.replace(b"\n", b"\r\n") if is_converted else data


def with_hook(sessions: Sessions, item: InboxItem, last_written: float) -> InboxItem:
    """The item with the agent that the hook saw write its file, if any.

    `last_written` is the time of the version before a removal, which an earlier edit must not be
    blamed for.
    """
    if item.git or (item.by and not item.commit):
        return item
    if item.after:
        edit = sessions.edit_of(item.path, item.time)
        return replace(item, by=edit.client) if edit else item
    edit = sessions.edit_of(item.path)
    if edit and last_written < edit.time <= item.time + _HOOK_LAG_SECONDS:
        return replace(item, by=edit.client, time=edit.time)
    return item


def hidden_by_sparse_checkout(project: Project, paths: set[str]) -> set[str]:
    """Those of these stored paths that git has, and keeps out of the working tree."""
    hidden: set[str] = set()
    for repository, names in _names_in_git(project, paths).items():
        if _was_ever_sparse(repository):
            with suppress(GitError):
                tagged = set(
                    split_nul(
                        run_git(
                            repository, "ls-files", "-t", "-z", paths=_pathspecs(names.values())
                        )
                    )
                )
                hidden.update(path for path, name in names.items() if f"S {name}" in tagged)
    return hidden


def _was_ever_sparse(repository: Repository) -> bool:
    return os.path.exists(repository.git_dir / "info/sparse-checkout")


def _pathspecs(names: Iterable[str]) -> list[str]:
    asked = set(names)
    if len(asked) > _MAX_PATHS:
        asked = {name.partition("/")[0] for name in asked}
    return sorted(asked)


def _lines(data: bytes | None) -> set[bytes]:
    return {line for line in (data or b"").splitlines() if line.strip()}


def _names_in_git(project: Project, paths: set[str]) -> dict[Repository, dict[str, str]]:
    """For each repository, the names that it has for those of these stored paths that are in it."""

    @cache
    def place_of(folder: str) -> tuple[Repository | None, Path]:
        real = Path(real_path(project.absolute(folder)))
        return find_repository(real), real

    names: dict[Repository, dict[str, str]] = defaultdict(dict)
    for path in paths:
        repository, folder = place_of(os.path.dirname(path))
        if repository:
            names[repository][path] = repository.relative(folder / os.path.basename(path))
    return names
