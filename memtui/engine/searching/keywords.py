"""The keyword channel: BM25 over chunks, pooled into a score for each memory."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from memtui.engine.searching.terms import Term, TermBuilder
from memtui.engine.storing.catalog import Catalog
from memtui.engine.storing.chunk_ids import MEMORY_SHIFT, TEMPLATE_BIT

# head, body, template
_COLUMN_WEIGHTS = "2.0, 1.0, 0.15"
# How much of a score comes from the best single chunk; the rest is each term's best, wherever it is.
_BEST_CHUNK_SHARE = 0.5


class Postings(NamedTuple):
    """Where one term occurs, with BM25's frequency part for each place."""

    chunks: dict[int, float]
    #: The best of each memory's chunks.
    memories: dict[int, float]
    #: The term's inverse document frequency, counted over memories.
    weight: float


@dataclass
class KeywordMatches:
    terms: list[Term] = field(default_factory=list)
    postings: list[Postings] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)
    chunk_scores: dict[int, float] = field(default_factory=dict)

    def coverage(self, memory_id: int) -> float:
        """The share of the query that a memory holds, with rare terms counting for more."""
        total = sum(postings.weight for postings in self.postings)
        found = sum(postings.weight for postings in self.postings if memory_id in postings.memories)
        return found / total if total else 0.0

    def holding_every_term(self) -> set[int]:
        return set.intersection(*(set(p.memories) for p in self.postings)) if self.postings else set()

    def best_chunks(self, chunk_ids: list[int]) -> list[int]:
        """Those of one memory's chunks that match: its own text before template, and best first."""
        matching = [chunk for chunk in chunk_ids if chunk in self.chunk_scores]
        return sorted(matching, key=lambda chunk: (chunk & TEMPLATE_BIT, -self.chunk_scores[chunk]))


class KeywordIndex:
    """Valid for one state of the index. While someone types, only the last word is looked up again."""

    def __init__(self, catalog: Catalog) -> None:
        self.index = catalog.store.index
        self.builder = TermBuilder(self.index, catalog.store.settings.search.completions)
        standings = catalog.standings()
        self.memory_count = len(standings)
        self.chunk_count = sum(standing.chunks for standing in standings.values())
        self.postings = lru_cache(maxsize=64)(self._postings)

    def match(self, words: list[str], allowed: set[int] | None, *, repair: bool = True) -> KeywordMatches:
        terms = self.builder.terms(words, repair=repair)
        matches = KeywordMatches(terms, [self.postings(term.spellings) for term in terms])
        chunk_scores = matches.chunk_scores
        pooled: dict[int, float] = {}
        for chunks, memories, weight in matches.postings:
            for chunk, frequency in chunks.items():
                chunk_scores[chunk] = chunk_scores.get(chunk, 0.0) + weight * frequency
            for memory_id, frequency in memories.items():
                pooled[memory_id] = pooled.get(memory_id, 0.0) + weight * frequency
        best = _best_per_memory(chunk_scores)
        matches.scores = {
            memory_id: _BEST_CHUNK_SHARE * best[memory_id] + (1 - _BEST_CHUNK_SHARE) * score
            for memory_id, score in pooled.items()
            if allowed is None or memory_id in allowed
        }
        return matches

    def _postings(self, spellings: tuple[str, ...]) -> Postings:
        chunks: dict[int, float] = {}
        for spelling in spellings:
            rows = self.index.execute(
                f"SELECT rowid, bm25(stems, {_COLUMN_WEIGHTS}) FROM stems WHERE stems MATCH ?", (spelling,)
            ).fetchall()
            # FTS5 weighs a term by how many chunks hold it, and gives up at half. Take that factor out.
            factor = -max(math.log((self.chunk_count - len(rows) + 0.5) / (len(rows) + 0.5)), 0) or -1e-6
            for chunk, score in rows:
                chunks[chunk] = max(chunks.get(chunk, 0.0), score / factor)
        memories = _best_per_memory(chunks)
        weight = math.log(1 + (self.memory_count - len(memories) + 0.5) / (len(memories) + 0.5))
        return Postings(chunks, memories, weight)


def _best_per_memory(chunk_scores: dict[int, float]) -> dict[int, float]:
    best: dict[int, float] = {}
    for chunk, score in chunk_scores.items():
        if score > best.get(chunk >> MEMORY_SHIFT, -1.0):
            best[chunk >> MEMORY_SHIFT] = score
    return best
