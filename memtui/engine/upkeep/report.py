"""What a round of maintenance did, or would do."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memtui.engine.base.formatting import counted
from memtui.engine.base.memory import Memory
from memtui.engine.findings.finding import Finding


class Adjustment(NamedTuple):
    memory: Memory
    #: Its new importance. The old one is `memory.importance`.
    importance: float


class Merge(NamedTuple):
    sources: list[Memory]
    #: Of the new memory. In a dry run it has no id.
    id: int | None
    path: str
    title: str
    sensitivity: str


@dataclass
class MaintenanceReport:
    dry_run: bool = False
    adjusted: list[Adjustment] = field(default_factory=list)
    expired: list[Memory] = field(default_factory=list)
    merged: list[Merge] = field(default_factory=list)
    #: What maintenance may not do by itself, and leaves to the cleanup review.
    proposed: list[Finding] = field(default_factory=list)
    #: The journal's operations, in order. Importance moves in one, and files in another.
    operations: list[int] = field(default_factory=list)
    #: False if time ran out. The next round goes on from there.
    complete: bool = True

    @property
    def raised(self) -> list[Adjustment]:
        return [change for change in self.adjusted if change.importance > change.memory.importance]

    @property
    def lowered(self) -> list[Adjustment]:
        return [change for change in self.adjusted if change.importance < change.memory.importance]

    @property
    def summary(self) -> str:
        """What changed, as in `raised the importance of 2 memories`. Empty if nothing did."""
        moves = {"raised": self.raised, "lowered": self.lowered}
        parts = [
            f"{verb} the importance of {counted(len(changes), 'memory')}"
            for verb, changes in moves.items()
            if changes
        ]
        return ", ".join(filter(None, (*parts, self.summary_of_files)))

    @property
    def summary_of_files(self) -> str:
        sources = sum(len(merge.sources) for merge in self.merged)
        parts = []
        if self.expired:
            parts.append(f"removed {len(self.expired)} expired")
        if sources:
            parts.append(f"merged {counted(sources, 'memory')} into {len(self.merged)}")
        return ", ".join(parts)

    def to_json(self) -> dict[str, Any]:
        def moves(changes: list[Adjustment]) -> list[dict[str, Any]]:
            return [
                _named(c.memory) | {"from": round(c.memory.importance, 4), "to": c.importance}
                for c in changes
            ]

        return {
            "dry_run": self.dry_run,
            "raised": moves(self.raised),
            "lowered": moves(self.lowered),
            "expired": list(map(_named, self.expired)),
            "merged": [
                merge._asdict() | {"sources": list(map(_named, merge.sources))}
                for merge in self.merged
            ],
            "proposed": [_proposed_json(finding) for finding in self.proposed],
            "operations": self.operations,
            "complete": self.complete,
        }


def _named(memory: Memory) -> dict[str, Any]:
    return {"id": memory.id, "path": memory.path, "title": memory.title}


def _proposed_json(finding: Finding) -> dict[str, Any]:
    memories = [_named(memory) for memory in finding.memories]
    return {"memories": memories, "reason": finding.reason, "detail": finding.evidence}
