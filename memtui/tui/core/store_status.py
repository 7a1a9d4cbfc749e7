"""What the bars say about the store."""

from dataclasses import dataclass, field

from memtui.engine import Activity, Library
from memtui.engine.base.formatting import counted, short_size


@dataclass
class StoreStatus:
    memories: int | None = None
    #: The mode that answered the latest search.
    mode: str = ""
    #: Whether the first pass over the files is done.
    indexed: bool = False
    #: Background work in progress.
    activity: Activity | None = None
    #: The check against the code, which runs beside that work and is shown before it.
    checking: Activity | None = None
    #: How often that check has run to its end.
    checks_ended: int = 0
    #: How far the audit is that runs, in words.
    auditing: str = ""
    #: What the user is waiting for.
    working: str = "working"
    #: Why there is no model, if there is none.
    no_model: str = ""
    #: What waits in Cleanup, and in History.
    outdated: int = 0
    changes: int = 0
    #: Whether a client in use misses text that is meant for it.
    has_unloaded: bool = False
    #: The memories that cite what is gone, and those that say they are replaced.
    drifted: set[int] = field(default_factory=set)
    superseded: set[int] = field(default_factory=set)
    #: How much is in the basket, in words. Kept here because the bars are drawn often.
    basket: str = ""
    #: For how many seconds keys have been held back, once that is long enough to notice.
    waited: float = 0.0

    @property
    def is_checking(self) -> bool:
        """Whether findings may still be on their way."""
        is_empty = self.indexed and not self.memories
        return bool(self.checking) or not (self.checks_ended or is_empty)

    def lacks_findings(self, library: Library) -> bool:
        """Whether a note has been edited since it was checked.

        The first check may take long, so what there is before its end counts as complete.
        """
        return bool(self.checks_ended and library.checks.coverage().unread)

    @property
    def under_way(self) -> Activity | None:
        return self.checking or self.activity

    @property
    def share_done(self) -> float | None:
        """How much of the background work is done, if its total is known."""
        work = self.under_way
        return work.done / work.total if work and work.total else None

    def sign_on(self, tab: str) -> str:
        """What a tab shows after its name, if something waits there."""
        if tab == "startup":
            return "!" if self.has_unloaded else ""
        waiting = {"cleanup": self.outdated, "history": self.changes}.get(tab, 0)
        if waiting >= 1000:
            return "1k+"
        return str(waiting) if waiting else ""

    def describe(self, *, brief: bool) -> str:
        if self.waited:
            return f"{self.working}…" if self.waited < 1 else f"{self.working} {self.waited:.0f} s"
        if self.auditing:
            return self.auditing
        if self.under_way:
            return self.progress if brief or not self.mode else f"{self.mode} · {self.progress}"
        if self.memories is None:
            return ""
        count = f"{self.memories:,}" if brief else counted(self.memories, "memory")
        return f"{self.mode} · {count}"

    @property
    def progress(self) -> str:
        if not self.under_way:
            return ""
        kind, done, *_ = self.under_way
        if kind == "download":
            return f"model ↓ {short_size(done)}"
        return f"{'vectors' if kind == 'chunks' else kind} {self.share_done or 0:.0%}"
