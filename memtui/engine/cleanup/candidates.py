"""Find the memories that may be outdated, each with its evidence."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from memtui.engine.base.clock import DAY, day_number, day_number_at
from memtui.engine.base.formatting import counted, short_date
from memtui.engine.base.memory import TIERS, Memory
from memtui.engine.cleanup.emptiness import find_empty, notes_in_template
from memtui.engine.cleanup.topics import Topic, find_topics, keywords_of, own_text
from memtui.engine.sources.sources import is_local
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import read_meta

#: Each reason, and what it means.
REASONS = {
    "duplicate": "The same text as another memory, apart from template; one copy always stays",
    "empty": "Nothing but template",
    "expired": "Past the time to live that its author set",
    "temporary": "Marked temporary, and its time is up",
    "deprecated": "Marked deprecated",
    "low-confidence": "Voted down",
    "stale": "Old and seldom loaded",
    "similar": "A near-copy, a possible conflict, or the same topic; never removed in bulk",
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
        return self.memory.protected

    @property
    def review_only(self) -> bool:
        return self.protected or set(self.reasons) == {"similar"}

    def to_json(self) -> dict[str, Any]:
        memory = {key: getattr(self.memory, key) for key in ("id", "path", "title", "tier")}
        twin = self.twin.id if self.twin else None
        return memory | {"reasons": list(self.reasons), "evidence": self.reasons, "twin": twin}


class CandidateFinder:
    """Looks at all memories, or at those `among` some ids."""

    def __init__(self, catalog: Catalog, among: Iterable[int] | None = None) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.settings = catalog.store.settings.cleanup
        self.now = self.store.clock()
        self.counting_since = float(read_meta(self.store.state, "counting_since"))
        self.memories = {memory.id: memory for memory in catalog.memories(among) if not memory.is_instructions}
        self.links = catalog.symlinks()
        self.kept = {key for key, usage in catalog.usage().items() if (usage.kept_until or 0) > self.now}

    def find(self, *, lookalikes: bool) -> list[Candidate]:
        found = {key: Candidate(memory, dict(self._by_tier_and_age(memory))) for key, memory in self.memories.items()}
        for key, evidence in self._empty.items():
            found[key].reasons["empty"] = evidence
        for key, survivor in self._survivors.items():
            found[key].reasons["duplicate"] = f"same text as #{survivor.id}, “{survivor.title}”, which stays"
            found[key].twin = survivor
        for older, newer, evidence in self._similar() if lookalikes else ():
            if not found[older.id].twin:
                found[older.id].reasons["similar"], found[older.id].twin = evidence, newer
        candidates = [candidate for key, candidate in found.items() if candidate.reasons and key not in self.kept]
        return sorted(candidates, key=lambda candidate: (candidate.memory.date, candidate.memory.id))

    def topics(self) -> list[Topic]:
        """The groups that maintenance would merge if it had written them. Here it can only propose that."""
        settings = self.store.settings.maintenance

        def is_eligible(memory: Memory) -> bool:
            left_alone = memory.protected or memory.id in self.kept
            is_automatic = memory.origin and is_local(memory.path)
            return not (left_alone or is_automatic) and self._age(memory) >= settings.merge_after_days

        # Someone who filed two memories in different folders meant them to be apart.
        folders: dict[str, list[tuple[Memory, list[str]]]] = defaultdict(list)
        for memory, text in self._distinct_texts:
            if is_eligible(memory):
                folders[memory.folder].append((memory, keywords_of(text)))
        return [topic for entries in folders.values() for topic in find_topics(entries, settings)]

    def duplicate_groups(self, excluding: Container[int] = ()) -> list[list[Memory]]:
        """Each group of equal texts, the one to keep first. A link is never a copy of its target."""
        groups: dict[tuple[str, ...], list[Memory]] = defaultdict(list)
        for key, body_hash in self.catalog.repeated_bodies():
            if key in self.memories and key not in excluding and key not in self.links:
                memory = self.memories[key]
                groups[body_hash, memory.scope, memory.user, memory.sensitivity].append(memory)
        linked = {self._real_path(self.memories[key]) for key in self.links & self.memories.keys()}

        def dispensability(memory: Memory) -> tuple[object, ...]:
            # Another program may rewrite its copy at any time, and a local one is not shared through git.
            unsafe = (self._real_path(memory) not in linked, memory.foreign)
            doomed = bool(memory.expires) or memory.tier in ("temporary", "deprecated")
            unwanted = (doomed, bool(memory.origin), TIERS.index(memory.tier), is_local(memory.path), memory.archived)
            return (*unsafe, *unwanted, -memory.confidence, -memory.loads, memory.date, memory.id)

        equal: dict[object, list[Memory]] = defaultdict(list)
        for shared, group in groups.items():
            for memory in group if len(group) > 1 else ():
                equal[shared, notes_in_template(self.catalog, memory.id)].append(memory)
        separate = map(self._separate_files, equal.values())
        return [sorted(group, key=dispensability) for group in separate if len(group) > 1]

    @property
    def loads_are_meaningful(self) -> bool:
        """An old store starts with no loads at all, which says nothing about its memories."""
        return self.store.settings.load.count and self.now - self.counting_since >= self.settings.stale_days * DAY

    @cached_property
    def _empty(self) -> dict[int, str]:
        return dict(find_empty(self.catalog, self.memories))

    @cached_property
    def _survivors(self) -> dict[int, Memory]:
        """For each copy, the memory that stays."""
        return {copy.id: survivor for survivor, *copies in self.duplicate_groups(self._empty) for copy in copies}

    @cached_property
    def _distinct_texts(self) -> list[tuple[Memory, str]]:
        recurring, settled = self.catalog.recurring_lines(), {*self._empty, *self._survivors, *self.links}
        return [(m, own_text(self.catalog, key, recurring)) for key, m in self.memories.items() if key not in settled]

    def _similar(self) -> Iterator[tuple[Memory, Memory, str]]:
        from memtui.engine.cleanup.near_duplicates import find_lookalikes  # numpy is slow to import

        pairs = find_lookalikes(self._distinct_texts, self.settings.similar_overlap)
        yield from (pair for pair in pairs if self._real_path(pair[0]) != self._real_path(pair[1]))
        for memories, words in self.topics():
            command = f"memtui maintain --merge {' '.join(str(memory.id) for memory in memories)}"
            evidence = f"one of {len(memories)} old memories on {', '.join(words)}; `{command}` joins them"
            yield from ((memory, memories[-1], evidence) for memory in memories[:-1])

    def _separate_files(self, group: list[Memory]) -> list[Memory]:
        """A linked folder can show one file under two paths, and a file that is out of reach is no safe copy."""
        paths: dict[str, list[Memory]] = defaultdict(list)
        for memory in group:
            paths[self._real_path(memory)].append(memory)
        return [same[0] for path, same in paths.items() if os.path.exists(path)]

    def _real_path(self, memory: Memory) -> str:
        return os.path.realpath(self.store.project.absolute(memory.path))

    def _age(self, memory: Memory) -> float:
        if memory.undated:
            return 0
        renewed = day_number_at(memory.refreshed) if memory.refreshed else 0
        return day_number_at(self.now) - max(day_number(memory.last_change), renewed)

    def _by_tier_and_age(self, memory: Memory) -> Iterator[tuple[str, str]]:
        settings, age = self.settings, self._age(memory)
        if memory.expires and memory.has_expired(self.now):
            yield "expired", f"expired on {short_date(memory.expires)}"
        if memory.tier == "deprecated":
            yield "deprecated", "its tier is deprecated"
        if memory.protected:
            return
        if memory.tier == "temporary" and age > settings.temporary_days:
            yield "temporary", f"meant to be short-lived, and {counted(int(age), 'day')} old"
        if memory.confidence < settings.low_confidence:
            yield ("low-confidence", f"confidence {memory.confidence:.2f} after {counted(memory.votes, 'vote')}")
        if age > settings.stale_days and memory.loads < settings.stale_loads:
            since = short_date(datetime.fromtimestamp(self.counting_since))
            yield "stale", f"{counted(int(age), 'day')} old, {counted(memory.loads, 'load')} since {since}"
