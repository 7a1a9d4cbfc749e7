"""The record that a change leaves in the journal."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from memtui.engine.base.paths import StoredPath
from memtui.engine.storage.file_swap import FileState

Row = dict[str, Any]
OperationKind = Literal[
    "save", "set", "edit", "vote", "triggers", "fact", "move", "rename", "merge", "trim", "cut", "promote", "fix",
    "dismiss", "forget", "cleanup", "maintain", "consolidate", "purge", "import", "checkpoint", "restore", "revert",
    "undo", "audit",
]  # fmt: skip

#: The tables of the state that an operation may change, and the columns of each one's key.
ROW_KEYS = {
    "usage": ("memory_id",),
    "overrides": ("memory_id",),
    "learned": ("memory_id", "phrase"),
    "dismissals": ("memory_id", "key"),
    "verdicts": ("memory_id", "key"),
    "facts": ("id",),
    "checkpoints": ("id",),
}
_ROW_NAMES = {
    "usage": "counts",
    "overrides": "settings",
    "learned": "learned trigger",
    "dismissals": "findings",
    "verdicts": "verdicts",
}


class FileChange(NamedTuple):
    """What an operation did at one path. None stands for no file."""

    memory_id: int | None
    path: StoredPath
    title: str
    before: FileState | None
    after: FileState | None

    @property
    def action(self) -> Literal["added", "changed", "removed"]:
        if not self.before:
            return "added"
        return "changed" if self.after else "removed"


class RowChange(NamedTuple):
    """What an operation did to one row of the state. None stands for no row."""

    memory_id: int | None
    table: str
    key: Row
    before: Row | None
    after: Row | None

    @property
    def subject(self) -> str:
        """What the row holds, in a user's words: `counts of memory 12`."""
        if self.table in _ROW_NAMES:
            phrase = f" “{self.key['phrase']}”" if "phrase" in self.key else ""
            return f"{_ROW_NAMES[self.table]}{phrase} of memory {self.memory_id}"
        row = self.before or self.after or {}
        fact = " ".join(
            str(row[part]) for part in ("subject", "predicate", "object") if part in row
        )
        label = row.get("name", fact)
        return f"{self.table.removesuffix('s')} {label or self.key['id']}"


@dataclass
class Operation:
    """One entry of the journal."""

    id: int
    time: float
    kind: OperationKind
    #: The front end that asked for it: `app`, `cli`, `agent`, `hook` or `api`.
    actor: str
    summary: str
    undoes: int | None = None
    #: The undo that took it back, unless that was undone in turn.
    undone_by: int | None = None
    #: The git branch that was checked out, if that is known.
    branch: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
