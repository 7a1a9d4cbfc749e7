"""Gather what the keyword and meaning channels say about a query, and fuse it into relevance."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from memtui.engine.config.settings import Settings
from memtui.engine.searching.keywords import KeywordMatches

if TYPE_CHECKING:
    from memtui.engine.searching.vectors import Similarities

# Cosines are scaled between the best and the 50th best, but never stretched over less than this spread:
# in a small store that would turn noise into a verdict.
_SCALE_DEPTH = 50
_MIN_SPREAD = 0.25
# A few of the nearest memories are shown even from below the floor, and flagged as weak if they are.
_ALWAYS_NEAREST = 10
_NEAREST_FLOOR_SHARE = 2 / 3
# The cosines at which MiniLM's matches go from chance to certain.
_CHANCE_COSINE, _CERTAIN_COSINE = 0.15, 0.7


@dataclass
class ConceptEvidence:
    """For a plain query, or for one concept of several. A channel that did not take part is None."""

    settings: Settings
    allowed: set[int] | None
    keywords: KeywordMatches | None
    similarities: "Similarities | None"

    @cached_property
    def keyword_scores(self) -> dict[int, float]:
        return self.keywords.scores if self.keywords else {}

    @cached_property
    def best_keyword_score(self) -> float:
        return max(self.keyword_scores.values(), default=0.0) or 1.0

    @cached_property
    def cosines(self) -> dict[int, float]:
        """For every candidate that has a vector."""
        if not self.similarities:
            return {}
        floor = self.settings.search.vector_floor
        nearest = self.similarities.nearest(self.allowed, floor * _NEAREST_FLOOR_SHARE, _ALWAYS_NEAREST)
        return nearest | self.similarities.nearest(self.allowed, floor) | self.similarities.of(self.keyword_scores)

    @cached_property
    def cosine_scale(self) -> tuple[float, float]:
        top = list(self.similarities.nearest(self.allowed, -1, _SCALE_DEPTH).values()) if self.similarities else []
        return (min(top[-1], top[0] - _MIN_SPREAD), top[0]) if top else (0.0, 1.0)

    @property
    def keyword_weight(self) -> float:
        if self.keywords and self.similarities:
            return self.settings.ranking.keyword_weight
        return 1.0 if self.keywords else 0.0

    def parts(self, memory_id: int) -> tuple[float, float]:
        """The keyword and meaning parts, each from 0 to 1."""
        keyword = self.keyword_scores.get(memory_id, 0.0) / self.best_keyword_score
        cosine = self.cosines.get(memory_id)
        if cosine is None:
            return keyword, keyword  # a memory that still waits for its vectors is not punished for it
        low, high = self.cosine_scale
        scaled = (cosine - low) / (high - low)
        # Below the scale the order still counts, but next to nothing.
        return keyword, max(scaled, 0.0) * 0.99 + (cosine + 1) / (high + 1) * 0.01

    def relevance(self, memory_id: int) -> float:
        keyword, meaning = self.parts(memory_id)
        return self.keyword_weight * keyword + (1 - self.keyword_weight) * meaning

    def candidates(self) -> set[int]:
        return self.keyword_scores.keys() | self.cosines.keys()

    def firm_candidates(self) -> set[int]:
        """The memories that match as a concept must: by all its words, or by meaning."""
        by_words = self.keywords.holding_every_term() & self.keyword_scores.keys() if self.keywords else set()
        floor = self.settings.search.concept_floor
        return by_words | {memory_id for memory_id, cosine in self.cosines.items() if cosine >= floor}

    def coverage(self, memory_id: int) -> float:
        return self.keywords.coverage(memory_id) if self.keywords else 0.0

    def strength(self, memory_id: int) -> float:
        """How good a match is in itself, whatever else was found. From 0 to 1."""
        words = self.coverage(memory_id)
        cosine = self.cosines.get(memory_id)
        if cosine is None:
            return words
        meaning = min(1.0, max(0.0, (cosine - _CHANCE_COSINE) / (_CERTAIN_COSINE - _CHANCE_COSINE)))
        # Either kind of evidence can carry a match; only both together make it certain.
        return 0.7 * max(words, meaning) + 0.3 * min(words, meaning) if self.keywords else meaning

    def is_convincing(self, memory_id: int) -> bool:
        search = self.settings.search
        by_meaning = self.cosines.get(memory_id, -1) >= search.weak_cosine
        return by_meaning or self.coverage(memory_id) >= search.weak_coverage


@dataclass
class Evidence:
    concepts: list[ConceptEvidence]
    #: For each memory, the share of the query's words that it has learned as triggers.
    learned: dict[int, float] = field(default_factory=dict)

    @cached_property
    def relevance(self) -> dict[int, float]:
        """From 0 to 1, for every memory that matches."""
        if len(self.concepts) == 1:
            only = self.concepts[0]
            return {memory_id: only.relevance(memory_id) for memory_id in only.candidates() | self.learned.keys()}
        matching = set.intersection(*(concept.firm_candidates() for concept in self.concepts))
        return {
            memory_id: sum(concept.relevance(memory_id) for concept in self.concepts) / len(self.concepts)
            for memory_id in matching
        }

    def strength(self, memory_id: int) -> float:
        return sum(concept.strength(memory_id) for concept in self.concepts) / len(self.concepts)

    def coverage(self, memory_id: int) -> float:
        return sum(concept.coverage(memory_id) for concept in self.concepts) / len(self.concepts)

    def cosine(self, memory_id: int) -> float | None:
        cosines = [concept.cosines[memory_id] for concept in self.concepts if memory_id in concept.cosines]
        return sum(cosines) / len(cosines) if cosines else None

    def is_convincing(self, memory_id: int) -> bool:
        return all(concept.is_convincing(memory_id) for concept in self.concepts)
