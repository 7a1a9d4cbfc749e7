"""Turn typed words into full-text terms, repairing those that the index has never seen."""

import re
import sqlite3
from collections.abc import Set
from functools import lru_cache
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from memtui.engine.base.words import STOP_WORDS, phrase_key, segmented, words_of
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT

MAX_TERMS = 40
#: Up to this many words, a query is taken for keywords and not for a sentence.
SHORT_QUERY = 3

_CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+)")
_SAME_LETTERS = (("ss", "ß"), ("е", "ё"))
_MIN_TYPO_LENGTH, _LONGEST_WORD = 4, 40
_TWO_EDITS_LENGTH = 8


class Term(NamedTuple):
    text: str
    #: FTS5 expressions, any of which counts as the term. Empty if nothing in the index resembles it.
    spellings: tuple[str, ...]
    #: The indexed words that stand in for it.
    repairs: tuple[str, ...] = ()


def quoted(text: str) -> str:
    """Text as one FTS5 phrase. FTS5 then splits it exactly as it split the memories."""
    return '"' + segmented(text).replace('"', '""').replace("\0", " ") + '"'


def memories_holding(catalog: Catalog, phrase: str, up_to: int = 1000) -> int:
    if not catalog.store.has_fts:
        return 0
    query = f"SELECT count(*) FROM (SELECT DISTINCT rowid >> {MEMORY_SHIFT} FROM stems WHERE stems MATCH ? LIMIT ?)"
    return int(catalog.store.index.execute(query, (quoted(phrase), up_to)).fetchone()[0])


def significant(words: list[str]) -> list[str]:
    """Without repeats and stop words, unless there is nothing else."""
    unique = {tuple(words_of(bare)): bare for word in words if (bare := _CONTRACTION.sub("", word) or word)}
    unique.pop((), None)
    kept = [word for parts, word in unique.items() if len(parts) > 1 or parts[0] not in STOP_WORDS]
    return (kept or list(unique.values()))[:MAX_TERMS]


class TermBuilder:
    """Valid for one state of the index."""

    def __init__(self, index: sqlite3.Connection, completions: int) -> None:
        self.index = index
        self.completions = completions
        self._expanded = lru_cache(maxsize=256)(self._expand)
        self._starting_with = lru_cache(maxsize=64)(self._read_vocabulary)

    def terms(self, words: list[str], *, repair: bool = True, sound: Set[str] = frozenset()) -> list[Term]:
        """The `sound` words are known to be no slips, so they are never repaired."""
        wanted = ((word, repair and phrase_key(word) not in sound) for word in significant(words))
        terms = (term for word, may_repair in wanted for term in self._expanded(word, may_repair))
        return list(dict.fromkeys(terms))[:MAX_TERMS]

    def _expand(self, word: str, repair: bool) -> list[Term]:
        parts = words_of(word)
        if spellings := tuple(filter(self._exists, map(quoted, _spellings_of(word)))):
            return [Term(word, spellings)]
        if len(parts) == 1:
            repairs = (self._complete(parts[0]) or self._nearest(parts[0])) if repair else ()
            return [Term(word, tuple(map(quoted, repairs)), repairs)]
        if repair and not parts[-1].isdigit() and self._exists(quoted(word) + "*"):
            return [Term(word, (quoted(word) + "*",))]
        return [term for piece in _pieces(word, parts) for term in self._expand_piece(piece, repair)] or [
            Term(word, ())
        ]

    def _expand_piece(self, piece: str, repair: bool) -> list[Term]:
        if len(words_of(piece)) == 1:
            return self._expand(piece, repair)
        return [Term(piece, (quoted(piece),) if self._exists(quoted(piece)) else ())]

    def _exists(self, expression: str) -> bool:
        return bool(self.index.execute("SELECT 1 FROM stems WHERE stems MATCH ?", (expression,)).fetchone())

    def _complete(self, prefix: str) -> tuple[str, ...]:
        if prefix.isdigit():
            return ()
        rows = self.index.execute(
            "SELECT term FROM vocabulary WHERE term > ? AND term < ? ORDER BY doc DESC, term LIMIT ?",
            (prefix, prefix + "\U0010ffff", self.completions),
        )
        return tuple(row[0] for row in rows)

    def _nearest(self, word: str) -> tuple[str, ...]:
        """The commonest word one slip away, or two for a long word. Numbers are never guessed at."""
        if not (word.isalpha() and _MIN_TYPO_LENGTH <= len(word) <= _LONGEST_WORD):
            return ()
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        # Listing words is dear in a large index, so those that differ at the very start are asked for by name.
        candidates = self._starting_with(word[:2]) | self._starting_with(word[0] + word[2])
        candidates |= self._among(_slips_at(word, 1))
        edits = 2 if len(word) >= _TWO_EDITS_LENGTH else 1
        near = process.extract(word, list(candidates), scorer=OSA.distance, score_cutoff=edits, limit=None)
        if near:
            return (min(near, key=lambda match: (match[1], -candidates[match[0]], match[0]))[0],)
        if len(word) <= _MIN_TYPO_LENGTH + 1:
            return ()  # another first letter makes a short word another word
        known = self._among(_slips_at(word, 0))
        return (max(known, key=known.__getitem__),) if known else ()

    def _among(self, words: list[str]) -> dict[str, int]:
        query = f"SELECT term, doc FROM vocabulary WHERE term IN ({', '.join('?' * len(words))})"
        return dict(self.index.execute(query, words))

    def _read_vocabulary(self, prefix: str) -> dict[str, int]:
        query = "SELECT term, doc FROM vocabulary WHERE term >= ? AND term < ?"
        return dict(self.index.execute(query, (prefix, prefix + "\U0010ffff")))


def _spellings_of(word: str) -> list[str]:
    """The word, and the ways of writing it that people take for the same and the index does not."""
    lower = word.lower()
    others = [version[1], f"v{version[1]}"] if (version := _VERSION.fullmatch(lower)) else []
    for plain, special in _SAME_LETTERS if len(word) <= _LONGEST_WORD else ():
        others.append(lower.replace(special, plain))
        others += [lower[: at.start()] + special + lower[at.end() :] for at in re.finditer(plain, lower)]
    return [word, *(other for other in dict.fromkeys(others) if other != lower)]


def _slips_at(word: str, position: int) -> list[str]:
    """What the word would be if the letter there were swapped with the next, extra, wrong, or after a missing one."""
    head, letter, tail = word[:position], word[position], word[position + 1 :]
    letters = sorted({*ascii_lowercase, *word})
    changed = (head + other + rest for rest in (tail, letter + tail) for other in letters)
    return [head + tail[0] + letter + tail[1:], head + tail, *changed]


def _pieces(word: str, parts: list[str]) -> list[str]:
    """What to look for when a compound is nowhere to be found whole."""
    pieces = [part for part in parts if len(part) > 2 and not part.isdigit() and part not in STOP_WORDS]
    if segmented(word) != word:  # an unspaced script, where most words are two characters long
        pairs = pairwise(re.findall(r"[^\W_]+", segmented(word)))
        pieces += [left + right for left, right in pairs if len(left) == len(right) == 1]
    return pieces[:MAX_TERMS]
