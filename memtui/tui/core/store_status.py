"""What the top right corner says about the store."""

from dataclasses import dataclass

from memtui.engine import Activity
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
    #: What the user is waiting for, once it has taken a while.
    working: str = ""
    #: Why there is no model, if there is none.
    no_model: str = ""
    outdated: int = 0
    #: For how many seconds `working` has gone on.
    waited: float = 0.0

    @property
    def share_done(self) -> float | None:
        """Of the background work, if its total is known."""
        return self.activity.done / self.activity.total if self.activity and self.activity.total else None

    def describe(self, *, brief: bool) -> str:
        if self.working:
            return f"{self.working}…" if self.waited < 1 else f"{self.working} {self.waited:.0f} s"
        if self.activity:
            return self.progress if brief or not self.mode else f"{self.mode} · {self.progress}"
        if self.memories is None:
            return ""
        return f"{self.mode} · {f'{self.memories:,}' if brief else counted(self.memories, 'memory')}"

    @property
    def progress(self) -> str:
        if not self.activity:
            return ""
        kind, done, *_ = self.activity
        if kind == "download":
            return f"model ↓ {short_size(done)}"
        return f"{'vectors' if kind == 'chunks' else kind} {self.share_done or 0:.0%}"
