"""The check before a merge or a commit: which findings count, and whether it could look."""

import os
from collections.abc import Mapping
from functools import cached_property

from memtui.engine.base.errors import InvalidInput
from memtui.engine.findings.code.next_commit import NextCommit
from memtui.engine.findings.code.report import UncheckedReason
from memtui.engine.findings.code.running import Run
from memtui.engine.findings.finders import unloaded
from memtui.engine.findings.finding import Finding
from memtui.engine.git.contents import blob_sizes, committed_blobs, index_entries, read_contents
from memtui.engine.git.log import Commit, read_log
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
        #: None if nothing is staged.
        self.next_commit: NextCommit | None = None
        if run.repository and run.staged.changes:
            self.next_commit = NextCommit(run.catalog, run.repository, run.staged)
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

    def new_among(self, findings: list[Finding]) -> list[Finding]:
        """Those that later commits or uncommitted changes caused.

        Without git's word, any finding may be theirs.
        """
        if self.run.failure or (self.run.head and not self.base):
            return findings
        newly_unloaded = self._newly_unloaded([one for one in findings if one.kind == "unloaded"])
        return [
            one
            for one in findings
            if one.uncommitted or one.commit in self.commits or one in newly_unloaded
        ]

    def _newly_unloaded(self, findings: list[Finding]) -> list[Finding]:
        """Those that would go, were the files that bear on them as they were at the base."""
        bearing = {path for one in findings for path in (one.memory.path, *one.files)}
        paths = {path: self._touched[path] for path in bearing & self._touched.keys()}
        if not (self.run.repository and paths):
            return []
        blobs = committed_blobs(self.run.repository, self.base, list(paths.values()))
        contents = read_contents(self.run.repository, blobs.values())
        then = {path: contents.get(blobs.get(git_path, "")) for path, git_path in paths.items()}
        earlier = {(one.memory.id, one.key) for one in unloaded.find_with(self.run.catalog, then)}
        return [one for one in findings if (one.memory.id, one.key) not in earlier]

    @cached_property
    def _touched(self) -> dict[str, str]:
        """By stored path, git's for each file that later commits or staged changes have changed."""
        repository, project = self.run.repository, self.run.store.project
        if repository is None:
            return {}
        commits = (self.run.staged, *self.commits.values())
        paths = {change.path for commit in commits for change in commit.changes}
        return {project.relative(repository.top / path): path for path in paths}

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
        # A flag or a dependency shows only in a file's old text, so without that none is suspected.
        if "unreadable" in unchecked or repository.partial_stamp():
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
        entries = index_entries(repository) if self.commits else {}
        for path in (path for path, entry in entries.items() if entry.is_overlooked):
            file = repository.top / path
            if self._is_note(project.relative(file)) and not file.exists():
                return (
                    f"A sparse checkout hides {path}. "
                    "Add its folder with `git sparse-checkout add`."
                )
        if self.next_commit is None:
            return ""
        texts = self.next_commit.only_staged  # the hidden ones are among these
        notes = list(filter(self._is_note, texts))
        names = sorted(self.next_commit.taken_away()) if notes else []
        for path in notes:
            if name := next((name for name in names if name in texts[path]), None):
                return (
                    f"{path} is in the next commit but not on disk, and names "
                    f"`{os.fsdecode(name)}`, which the commit removes. "
                    "Check it out, or stage its removal."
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
