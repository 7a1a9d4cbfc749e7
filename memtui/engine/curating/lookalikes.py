"""Find near-copies and possible conflicts without comparing every pair: MinHash over word sets."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memtui.engine.curating.dedup import NEGATIONS
from memtui.engine.memory import Memory
from memtui.engine.words import STOP_WORDS, fold, segmented, words_of

# Two texts that overlap by 0.7 share one of these bands 99 times in 100.
_BANDS, _ROWS = 12, 3
# A crowded bucket is compared with its latest few members only, which keeps the work linear.
_BUCKET_PEERS = 3
_POLARITY = NEGATIONS | {"always", "enabled", "true", "before", "after"}
# Taken whole, so that the evidence can say 3.12 and not 12.
_TOKEN = re.compile(r"\w+(?:[-.:/'’]\w+)*")
# More differences than this are two occasions, not two answers to one question.
_CONFLICT_CLAIMS = 4
_SHOWN = 30
_MULTIPLIERS = np.random.default_rng(0).integers(1, 2**63, (_BANDS * _ROWS, 1), dtype=np.uint64) | np.uint64(1)


class _Wording(NamedTuple):
    #: Without numbers and negations, so that two statements which differ only there look the same.
    subject: frozenset[int]
    claims: frozenset[str]


def find_lookalikes(texts: list[tuple[Memory, str]], floor: float) -> Iterator[tuple[Memory, Memory, str]]:
    """Each memory whose words overlap a newer one's by `floor` or more, that newer one, and the evidence."""
    buckets: dict[int, list[tuple[Memory, _Wording]]] = defaultdict(list)
    for memory, text in sorted(texts, key=lambda entry: (entry[0].date, entry[0].id), reverse=True):
        wording = _wording(text)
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
            yield memory, newer, _evidence(overlaps[best], wording.claims, theirs.claims, newer)


def _evidence(overlap: float, ours: frozenset[str], theirs: frozenset[str], other: Memory) -> str:
    name = f"#{other.id}, “{other.title}”"
    here, there = _quoted(ours - theirs), _quoted(theirs - ours)
    if len(ours ^ theirs) <= _CONFLICT_CLAIMS:
        if here and there:
            return f"may conflict with {name}: {here} here, {there} there"
        if any(map(_is_polar, ours ^ theirs)):  # a figure that only one side gives contradicts nothing
            return f"may conflict with {name}: {here or there} only {'here' if here else 'there'}"
    if ours != theirs and overlap == 1:
        return f"the wording of {name}, with other figures"
    return f"nearly the same words as {name}" if overlap >= 0.99 else f"shares {overlap:.0%} of its words with {name}"


def _wording(text: str) -> _Wording:
    tokens = set(_TOKEN.findall(fold(segmented(text))))
    claims = {t for t in tokens if _is_polar(t) or re.search(r"\d", t)}
    words = {word for word in words_of(" ".join(tokens - claims)) if word not in STOP_WORDS}
    return _Wording(frozenset(zlib.crc32(word.encode()) for word in words), frozenset(claims))


def _is_polar(token: str) -> bool:
    return token in _POLARITY or token.endswith(("n't", "n’t"))


def _quoted(claims: frozenset[str]) -> str:
    return ", ".join(f"“{claim if len(claim) <= _SHOWN else '…' + claim[-_SHOWN:]}”" for claim in sorted(claims))


def _bands(subject: frozenset[int]) -> Iterator[tuple[int, ...]]:
    hashes = np.fromiter(subject, dtype=np.uint64, count=len(subject))
    minima = (_MULTIPLIERS * hashes).min(axis=1).tolist()
    return (tuple(minima[band * _ROWS : (band + 1) * _ROWS]) for band in range(_BANDS))


def _overlap(left: frozenset[int], right: frozenset[int]) -> float:
    shared = len(left & right)
    return shared / (len(left) + len(right) - shared)
