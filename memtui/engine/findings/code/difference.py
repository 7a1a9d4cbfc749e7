"""Work out which grounds may have stopped holding since the last check."""

import json
import math
import posixpath
from collections.abc import Collection, Iterable, Iterator, Set
from typing import NamedTuple

from memtui.engine.base.paths import join_path
from memtui.engine.findings.code import grounds
from memtui.engine.git.contents import read_contents, staged_paths
from memtui.engine.git.log import Commit, PathChange, read_differences, read_log
from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import GitError
from memtui.engine.markdown.link_labels import NAME_KINDS
from memtui.engine.sources.globs import Glob
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.tables.check_grounds import HeldGrounds
from memtui.engine.storage.tables.problems import indexed_since

#: After more changes to files than this, it is as quick to check every note.
_MOST_CHANGES = 3000
_MAX_FILE = 20_000_000


class Footing(NamedTuple):
    """The state of things for which the cached findings hold."""

    #: A digest of what every note rests on, such as the rules and the project's place.
    setting: str
    head: str
    #: Each staged change, without its commit.
    staged: list[list[str]]
    #: The revision of the index of notes, and how many it has.
    notes: list[int]
    #: Differs once git has fetched a pack.
    objects: float
    #: What the checks have seen on disk, as `Disk.seen` has it.
    disk: dict[str, str]

    @classmethod
    def from_json(cls, rest: str, disk: str) -> "Footing | None":
        try:
            return cls._make([*json.loads(rest), json.loads(disk)])
        except (ValueError, TypeError):
            return None

    def to_json(self, old: "Footing | None") -> tuple[str, str | None]:
        """All but the disk, and the disk if it differs from the old one's: it is large."""
        is_same = old is not None and old.disk == self.disk
        return json.dumps(self[:-1]), None if is_same else json.dumps(self.disk)


class CodeDifference:
    """What has happened between two footings of one setting, as the grounds that it shakes."""

    def __init__(self, catalog: Catalog, repository: Repository | None, held: HeldGrounds) -> None:
        self.catalog = catalog
        self.repository = repository
        self.held = held

    def _of_kind(self, kind: str) -> list[tuple[str, str]]:
        """Each ground of one kind that any note rests on, and what it is about."""
        return [(one, one.partition("\t")[2]) for one in self.held.starting(f"{kind}\t")]

    def between(self, old: Footing, new: Footing) -> Iterator[str]:
        changed = [path for path, seen in old.disk.items() if new.disk[path] != seen]
        yield from self._below(changed)
        for path in changed:
            # A folder that only has other entries has neither come nor gone.
            if not (grounds.has_entries(old.disk[path]) and grounds.has_entries(new.disk[path])):
                yield from grounds.paths_ending(path, goes=bool(old.disk[path]))
        if old.notes != new.notes:
            yield from self.of_notes(indexed_since(self.catalog.store, old.notes[0]))
        if old.objects != new.objects:
            yield grounds.SAME_OBJECTS
        if self.repository and (old.head, old.staged) != (new.head, new.staged):
            try:
                yield from self._of_code(self.repository, old, new)
            except GitError:  # the old commit may be gone
                yield grounds.EVERYTHING

    def of_paths(self, paths: Iterable[str], *, go: bool) -> Iterator[str]:
        """The grounds that are shaken when these absolute paths come, or `go`."""
        moved = list(paths)
        for path in moved:
            yield from grounds.paths_ending(path, goes=go)
        yield from self._below(moved)

    def _below(self, moved: list[str]) -> Iterator[str]:
        top = self.repository.top.as_posix() if self.repository else ""
        all_moved = "\n".join(moved) + "\n"
        for ground, about in self._of_kind("below") if moved else ():
            folder, part, pattern = about.rsplit("\t", 2)
            if part not in all_moved:
                continue
            start = posixpath.join(top, folder)
            near = [
                path.removeprefix(f"{top}/")
                for path in moved
                if path.startswith(start) and part in f"{path}\n"
            ]
            if near and (not pattern or any(map(Glob(pattern).matches, near))):
                yield ground

    def of_notes(self, changed: set[int]) -> Iterator[str]:
        """The grounds that are shaken by these new or edited notes, and by any that have gone."""
        yield grounds.SAME_NOTES
        unchanged = {str(memory_id) for memory_id in self.catalog.ids() - changed}
        yield from (ground for ground, about in self._of_kind("note") if about not in unchanged)
        for memory_id in changed:
            yield from map(grounds.note_name, self.catalog.labels_of(memory_id, NAME_KINDS))

    def of_staging(
        self, gone: Iterable[str], texts: Collection[str], disk: grounds.Disk
    ) -> Iterator[str]:
        """The grounds that hold otherwise in the next commit than on disk.

        `gone` are git's paths of what the commit removes, and `texts` the stored paths of the notes
        that differ between the two.
        """
        assert self.repository is not None
        top = self.repository.top.as_posix()
        root = self.catalog.store.project.root.as_posix()
        yield from self.of_paths(filter(disk.look, (f"{top}/{path}" for path in gone)), go=True)
        for path in texts:
            yield from grounds.paths_ending(join_path(root, path), goes=True)
        if differing := {memory_id for path in texts for memory_id in self.catalog.ids_at(path)}:
            yield from self.of_notes(differing)

    def _of_code(self, repository: Repository, old: Footing, new: Footing) -> Iterator[str]:
        yield grounds.SAME_CODE
        commits = []
        if old.head != new.head:
            span = [f"{old.head}...{new.head}"]
            commits = read_log(repository, span, "--diff-merges=first-parent", "--no-renames")
        earliest = _earliest_effect(commits, old.head, new.head)
        yield from (ground for ground, time in self._of_kind("clock") if float(time) >= earliest)

        if any(len(commit.parent_ids) > 1 for commit in commits):
            # A merge is compared with its first parent, and so hides what it dropped from another.
            [overall] = read_differences(repository, [(old.head, new.head)], [])
            commits.append(Commit("", 0, changes=overall))
        changes = _changes(commits, old, new)
        # Where a submodule only moves on, the project's own history learns nothing.
        files = [
            change for change in changes if not (change.is_submodule and change.old and change.new)
        ]
        if len(files) > _MOST_CHANGES or any(change.is_submodule for change in files):
            yield grounds.EVERYTHING
            return
        for change in changes:
            yield from (grounds.content(change.path), grounds.lines(change.path))
        moved = {change.path for change in files if not (change.old and change.new)}
        present = staged_paths(repository) if moved else set()
        # A merge may leave out what its branch added, and then nothing shows as a removal.
        removed = {change.path for change in files if not change.new} | (moved - present)
        unsteady = unsteady_folders(moved, present)
        gone = removed | (unsteady & _folders(removed))
        top = repository.top.as_posix()
        yield from self.of_paths((f"{top}/{path}" for path in gone), go=True)
        yield from self.of_paths((f"{top}/{path}" for path in (moved | unsteady) - gone), go=False)
        yield from self._of_contents(repository, files)

    def _of_contents(self, repository: Repository, changes: list[PathChange]) -> Iterator[str]:
        """Ask the finders what these changes mean. With nothing new, they are never imported."""
        from memtui.engine.findings.code.judging import shaken_by
        from memtui.engine.findings.code.note import FileEdit

        blobs = {blob for change in changes for blob in (change.old, change.new) if blob}
        contents = read_contents(repository, blobs, _MAX_FILE)
        if len(contents) < len(blobs):
            yield grounds.EVERYTHING
            return
        for change in changes:
            edit = FileEdit(change.path, contents.get(change.old), contents.get(change.new))
            yield from shaken_by(edit, self.held)


def staged_rows(staged: Commit) -> list[list[str]]:
    """The staged changes as a `Footing` keeps them."""
    return [
        [
            change.path,
            change.old,
            change.new,
            change.moved_to,
            "submodule" if change.is_submodule else "",
        ]
        for change in staged.changes
    ]


def _changes(commits: list[Commit], old: Footing, new: Footing) -> list[PathChange]:
    """Each change to a file between two footings. One that was taken back is given in reverse."""
    nowhere = Commit("", 0)

    def staged_only(rows: list[list[str]], others: list[list[str]]) -> set[PathChange]:
        return {
            PathChange(nowhere, path, before, after, is_submodule=bool(kind))
            for path, before, after, _, kind in set(map(tuple, rows)) - set(map(tuple, others))
        }

    done = staged_only(new.staged, old.staged)
    undone = staged_only(old.staged, new.staged)
    left_behind: set[PathChange] = set()
    for commit in commits:
        changes = (change._replace(commit=nowhere) for change in commit.changes)
        (left_behind if commit.is_left else done).update(changes)
    undone = (undone - done) | left_behind
    return [*done, *(change._replace(old=change.new, new=change.old) for change in undone)]


def _earliest_effect(commits: list[Commit], old: str, new: str) -> float:
    """From which time on HEAD's own line of commits may differ."""
    added = {commit.id: commit for commit in commits if not commit.is_left}
    earliest = math.inf
    while new in added and added[new].parent_ids:
        earliest = min(earliest, added[new].time)
        new = added[new].parent_ids[0]
    return earliest if new == old else -math.inf


def unsteady_folders(moved: set[str], present: Set[str]) -> set[str]:
    """The folders of these files that may have come or gone, since they hold no other."""
    return _folders(moved) - _folders(present - moved)


def _folders(files: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
