"""Find near-copies and possible conflicts without comparing every pair: MinHash over word sets."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memtui.engine.curating.dedup import NEGATIONS
from memtui.engine.memory import Memory
from memtui.engine.reading.template import line_key
from memtui.engine.storing.catalog import Catalog
from memtui.engine.storing.chunk_ids import id_range
from memtui.engine.words import STOP_WORDS, words_of

# Two texts that overlap by 0.7 share one of these bands 99 times in 100.
_BANDS, _ROWS = 12, 3
# A crowded bucket is compared with its latest few members only, which keeps the work linear.
_BUCKET_PEERS = 3
_POLARITY = NEGATIONS | {"always", "don", "doesn", "isn", "enabled"}
_MULTIPLIERS = np.random.default_rng(0).integers(1, 2**63, (_BANDS * _ROWS, 1), dtype=np.uint64) | np.uint64(1)


class _Wording(NamedTuple):
    #: Without numbers and negations, so that two statements which differ only there look the same.
    subject: frozenset[int]
    claims: frozenset[str]


def find_lookalikes(catalog: Catalog, memories: list[Memory]) -> Iterator[tuple[Memory, Memory, str]]:
    """Each memory that a newer one resembles, that newer one, and the evidence."""
    floor = catalog.store.settings.cleanup.similar_overlap
    recurring = catalog.recurring_lines()
    buckets: dict[int, list[tuple[Memory, _Wording]]] = defaultdict(list)
    for memory in sorted(memories, key=lambda memory: (memory.date, memory.id), reverse=True):
        wording = _wording(catalog, memory.id, recurring)
        if not wording.subject:
            continue
        peers: dict[int, tuple[Memory, _Wording]] = {}
        for band in _bands(wording.subject):
            bucket = buckets[hash((band, memory.scope, memory.user))]
            peers |= {peer[0].id: peer for peer in bucket[-_BUCKET_PEERS:]}
            bucket.append((memory, wording))
        overlaps = {key: _overlap(wording.subject, other.subject) for key, (_, other) in peers.items()}
        if overlaps and overlaps[best := max(overlaps, key=overlaps.__getitem__)] >= floor:
            newer, theirs = peers[best]
            differing = sorted(wording.claims ^ theirs.claims)
            conflict = f"; may conflict ({', '.join(differing)})" if 0 < len(differing) <= 4 else ""
            yield (memory, newer, f"{overlaps[best]:.0%} the same words as {newer.id}, “{newer.title}”{conflict}")


def _wording(catalog: Catalog, memory_id: int, recurring: set[int]) -> _Wording:
    rows = catalog.store.index.execute("SELECT body FROM chunks WHERE id > ? AND id <= ?", id_range(memory_id))
    lines = (line for row in rows for line in row[0].split("\n") if line)
    words = set(words_of(" ".join(line for line in lines if not (recurring and line_key(line) in recurring))))
    claims = {word for word in words if word in _POLARITY or re.search(r"\d", word)}
    return _Wording(frozenset(zlib.crc32(word.encode()) for word in words - claims - STOP_WORDS), frozenset(claims))


def _bands(subject: frozenset[int]) -> Iterator[tuple[int, ...]]:
    hashes = np.fromiter(subject, dtype=np.uint64, count=len(subject))
    minima = (_MULTIPLIERS * hashes).min(axis=1).tolist()
    return (tuple(minima[band * _ROWS : (band + 1) * _ROWS]) for band in range(_BANDS))


def _overlap(left: frozenset[int], right: frozenset[int]) -> float:
    shared = len(left & right)
    return shared / (len(left) + len(right) - shared)
