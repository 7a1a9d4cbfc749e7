"""Find near-copies and possible conflicts without comparing every pair: MinHash over word sets."""

import re
import zlib
from array import array
from collections.abc import Callable, Collection, Iterator, Set
from functools import lru_cache
from itertools import chain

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
_SAME_SUBJECT = 0.5
_SHOWN = 30
# Most pieces of text between spaces recur, and each is split into words only once.
_CACHED_PIECES = 2**16
_MULTIPLIERS = np.random.default_rng(0).integers(1, 2**63, _BANDS * _ROWS, dtype=np.uint64) | np.uint64(1)


def find_lookalikes(
    memories: list[Memory], text_of: Callable[[Memory], str], floor: float
) -> Iterator[tuple[int, int]]:
    """The ids of pairs whose words overlap by `floor` or more: enough pairs to connect each family, not all."""
    worded, subjects, starts = [], array("I"), [0]
    for memory in sorted(memories, key=lambda memory: (memory.date, memory.id), reverse=True):
        if subject := _subject(text_of(memory)):
            worded.append(memory)
            subjects.extend(subject)
            starts.append(len(subjects))
    if not worded:
        return
    owners = np.array([hash((memory.scope, memory.user)) for memory in worded]).astype(np.uint64)
    peers = _earlier_peers(_band_keys(subjects, starts[:-1]) + owners[:, np.newaxis])
    for position in np.flatnonzero((peers >= 0).any(axis=1)).tolist():
        subject = set(subjects[starts[position] : starts[position + 1]])
        for peer in set(peers[position].tolist()) - {-1}:
            if _overlap(subject, subjects[starts[peer] : starts[peer + 1]]) >= floor:
                yield worded[position].id, worded[peer].id


def compare(text: str, other_text: str, other: Memory) -> tuple[float, str]:
    """The overlap of two texts, or 0 if they may conflict, and that in words."""
    overlap, ours, theirs = _overlap(_subject(text), _subject(other_text)), _claims(text), _claims(other_text)
    name = f"#{other.id}, “{other.title}”"
    if len(ours ^ theirs) <= _CONFLICT_CLAIMS and overlap >= _SAME_SUBJECT:
        here, there = _quoted(ours - theirs), _quoted(theirs - ours)
        if here and there:
            return 0, f"may conflict with {name}: {here} here, {there} there"
        if any(map(_is_polar, ours ^ theirs)):  # a figure that only one side gives contradicts nothing
            return 0, f"may conflict with {name}: {here or there} only {'here' if here else 'there'}"
    if ours != theirs and overlap == 1:
        return _overlap(
            _subject(text) | ours, _subject(other_text) | theirs
        ), f"the wording of {name}, with other figures"
    if overlap >= 0.99:
        return overlap, f"nearly the same words as {name}"
    return overlap, f"shares {overlap:.0%} of its words with {name}"


def _subject(text: str) -> set[int]:
    """Its words' hashes, without numbers and negations, so that statements which differ only there look the same."""
    return set(chain.from_iterable(map(_subject_of_piece, text.split())))


@lru_cache(_CACHED_PIECES)
def _subject_of_piece(piece: str) -> tuple[int, ...]:
    words = words_of(" ".join(token for token in _tokens(piece) if not _is_claim(token)))
    return tuple(zlib.crc32(word.encode()) for word in words if word not in STOP_WORDS)


def _claims(text: str) -> set[str]:
    return set(filter(_is_claim, set(_tokens(text))))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(fold(segmented(text)))


def _is_claim(token: str) -> bool:
    return _is_polar(token) or (not token.isalpha() and _FIGURE.search(token) is not None)


def _is_polar(token: str) -> bool:
    return token in _POLARITY or token.endswith(("n't", "n’t"))


def _quoted(claims: set[str]) -> str:
    return ", ".join(f"“{claim if len(claim) <= _SHOWN else '…' + claim[-_SHOWN:]}”" for claim in sorted(claims))


def _band_keys(subjects: "array[int]", starts: list[int]) -> NDArray[np.uint64]:
    """A row for each text and a column for each band. Texts with equal keys in a column share a bucket."""
    hashes = np.frombuffer(subjects, dtype=np.uintc)
    offsets = np.array(starts)
    keys = np.zeros((len(starts), _BANDS), dtype=np.uint64)
    for row, multiplier in enumerate(_MULTIPLIERS):
        keys[:, row // _ROWS] += np.minimum.reduceat(np.multiply(hashes, multiplier, dtype=np.uint64), offsets)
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


def _overlap(left: Set[object], right: Collection[object]) -> float:
    shared = sum(map(left.__contains__, right))
    return shared / (len(left) + len(right) - shared or 1)
