"""How the notes of the next commit differ from those on disk."""

import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.paths import real_path
from memtui.engine.base.workers import in_thread
from memtui.engine.findings.code.difference import unsteady_folders
from memtui.engine.git.contents import ignored, index_entries, is_blob, read_contents
from memtui.engine.git.log import Commit, read_unstaged
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.words import is_name, words_in
from memtui.engine.sources.source import SUFFIXES
from memtui.engine.storage.catalog import Catalog

_MAX_FILE = 1_000_000


class NextCommit:
    """Paths are stored ones, unless they are called git's. Git is asked in other threads."""

    def __init__(self, catalog: Catalog, repository: Repository, staged: Commit) -> None:
        self.catalog = catalog
        self.repository = repository
        self.staged = staged
        self._entries = in_thread(index_entries, repository)
        self._unstaged = in_thread(read_unstaged, repository)
        self._removed = {change.path for change in staged.changes if not change.new}

    @cached_property
    def texts(self) -> dict[str, bytes | None]:
        """The staged bytes of each note that differs on disk. None after `git rm --cached`."""
        texts: dict[str, bytes | None] = {}
        differing = {}
        for _, path, git_path in self._notes_among(self._doubtful.keys() | self._removed):
            if git_path in self._removed:
                texts[path] = None
            elif not self._is_on_disk(path, self._doubtful[git_path]):
                differing[path] = self._doubtful[git_path]
        return texts | self._read(differing) | self.only_staged

    @cached_property
    def only_staged(self) -> dict[str, bytes]:
        """The Markdown files that it has and the disk lacks."""
        project, top = self.catalog.store.project, self.repository.top
        absent: dict[str, str] = {
            project.relative(top / git_path): blob
            for git_path, blob in self._doubtful.items()
            if git_path.endswith(SUFFIXES) and not os.path.lexists(top / git_path)
        }
        return self._read(absent)

    @cached_property
    def changed(self) -> set[int]:
        """The ids of the notes that it adds or edits."""
        written = {change.path for change in self.staged.changes if change.new}
        return {memory_id for memory_id, _, _ in self._notes_among(written)}

    @cached_property
    def untracked(self) -> dict[int, str]:
        """By id, the notes that are neither added to it nor ignored."""
        if not self.changed:  # then it brings no link to one
            return {}
        announced = {change.path for change in self._unstaged.result() if not change.old}
        tracked = (self._entries.result().keys() - announced) | self._removed
        prefix = self.repository.prefix(self.catalog.store.project.root)
        others = {}
        for file in self.catalog.files():
            if prefix + file.path not in tracked:
                others[self._git_path(file.path)] = file
        paths = others.keys() - tracked - {""}
        paths -= ignored(self.repository, paths)
        return {others[path].id: others[path].path for path in paths}

    @cached_property
    def gone(self) -> set[str]:
        """Git's paths of the files that it removes, and of the folders that this empties."""
        if not self._removed:
            return set()
        return self._removed | unsteady_folders(self._removed, self._entries.result().keys())

    def taken_away(self) -> set[bytes]:
        """The names of the files and folders that it removes, and those that its code loses."""
        code = [change for change in self.staged.changes if not change.path.endswith(SUFFIXES)]
        old = read_contents(self.repository, (one.old for one in code if one.old), _MAX_FILE)
        new = read_contents(self.repository, (one.new for one in code if one.new), _MAX_FILE)
        lost = set(words_in(old.values())).difference(words_in(new.values()))
        names = (os.fsencode(posixpath.basename(path)) for path in self.gone)
        return {*filter(is_name, lost), *names}

    @cached_property
    def _doubtful(self) -> dict[str, str]:
        """By git's path, the staged content of each file that may be otherwise on disk."""
        blobs = {change.path: change.old for change in self._unstaged.result() if change.old}
        entries = self._entries.result().items()
        return blobs | {path: entry.blob for path, entry in entries if entry.is_overlooked}

    def _notes_among(self, git_paths: set[str]) -> Iterator[tuple[int, str, str]]:
        """The id, path and git's path of each note that is one of these files, or a link to one."""
        # Following every note's path would take longer than the rest of the check.
        names = set(map(posixpath.basename, git_paths))
        symlinks = self.catalog.symlinks()
        for file in self.catalog.files() if git_paths else ():
            is_candidate = file.path.rpartition("/")[2] in names or file.id in symlinks
            if is_candidate and (git_path := self._git_path(file.path)) in git_paths:
                yield file.id, file.path, git_path

    def _git_path(self, path: str) -> str:
        """Empty for a file that is in no checkout, or in another."""
        real = Path(real_path(self.catalog.store.project.absolute(path)))
        is_ours = find_repository(real.parent) == self.repository
        return self.repository.relative(real) if is_ours else ""

    def _is_on_disk(self, path: str, blob: str) -> bool:
        try:
            return is_blob(blob, self.catalog.store.read_file(path))
        except UnreadableFile:
            return False

    def _read(self, blobs: dict[str, str]) -> dict[str, bytes]:
        contents = read_contents(self.repository, blobs.values())
        return {path: contents[blob] for path, blob in blobs.items() if blob in contents}
