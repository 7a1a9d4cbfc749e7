"""Find near-copies and possible conflicts without comparing every pair: MinHash over word sets."""

import re
import zlib
from array import array
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memtui.engine.base.memory import Memory
from memtui.engine.base.words import STOP_WORDS, fold, segmented, words_of
from memtui.engine.editing.save.dedup import NEGATIONS
from memtui.engine.findings.likeness.pieces import once_per_piece

# Two texts that overlap by 0.7 share one of these bands 99 times in 100.
_BANDS = 12
_ROWS = 3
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
# The app compares all notes again after each change, and nearly all are as they were.
_REMEMBERED_TEXTS = 4096
_MULTIPLIERS = np.random.default_rng(0).integers(
    1, 2**32, _BANDS * _ROWS, dtype=np.uint32
) | np.uint32(1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)

_Positions = NDArray[np.intp]
_PairTest = Callable[[_Positions, _Positions], NDArray[np.bool_]]


class Lookalikes:
    """Finds the pairs of texts that share many words.

    Takes texts one at a time, and keeps only the hashes of their words.
    """

    def __init__(self) -> None:
        self._memories: list[Memory] = []
        self._hashes = array("I")
        self._starts = [0]

    def add(self, memory: Memory, text: str) -> None:
        if subject := _packed_subject(text):
            self._memories.append(memory)
            self._hashes.extend(subject)
            self._starts.append(len(self._hashes))

    def pairs(self, floor: float) -> Iterator[tuple[int, int]]:
        """The ids of pairs whose words overlap by `floor` or more: enough pairs to connect each
        family, not all.
        """
        memories = self._memories
        if not memories:
            return
        owners = np.array([hash((memory.scope, memory.user)) for memory in memories]).astype(
            np.uint64
        )
        bands = _band_keys(self._hashes, self._starts[:-1])
        for first, second in _neighbours(bands, owners, self._quick_test(floor)):
            if _overlap(set(self._words(first)), self._words(second)) >= floor:
                yield memories[first].id, memories[second].id

    def _quick_test(self, floor: float) -> _PairTest:
        """Rules out most pairs at once, and none that overlaps enough.

        Each word sets one of 64 bits, so two texts differ in at least as many words as bits.
        """
        hashes = np.frombuffer(self._hashes, dtype=np.uintc)
        sizes = np.diff(self._starts)
        bits = np.bitwise_or.reduceat(
            np.left_shift(np.uint64(1), (hashes % 64).astype(np.uint8), dtype=np.uint64),
            self._starts[:-1],
        )

        def may_overlap(left: _Positions, right: _Positions) -> NDArray[np.bool_]:
            differing = np.bitwise_count(bits[left] ^ bits[right])
            total = sizes[left] + sizes[right]
            at_most: NDArray[np.float64] = (total - differing) / (total + differing)
            return at_most >= floor

        return may_overlap

    def _words(self, position: int) -> "array[int]":
        return self._hashes[self._starts[position] : self._starts[position + 1]]


def compare(text: str, other_text: str, other: Memory) -> tuple[float, str]:
    """The overlap of two texts, or 0 if they may conflict, and that in words."""
    subject = _subject(text)
    other_subject = _subject(other_text)
    overlap = _overlap(subject, other_subject)
    ours = _claims(text)
    theirs = _claims(other_text)
    name = f"#{other.id}, “{other.title}”"
    if len(ours ^ theirs) <= _CONFLICT_CLAIMS and overlap >= _SAME_SUBJECT:
        here, there = _quoted(ours - theirs), _quoted(theirs - ours)
        if here and there:
            return 0, f"may conflict with {name}: {here} here, {there} there"
        # A figure that only one side gives contradicts nothing.
        if any(map(_is_polar, ours ^ theirs)):
            only = f"{here} only here" if here else f"{there} only there"
            return 0, f"may conflict with {name}: {only}"
    if ours != theirs and overlap == 1:
        return _overlap(
            subject | ours, other_subject | theirs
        ), f"the wording of {name}, with other figures"
    if text == other_text:
        return overlap, f"the text of {name}, with other frontmatter or comments"
    if overlap >= 0.99:
        return overlap, f"nearly the same words as {name}"
    return overlap, f"shares {overlap:.0%} of its words with {name}"


def _subject(text: str) -> set[int]:
    """Its words' hashes, without numbers and negations, so that statements which differ only there
    look the same.
    """
    return set(chain.from_iterable(map(_subject_of_piece, set(text.split()))))


@lru_cache(maxsize=_REMEMBERED_TEXTS)
def _packed_subject(text: str) -> "array[int]":
    return array("I", _subject(text))


@once_per_piece
def _subject_of_piece(piece: str) -> tuple[int, ...]:
    words = words_of(" ".join(token for token in _tokens(piece) if not _is_claim(token)))
    return tuple(zlib.crc32(word.encode()) for word in words if word not in STOP_WORDS)


def _claims(text: str) -> set[str]:
    return set(chain.from_iterable(map(_claims_of_piece, set(text.split()))))


@once_per_piece
def _claims_of_piece(piece: str) -> tuple[str, ...]:
    return tuple(filter(_is_claim, _tokens(piece)))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(fold(segmented(text)))


def _is_claim(token: str) -> bool:
    """Whether it is a figure or a negation, in which two notes on one subject can conflict."""
    return _is_polar(token) or (not token.isalpha() and _FIGURE.search(token) is not None)


def _is_polar(token: str) -> bool:
    return token in _POLARITY or token.endswith(("n't", "n’t"))


def _quoted(claims: set[str]) -> str:
    """A long claim, such as a path, is shown by its end."""
    shown = [claim if len(claim) <= _SHOWN else f"…{claim[-_SHOWN:]}" for claim in sorted(claims)]
    return ", ".join(f"“{claim}”" for claim in shown)


def _band_keys(words: "array[int]", starts: list[int]) -> Iterator[NDArray[np.uint64]]:
    """For each band, a key for each text. Texts with equal keys share a bucket."""
    hashes = np.frombuffer(words, dtype=np.uintc)
    offsets = np.array(starts)
    for multipliers in _MULTIPLIERS.reshape(_BANDS, _ROWS):
        keys = np.zeros(len(starts), dtype=np.uint64)
        for multiplier in multipliers:
            keys = keys * _MIXER + np.minimum.reduceat(hashes * multiplier, offsets)
        yield keys


def _neighbours(
    bands: Iterator[NDArray[np.uint64]], owners: NDArray[np.uint64], may_overlap: _PairTest
) -> Iterator[tuple[int, int]]:
    """The positions of each text and of those that came last before it into one of its buckets."""
    count = len(owners)
    found = []
    for band in bands:
        keys = band + owners
        order = np.argsort(keys, kind="stable")
        for distance in range(1, _BUCKET_PEERS + 1):
            earlier, later = order[:-distance], order[distance:]
            together = keys[earlier] == keys[later]
            earlier, later = earlier[together], later[together]
            found.append((earlier * count + later)[may_overlap(earlier, later)])
    return (divmod(int(pair), count) for pair in np.unique(np.concatenate(found)))


def _overlap(left: set[Any], right: Collection[object]) -> float:
    shared = len(left.intersection(right))
    total = len(left) + len(right) - shared
    return shared / total if total else 0
