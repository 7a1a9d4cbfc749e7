"""The latest of Cleanup's proposals, which its screen and the number on its tab share."""

import threading

from memtui.engine import Library, Proposal


class Proposals:
    """Works out a proposal once for each state of the store, on whichever thread asks first."""

    def __init__(self) -> None:
        self.latest: Proposal | None = None
        self._renewals = 0
        self._made_for: object = None
        self._lock = threading.Lock()

    def renew(self) -> None:
        """Have the next one worked out again. It also rests on use, the date and outside files."""
        self._renewals += 1

    def current(self, library: Library) -> Proposal:
        version = self._renewals, library.index.version(), library.checks.version
        with self._lock:
            if self.latest and version == self._made_for:
                return self.latest
        proposal = library.cleanup.propose(check=False)
        with self._lock:
            self.latest, self._made_for = proposal, version
        return proposal
