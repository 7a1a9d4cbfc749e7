"""Date the memories that state no date: from git, else by a file time that few files share.

Git is asked about the others too, because a note that was committed lately is not stale.
"""

import os
import time
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from memtui.engine.base.clock import moment_at
from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.paths import is_absolute, join_path, real_path
from memtui.engine.base.progress import stage
from memtui.engine.base.workers import in_thread
from memtui.engine.git.contents import is_blob
from memtui.engine.git.file_dates import DateReader, FileDates
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import GitError, head_commit
from memtui.engine.index.freshness import changed_places
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.sources.source import locate
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import transaction
from memtui.engine.storage.index_writer import Dating, redate
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import dates
from memtui.engine.storage.tables.dates import DateRow, PlaceState

#: How long git may take over one repository. After that, its notes stay undated until a rebuild.
GIT_SECONDS = 20.0
# A clone or a copy writes at least so many files within so many seconds of each one.
_MANY_FILES, _CLOSE_SECONDS = 5, 2
_UNTRACKED = FileDates("", None, None)


class EarlyDates(NamedTuple):
    """What git is asked about the project's own repository while the notes are indexed."""

    repository: Repository
    commit: str
    #: By git's path.
    found: Future[dict[str, FileDates]]


def ask_early(store: Store, paths: Iterable[str]) -> EarlyDates | None:
    """Start to read the dates of these stored paths. `update_dates` reads any that this misses."""
    root = store.project.root
    repository = find_repository(root)
    commit = repository.head().commit if repository else ""
    if not (repository and commit):
        return None
    prefix = repository.prefix(root)
    inside = {prefix + path for path in paths if not is_absolute(path)}
    reader = DateReader(repository, commit, time.monotonic() + GIT_SECONDS)
    return EarlyDates(repository, commit, in_thread(lambda: reader.read(reader.blobs(inside))))


@stage("Reading dates from git")
def update_dates(store: Store, deadline: float | None, early: EarlyDates | None = None) -> None:
    """Date the memories that are due, or whose repository has changed.

    The caller holds the store's lock. What git has not answered by `deadline` is left for later.
    """
    stale = changed_places(store)
    states = dates.read_states(store.index)
    new_states = {place: state for place, state in states.items() if place not in stale}
    waiting = dates.due_or_at(store.index, stale)
    for place in stale.intersection(row.place for row in waiting):
        if move := _head_move(store, place, states[place], deadline):
            new_states[place] = move.state
            waiting = [row for row in waiting if row.place != place or move.bears_on(row)]
    rows: list[DateRow] = []
    for checkout in _by_checkout(store, waiting):
        before = states.get(checkout.place, PlaceState())
        expected = new_states.get(checkout.place)
        if expected and expected.fingerprint != checkout.state.fingerprint:
            continue  # it has changed just now, and only some of its notes are here
        found, state = checkout.look_up(before, deadline, early)
        folders = checkout.folders.union(before.folders if expected else ())
        new_states[checkout.place] = state._replace(folders=sorted(folders))
        rows += found
    with transaction(store.index):
        if new_states != states:
            dates.remove_unindexed(store.index)
        dates.write(store.index, rows)
        dates.write_states(store.index, new_states)
        redate(store.index, _datings(store, rows))


class _HeadMove(NamedTuple):
    """A few commits by which a repository has changed, in a place that is otherwise as it was."""

    state: PlaceState
    #: The names of the files that they touched. By its name, a note that has moved is found too.
    names: set[str]

    def bears_on(self, row: DateRow) -> bool:
        if row.due or not row.git_path:
            return True
        return basename(row.git_path) in self.names or basename(row.path) in self.names


def _head_move(
    store: Store, place: str, before: PlaceState, deadline: float | None
) -> _HeadMove | None:
    """What has happened to a place. None if all its notes must be dated again."""
    folders = (store.project.absolute(folder) for folder in {place, *before.folders})
    repository, *others = {find_repository(Path(real_path(folder))) for folder in folders}
    if others or not repository or store.project.relative(repository.top) != place:
        return None
    if not before.commit or before.shallow != repository.ancestry_stamp():
        return None
    fingerprint = repository.fingerprint()
    limit = time.monotonic() + GIT_SECONDS
    try:
        head = head_commit(repository)
        if not head:
            return None
        reader = DateReader(repository, head, min(limit, deadline or limit))
        touched = reader.touched_since(before.commit)
    except GitError:  # the earlier commit may have been pruned
        return None
    if touched is None:
        return None
    state = before._replace(fingerprint=fingerprint, commit=head)
    return _HeadMove(state, set(map(basename, touched)))


class _Checkout:
    """The notes in one repository, or in one source outside any."""

    def __init__(self, store: Store, place: str, repository: Repository | None) -> None:
        self.store = store
        self.place = place
        self.repository = repository
        self.state = (
            PlaceState(repository.fingerprint(), repository.ancestry_stamp())
            if repository
            else PlaceState()
        )
        #: Each note, and its path from the repository's top.
        self.notes: list[tuple[DateRow, str]] = []
        self.folders: set[str] = set()

    def look_up(
        self, before: PlaceState, deadline: float | None, early: EarlyDates | None
    ) -> tuple[list[DateRow], PlaceState]:
        """The rows that are due or have changed, and the state that they are true for."""
        if self.repository is None:
            return self._rows({}), self.state
        since = before.commit if before.shallow == self.state.shallow else ""
        known = {
            row.git_path: FileDates(row.blob, row.written, row.changed)
            for row, _ in self.notes
            if since and row.git_path and row.place == self.place
        }
        is_current = before.fingerprint == self.state.fingerprint
        if is_current and all(path in known for _, path in self.notes):
            return self._rows(known), before
        limit = time.monotonic() + GIT_SECONDS
        head = ""
        try:
            head = head_commit(self.repository) or ""
            # The indexing may have left it too little of the machine. Then git is asked anew.
            if early and early.repository == self.repository and not early.found.exception():
                since, known = early.commit, early.found.result()
            reader = DateReader(self.repository, head, min(limit, deadline or limit))
            found = self._ask(reader, since, known) if head else {}
            return self._rows(found), self.state._replace(commit=head)
        except GitError as error:
            if error.reason != "timed-out":
                return self._rows(known), self.state._replace(
                    lacked_git=error.reason == "not-installed"
                )
            if deadline is not None and deadline < limit:
                return [row._replace(due=True) for row in self._rows(known)], before
            # They count as known, or git would be given as long again after every commit.
            undated = {path: _UNTRACKED for _, path in self.notes}
            return self._rows(undated | known), self.state._replace(commit=head)

    def _ask(
        self, reader: DateReader, since: str, known: dict[str, FileDates]
    ) -> dict[str, FileDates]:
        wanted = {
            candidate for row, path in self.notes for candidate in self._candidates(row, path)
        }
        if since:
            try:
                return reader.update(reader.blobs(wanted), since, known)
            except GitError as error:
                if error.reason != "failed":  # else that commit may have been pruned
                    raise
        return reader.read(reader.blobs(wanted))

    def _candidates(self, row: DateRow, path: str) -> tuple[str, ...]:
        """A note that has moved keeps the dates of its old path until the move is committed."""
        has_moved = row.git_path not in ("", path) and row.place == self.place
        is_vacant = has_moved and not os.path.lexists(
            self.store.project.absolute(self.place) / row.git_path
        )
        return (path, row.git_path) if is_vacant else (path,)

    def _rows(self, found: dict[str, FileDates]) -> list[DateRow]:
        rows = []
        for old, path in self.notes:
            git_path = next(
                (candidate for candidate in self._candidates(old, path) if candidate in found), ""
            )
            blob, written, changed = found.get(git_path, _UNTRACKED)
            row = old._replace(
                due=False,
                place=self.place,
                git_path=git_path,
                blob=blob,
                written=written,
                changed=changed,
            )
            if row != old:
                is_dated_by_git = bool(blob) and row.file_time != dates.STATED
                rows.append(row._replace(edited=is_dated_by_git and self._differs(row)))
        return rows

    def _differs(self, row: DateRow) -> bool:
        """Whether the file is not what was committed."""
        try:
            return not is_blob(row.blob, self.store.read_file(row.path))
        except UnreadableFile:
            return False


def _by_checkout(store: Store, rows: list[DateRow]) -> Collection[_Checkout]:
    """Group the notes by their repository.

    A link counts as its target, and a note in a submodule belongs to that.
    """
    if not rows:
        return []
    project, sources = store.project, find_sources(store.project, store.settings)
    links = Catalog(store).symlinks()

    @cache
    def surroundings(folder: str) -> tuple[Repository | None, str, str]:
        real = Path(real_path(folder))
        if repository := find_repository(real):
            return repository, project.relative(repository.top), repository.prefix(real)
        return None, "", ""

    checkouts: dict[str, _Checkout] = {}
    for row in rows:
        file = join_path(project.root, row.path)
        folder, name = os.path.split(real_path(file) if row.memory_id in links else file)
        repository, place, prefix = surroundings(folder)
        home = locate(sources, row.path)
        base = home[0].base if home else "."
        place = place or base
        if place not in checkouts:
            checkouts[place] = _Checkout(store, place, repository)
        checkouts[place].notes.append((row, prefix + name))
        is_in_same_repository = surroundings(join_path(project.root, base))[0] == repository
        checkouts[place].folders.add(base if is_in_same_repository else place)
    return checkouts.values()


def _datings(store: Store, rows: list[DateRow]) -> dict[int, Dating]:
    """The dates of these rows, and of those whose file time they have made a common one."""
    rows = [row for row in rows if row.file_time != dates.STATED]
    timed = [row.file_time for row in rows if row.edited or not row.blob]
    times: list[int] = []
    if timed:
        first, last = min(timed) - _CLOSE_SECONDS, max(timed) + _CLOSE_SECONDS
        rows = [*rows, *dates.timed_between(store.index, max(first, 0), last)]
        times = Catalog(store).file_times(first - _CLOSE_SECONDS, last + _CLOSE_SECONDS)

    def is_shared(moment: int) -> bool:
        return (
            bisect_right(times, moment + _CLOSE_SECONDS)
            - bisect_left(times, moment - _CLOSE_SECONDS)
            >= _MANY_FILES
        )

    return {row.memory_id: _dating(row, is_shared(row.file_time)) for row in rows}


def _dating(row: DateRow, is_time_shared: bool) -> Dating:
    if row.written:
        edited = row.file_time if row.edited and not is_time_shared else 0
        return Dating(
            "git", moment_at(row.written), moment_at(max(row.written, row.changed or 0, edited))
        )
    # A committed file with no date is as old as a shallow clone's edge, or older. Its time is that
    # of the checkout.
    return Dating("none" if row.blob or is_time_shared else "file", moment_at(row.file_time), None)
