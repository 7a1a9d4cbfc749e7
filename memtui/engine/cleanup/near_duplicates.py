"""Find near-copies and possible conflicts without comparing every pair: MinHash over word sets."""

import re
import zlib
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memtui.engine.base.memory import Memory
from memtui.engine.base.words import STOP_WORDS, fold, segmented, words_of
from memtui.engine.editing.dedup import NEGATIONS

# Two texts that overlap by 0.7 share one of these bands 99 times in 100.
_BANDS, _ROWS = 12, 3
# A crowded bucket is compared with its latest few members only, which keeps the work linear.
_BUCKET_PEERS = 3
_POLARITY = NEGATIONS | {"always", "enabled", "true", "before", "after"}
# Taken whole, so that the evidence can say 3.12 and not 12.
_TOKEN = re.compile(r"\w+(?:[-.:/'’]\w+)*")
_FIGURE = re.compile(r"\d")
# More differences than this are two occasions, not two answers to one question.
_CONFLICT_CLAIMS = 4
_SHOWN = 30
_MULTIPLIERS = np.random.default_rng(0).integers(1, 2**63, _BANDS * _ROWS, dtype=np.uint64) | np.uint64(1)


class _Wording(NamedTuple):
    #: Without numbers and negations, so that two statements which differ only there look the same.
    subject: "array[int]"
    claims: tuple[str, ...]


def find_lookalikes(texts: list[tuple[Memory, str]], floor: float) -> Iterator[tuple[Memory, Memory, str]]:
    """Each memory whose words overlap a newer one's by `floor` or more, that newer one, and the evidence."""
    newest_first = sorted(texts, key=lambda entry: (entry[0].date, entry[0].id), reverse=True)
    worded = [(memory, wording) for memory, text in newest_first if (wording := _wording(text)).subject]
    if not worded:
        return
    owners = np.array([hash((memory.scope, memory.user)) for memory, _ in worded]).astype(np.uint64)
    peers = _earlier_peers(_band_keys([wording.subject for _, wording in worded]) + owners[:, np.newaxis])
    for position in np.flatnonzero((peers >= 0).any(axis=1)).tolist():
        memory, wording = worded[position]
        subject = set(wording.subject)
        others = (peer for peer in dict.fromkeys(peers[position].tolist()) if peer >= 0)
        overlaps = {peer: _overlap(subject, worded[peer][1].subject) for peer in others}
        if overlaps[best := max(overlaps, key=overlaps.__getitem__)] >= floor:
            newer, theirs = worded[best]
            yield memory, newer, _evidence(overlaps[best], frozenset(wording.claims), frozenset(theirs.claims), newer)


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
    claims = {t for t in tokens if _is_polar(t) or (not t.isalpha() and _FIGURE.search(t))}
    words = set(words_of(" ".join(tokens - claims))) - STOP_WORDS
    return _Wording(array("I", set(map(zlib.crc32, map(str.encode, words)))), tuple(claims))


def _is_polar(token: str) -> bool:
    return token in _POLARITY or token.endswith(("n't", "n’t"))


def _quoted(claims: frozenset[str]) -> str:
    return ", ".join(f"“{claim if len(claim) <= _SHOWN else '…' + claim[-_SHOWN:]}”" for claim in sorted(claims))


def _band_keys(subjects: "list[array[int]]") -> NDArray[np.uint64]:
    """A row for each text and a column for each band. Texts with equal keys in a column share a bucket."""
    hashes = np.frombuffer(b"".join(subjects), dtype=np.uintc)
    starts = np.cumsum([0, *map(len, subjects[:-1])])
    keys = np.zeros((len(subjects), _BANDS), dtype=np.uint64)
    for row, multiplier in enumerate(_MULTIPLIERS):
        keys[:, row // _ROWS] += np.minimum.reduceat(multiplier * hashes.astype(np.uint64), starts)
    return keys


def _earlier_peers(keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """For each text, the positions of those that came last before it into each of its buckets, or -1."""
    peers = np.full((len(keys), _BANDS, _BUCKET_PEERS), -1, dtype=np.int32)
    for band, column in enumerate(keys.T):
        order = np.argsort(column, kind="stable")
        for distance in range(1, _BUCKET_PEERS + 1):
            earlier, later = order[:-distance], order[distance:]
            together = column[earlier] == column[later]
            peers[later[together], band, -distance] = earlier[together]
    return peers.reshape(len(keys), -1)


def _overlap(left: set[int], right: "array[int]") -> float:
    shared = len(left.intersection(right))
    return shared / (len(left) + len(right) - shared)
