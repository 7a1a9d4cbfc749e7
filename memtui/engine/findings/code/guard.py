"""The check before a merge or a commit: which findings count, and whether it could look."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from memtui.engine.base.errors import InvalidInput, UnreadableFile
from memtui.engine.base.paths import real_path
from memtui.engine.base.workers import in_thread
from memtui.engine.findings.code.report import UncheckedReason
from memtui.engine.findings.code.running import Run
from memtui.engine.findings.finding import Finding
from memtui.engine.git.contents import (
    blob_sizes,
    hidden_files,
    is_blob,
    read_contents,
    staged_blobs,
)
from memtui.engine.git.log import Commit, read_log, read_unstaged
from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import GitError, resolve_commit
from memtui.engine.sources.project_sources import awaited_sources, find_sources
from memtui.engine.sources.source import SUFFIXES, Source, holder_of

_FETCH_ALL = "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."


class Guard:
    def __init__(self, run: Run, revision: str) -> None:
        self.run = run
        self.revision = revision
        self.base = ""
        #: The commits after the base, by id.
        self.commits: dict[str, Commit] = {}
        #: By stored path, the Markdown files that the next commit has and the disk lacks.
        self._only_staged: dict[str, bytes] = {}
        if run.repository and run.staged.changes:
            self._unstaged = in_thread(read_unstaged, run.repository)
        if run.repository and run.head:
            try:
                self._read_commits(run.repository)
            except GitError as error:
                run.failure = error

    def _read_commits(self, repository: Repository) -> None:
        if self.revision == "HEAD":  # as at every commit, which is spared two calls of git
            self.base = self.run.head or ""
            return
        self.base = resolve_commit(repository, self.revision) or ""
        if self.base:
            self.commits = {
                commit.id: commit for commit in read_log(repository, ["HEAD", f"^{self.base}"])
            }
        elif not repository.shallow_commits():
            raise InvalidInput(f"Git knows no commit {self.revision}.")

    def covers(self, finding: Finding) -> bool:
        """Whether later commits or uncommitted changes caused it.

        Without git's word, any finding may be theirs.
        """
        if self.run.failure or (self.run.head and not self.base):
            return True
        if finding.kind == "unloaded":
            return not self._touched.isdisjoint([finding.memory.path, *finding.files])
        return finding.uncommitted or finding.commit in self.commits

    @cached_property
    def _touched(self) -> set[str]:
        """The stored paths of the files that later commits or staged changes have changed."""
        repository, project = self.run.repository, self.run.store.project
        if repository is None:
            return set()
        commits = (self.run.staged, *self.commits.values())
        paths = {change.path for commit in commits for change in commit.changes}
        return {project.relative(repository.top / path) for path in paths}

    def staged_notes(self) -> dict[str, bytes | None] | None:
        """The staged bytes of each note that differs on disk, by stored path.

        None if nothing is staged.
        """
        repository, project = self.run.repository, self.run.store.project
        if not (repository and self.run.staged.changes) or self.run.failure:
            return None
        unstaged = self._unstaged.result()
        blobs = {change.path: change.old for change in unstaged if change.old}
        absent = [change.path for change in unstaged if change.old and not change.new]
        if hidden := hidden_files(repository):
            staged = staged_blobs(repository)
            blobs |= {path: staged[path] for path in hidden}
            absent += hidden
        removed = {change.path for change in self.run.staged.changes if not change.new}
        differing: dict[str, str] = {}
        texts: dict[str, bytes | None] = {}
        for stored, path in self._notes_among(repository, blobs.keys() | removed):
            if path in removed:
                texts[stored] = None  # `git rm --cached`
            elif not self._is_on_disk(stored, blobs[path]):
                differing[stored] = blobs[path]
        only_staged: dict[str, str] = {
            project.relative(repository.top / path): blobs[path]
            for path in absent
            if path.endswith(SUFFIXES)
        }
        differing |= only_staged
        contents = read_contents(repository, differing.values())
        self._only_staged = {path: contents.get(blob, b"") for path, blob in only_staged.items()}
        return texts | {
            path: contents[blob] for path, blob in differing.items() if blob in contents
        }

    def _notes_among(self, repository: Repository, paths: set[str]) -> Iterator[tuple[str, str]]:
        """The stored path and git's of each note that is one of these files, or a link to one."""
        # Following every note's path would take longer than the rest of the check.
        names = set(map(posixpath.basename, paths))
        symlinks = self.run.catalog.symlinks()
        for file in self.run.catalog.files() if paths else ():
            if posixpath.basename(file.path) in names or file.id in symlinks:
                real = Path(real_path(self.run.store.project.absolute(file.path)))
                if real.is_relative_to(repository.top) and repository.relative(real) in paths:
                    yield file.path, repository.relative(real)

    def _is_on_disk(self, stored: str, blob: str) -> bool:
        try:
            return is_blob(blob, self.run.store.read_file(stored))
        except UnreadableFile:
            return False

    def obstacle(self, unchecked: Mapping[UncheckedReason, int]) -> str:
        """Why something may have broken unseen, with the cure. Empty if all could be seen."""
        repository = self.run.repository
        if self.run.failure:
            return f"The check could not read git's history. {self.run.failure}"
        if repository and not self.run.head and self.revision == "HEAD":
            return ""  # a hook must let the first commit through
        if not (repository and self.run.head):
            return (
                f"--since needs git's history, and {self.run.store.project.root} has none. "
                "Run it in a clone."
            )
        if not self.base:
            return f"This is a shallow clone, which has no commit {self.revision}. {_FETCH_ALL}"
        # What is staged is judged against HEAD alone, which even a shallow clone has.
        if self.commits.keys() & repository.shallow_commits() or (
            "shallow" in unchecked and self.revision != "HEAD"
        ):
            return (
                f"This is a shallow clone, which lacks history that the check needs. {_FETCH_ALL}"
            )
        if "unreadable" in unchecked:
            changes = (
                change
                for commit in (self.run.staged, *self.commits.values())
                for change in commit.changes
            )
            replaced = {change.old for change in changes if change.old and not change.is_submodule}
            if len(blob_sizes(repository, replaced)) < len(replaced):
                return (
                    "This clone lacks earlier versions of files that have changed. "
                    "Clone it again without --filter."
                )
        return self._unread_note(repository)

    def _unread_note(self, repository: Repository) -> str:
        """Name a note that git has and the disk lacks, if the changes may have broken it."""
        project = self.run.store.project
        # Before a commit, hidden notes are among those that are only staged.
        hidden = hidden_files(repository) if self.commits else []
        for path in hidden:
            if self._is_note(project.relative(repository.top / path)):
                return (
                    f"A sparse checkout hides {path}. "
                    "Add its folder with `git sparse-checkout add`."
                )
        removed = (change.path for change in self.run.staged.changes if not change.new)
        names = {os.fsencode(posixpath.basename(path)) for path in removed}
        for path, text in self._only_staged.items():
            if any(name in text for name in names) and self._is_note(path):
                return (
                    f"{path} is in the next commit but not on disk, and names a file that the commit "
                    "removes. Check it out, or stage its removal."
                )
        return ""

    def _is_note(self, stored: str) -> bool:
        """Whether a file would be a memory if it were on disk."""
        if not stored.endswith(SUFFIXES):
            return False
        awaited = awaited_sources(self.run.store.project, stored)
        return holder_of([*self._sources, *awaited], stored) is not None

    @cached_property
    def _sources(self) -> list[Source]:
        return find_sources(self.run.store.project, self.run.store.settings)
