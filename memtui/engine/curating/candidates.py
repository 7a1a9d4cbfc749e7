"""Find the memories that may be outdated, each with its evidence."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memtui.engine.clock import DAY, day_number, day_number_at
from memtui.engine.curating.lookalikes import find_lookalikes
from memtui.engine.display import counted, short_date
from memtui.engine.memory import PROTECTED_TIERS, TIERS, Memory
from memtui.engine.reading.template import has_substance, line_key
from memtui.engine.storing.catalog import UNUSED, Catalog
from memtui.engine.storing.chunk_ids import MEMORY_SHIFT, TEMPLATE_BIT, id_range
from memtui.engine.storing.database import read_meta

#: Each reason, and what it means.
REASONS = {
    "duplicate": "The same text as another memory, apart from template; one copy always stays",
    "empty": "Nothing but template",
    "expired": "Past the time to live that its author set",
    "temporary": "Marked temporary, and its time is up",
    "deprecated": "Marked deprecated",
    "low-confidence": "Voted down",
    "stale": "Old and seldom loaded",
    "similar": "A near-copy or a possible conflict; never removed in bulk",
}


@dataclass
class Candidate:
    memory: Memory
    #: Each reason that applies, and the evidence for it.
    reasons: dict[str, str] = field(default_factory=dict)
    #: The memory that it duplicates or resembles.
    twin: Memory | None = None

    @property
    def protected(self) -> bool:
        """It can be removed only on its own, in a review."""
        return self.memory.tier in PROTECTED_TIERS or self.memory.foreign

    def to_json(self) -> dict[str, Any]:
        memory = {key: getattr(self.memory, key) for key in ("id", "path", "title", "tier")}
        twin = self.twin.id if self.twin else None
        return memory | {"reasons": list(self.reasons), "evidence": self.reasons, "twin": twin}


class CandidateFinder:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.settings = catalog.store.settings.cleanup
        self.now = self.store.clock()
        self.counting_since = float(read_meta(self.store.state, "counting_since"))
        self.memories = {memory.id: memory for memory in catalog.memories()}
        self.links = {row[0] for row in self.store.index.execute("SELECT id FROM details WHERE is_link")}

    def find(self, *, lookalikes: bool) -> list[Candidate]:
        found = {key: Candidate(memory, dict(self._by_standing(memory))) for key, memory in self.memories.items()}
        empty = set(self._empty())
        for key in empty:
            found[key].reasons["empty"] = "no text of its own"
        for survivor, *copies in self.duplicate_groups(excluding=empty):
            for copy in copies:
                found[copy.id].reasons["duplicate"] = f"same text as {survivor.id}, “{survivor.title}”, which stays"
                found[copy.id].twin = survivor
        if lookalikes:
            distinct = [c.memory for key, c in found.items() if not (c.twin or key in empty or key in self.links)]
            for older, newer, evidence in find_lookalikes(self.catalog, distinct):
                found[older.id].reasons["similar"], found[older.id].twin = evidence, newer
        usage = self.catalog.usage()
        candidates = [
            c for key, c in found.items() if c.reasons and (usage.get(key, UNUSED).kept_until or 0) <= self.now
        ]
        return sorted(candidates, key=lambda candidate: (candidate.memory.date, candidate.memory.id))

    def duplicate_groups(self, excluding: set[int]) -> list[list[Memory]]:
        """Each group of equal texts, the one to keep first. A link is never a copy of its target."""
        groups: dict[tuple[str, ...], list[Memory]] = defaultdict(list)
        for key, essence in self.store.index.execute(
            "SELECT id, essence FROM details WHERE essence != '' AND NOT is_link"
        ):
            if key in self.memories and key not in excluding:
                memory = self.memories[key]
                groups[essence, memory.scope, memory.user, memory.sensitivity].append(memory)
        project = self.store.project
        linked = {project.relative(os.path.realpath(project.absolute(self.memories[key].path))) for key in self.links}

        def dispensability(memory: Memory) -> tuple[object, ...]:
            doomed = bool(memory.expires) or memory.tier in ("temporary", "deprecated")
            unwanted = (
                memory.path not in linked,
                doomed,
                bool(memory.origin),
                TIERS.index(memory.tier),
                memory.archived,
            )
            return (*unwanted, -memory.confidence, -memory.loads, memory.date, memory.id)

        return [sorted(group, key=dispensability) for group in groups.values() if len(group) > 1]

    def _by_standing(self, memory: Memory) -> Iterator[tuple[str, str]]:
        settings = self.settings
        today = day_number_at(self.now)
        age = today - max(day_number(memory.date), day_number_at(memory.refreshed) if memory.refreshed else 0)
        if memory.expires and day_number(memory.expires) <= today:
            yield "expired", f"expired on {short_date(memory.expires)}"
        if memory.tier == "deprecated":
            yield "deprecated", "its tier is deprecated"
        if memory.tier in PROTECTED_TIERS or memory.foreign:
            return
        if memory.tier == "temporary" and age > settings.temporary_days:
            yield "temporary", f"temporary, and {counted(int(age), 'day')} old"
        if memory.confidence < settings.low_confidence:
            yield ("low-confidence", f"confidence {memory.confidence:.2f} after {counted(memory.votes, 'vote')}")
        if age > settings.stale_days and memory.loads < settings.stale_loads:
            since = short_date(datetime.fromtimestamp(self.counting_since))
            yield "stale", f"{counted(int(age), 'day')} old, {counted(memory.loads, 'load')} since {since}"

    @property
    def loads_are_meaningful(self) -> bool:
        """An old store starts with no loads at all, which says nothing about its memories."""
        return self.now - self.counting_since >= self.settings.stale_days * DAY

    def _empty(self) -> Iterator[int]:
        index = self.store.index
        for (key,) in index.execute("SELECT id FROM memories WHERE chunks = 1").fetchall():
            if key in self.memories and not self.memories[key].description and self._is_blank(self.memories[key]):
                yield key
        generated = f"SELECT DISTINCT id >> {MEMORY_SHIFT} FROM chunks WHERE id & {TEMPLATE_BIT}"
        for (key,) in index.execute(generated).fetchall():
            rows = index.execute("SELECT section, body FROM chunks WHERE id > ? AND id <= ?", id_range(key))
            lines = ((row["section"], line) for row in rows for line in row["body"].split("\n"))
            if key in self.memories and not any(self._says_something(*pair) for pair in lines):
                yield key

    def _is_blank(self, memory: Memory) -> bool:
        """A title alone can be the whole memory."""
        path = self.store.project.absolute(memory.path)
        return os.path.exists(path) and b"title" not in self.catalog.read(memory).lower()

    def _says_something(self, section: str, line: str) -> bool:
        # An overview that many files share is still someone's words: that is a duplicate, which leaves a survivor.
        is_prose_overview = section.lower() == "overview" and line[:1].isalnum()
        return has_substance(line) and (is_prose_overview or not self.catalog.is_recurring(line_key(line)))
