"""One row of the inbox."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from memtui.engine.base.formatting import counted, iso_time
from memtui.engine.base.paths import StoredPath

Kind = Literal["added", "edited", "removed"]


@dataclass(frozen=True)
class InboxItem:
    """How a memory differs from its last accepted text."""

    id: int
    path: StoredPath
    change: Kind
    title: str
    #: When the file was written. For a removal, when it was noticed, unless git or the hook knows
    #: better.
    time: float
    #: The hashes of the text that a revert brings back, and of the file now. Empty where there is
    #: none.
    before: str
    after: str
    #: Where the accepted text was, which differs from `path` after a rename.
    accepted_path: str
    is_instructions: bool = False
    #: An agent's client, a commit's author, `agent` for the MCP server, or `git`. Empty if nobody
    #: knows.
    by: str = ""
    commit: str = ""
    #: What git did, if git wrote the file: `checkout: moving from main to fix`.
    git: str = ""

    @property
    def parts(self) -> tuple["InboxItem", ...]:
        return (self,)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "path": self.path,
            "change": self.change,
            "title": self.title,
            "date": iso_time(self.time),
            "by": self.by or None,
            "commit": self.commit or None,
            "git": self.git or None,
        }


@dataclass(frozen=True)
class GitChanges:
    """Everything that switching branch, pulling or stashing did, as one row.

    Git has both sides of each.
    """

    #: Latest first.
    parts: tuple[InboxItem, ...]

    by = "git"

    @property
    def time(self) -> float:
        return self.parts[0].time

    @property
    def git(self) -> str:
        return self.parts[0].git

    @property
    def title(self) -> str:
        return f"{counted(len(self.parts), 'memory')} changed by git"

    def to_json(self) -> dict[str, Any]:
        """The row as JSON, with the keys of a single change, so that all rows read alike."""
        whole = {"id": None, "path": ".", "change": "edited", "title": self.title}
        return self.parts[0].to_json() | whole | {"files": [part.to_json() for part in self.parts]}


InboxRow = InboxItem | GitChanges


def count_kinds(changes: Iterable[InboxItem]) -> str:
    """How many changes there are of each kind, as in `2 added, 1 removed`."""
    kinds = Counter(change.change for change in changes)
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
