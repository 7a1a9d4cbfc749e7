"""One store's index, as those above it keep it up to date and ask it simple things."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from memtui.engine.index.freshness import RefreshReport, find_lag
from memtui.engine.index.refresh import healing, rebuild, refresh
from memtui.engine.index.timed_refresh import CaughtUp, catch_up, follow_commits
from memtui.engine.sources.kept_listing import KeptListing
from memtui.engine.storage import known_projects
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import last_ids
from memtui.engine.storage.tables.unaccepted import inbox_version

if TYPE_CHECKING:
    from memtui.engine.index.indexer import Progress

T = TypeVar("T")


class Index:
    """Each call carries on if the store has been replaced, or the index turns out to be corrupt."""

    def __init__(self, catalog: Catalog, *, is_guest: bool = False) -> None:
        self._catalog = catalog
        self._store = catalog.store
        self._is_guest = is_guest
        self._kept: KeptListing | None = None

    def keep_listing(self) -> None:
        """Make refreshes quicker from the second on, for a server, which has one at each call."""
        self._kept = KeptListing()

    def reading(self, read: Callable[[], T]) -> T:
        """Run any other read with that protection."""
        return healing(self._store, read, reading=True)

    def count(self) -> int:
        return self.reading(self._catalog.count)

    def version(self) -> object:
        """A value that differs whenever a memory, the journal, a checkpoint or the inbox does."""

        def read() -> object:
            state = self._store.state
            return self._catalog.version, last_ids(state), inbox_version(state)

        return self.reading(read)

    def is_behind(self) -> bool:
        """Whether any file differs. Cheaper than `refresh`, which also asks about git's dates."""
        return bool(healing(self._store, lambda: find_lag(self._store)))

    def refresh(
        self,
        paths: Iterable[str | Path] | None = None,
        progress: "Progress | None" = None,
        wait: float | None = None,
    ) -> RefreshReport:
        """See `Library.refresh`."""
        relative = self._store.project.relative
        stored: list[str] | None = None if paths is None else [relative(path) for path in paths]
        work = partial(refresh, self._store, stored, progress, wait, kept=self._kept)
        report = healing(self._store, work)
        self._remember_project()
        return report

    def refresh_notes(self) -> RefreshReport:
        """Refresh all but the skills, which a search leaves out unless it names them."""
        report = healing(self._store, lambda: refresh(self._store, skills=False))
        self._remember_project()
        return report

    def follow_commits(self, deadline: float | None = None) -> None:
        """Date the notes again if their repository has changed. If not, this takes a moment."""
        healing(self._store, lambda: follow_commits(self._store, deadline))

    def refresh_until(self, deadline: float) -> CaughtUp:
        """Index until `time.monotonic()` passes the deadline, keeping what is done."""
        caught_up = healing(self._store, lambda: catch_up(self._catalog, deadline, self._kept))
        self._remember_project()
        return caught_up

    def rebuild(self, progress: "Progress | None" = None) -> RefreshReport:
        """Read every file again. Ids, counts, history and unchanged texts' vectors are kept."""
        return healing(self._store, lambda: rebuild(self._store, progress))

    def _remember_project(self) -> None:
        """Put the project on the user's list, once it has a store and a memory."""
        if self._is_guest or self._store.location.kind == "provisional":
            return
        root = self._store.project.root
        if not known_projects.is_known(root) and self.count():
            known_projects.remember(root)
