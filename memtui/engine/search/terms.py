"""Turn typed words into full-text terms, repairing those that the index has never seen."""

import re
from collections.abc import Set
from contextlib import closing
from functools import lru_cache
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from memtui.engine.base.words import STOP_WORDS, indexed_form, phrase_key, segmented, unsegmented, words_of
from memtui.engine.search.abbreviations import abbreviation_of, phrases_in
from memtui.engine.search.variants import LONGEST_WORD, can_join, splits_of, variants_of
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT

MAX_TERMS = 40
#: Up to this many words, a query is taken for keywords and not for a sentence.
SHORT_QUERY = 3

_CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
_FLAG = r"[`'(\[]*(--?[^\W\d_][\w#+-]*(?:[./][\w-]+)*)"
_MIN_TYPO_LENGTH = 4
# In Thai and its neighbours a letter is no word, and one word has about this many at most.
_ALPHABETS_END, _LETTERS_IN_A_WORD = "\u3000", 5
_TWO_EDITS_LENGTH = 8
# A stop word that this many memories hold is slow to score, and says nothing even among other stop words.
_EVERYWHERE = 10_000


class Term(NamedTuple):
    text: str
    #: FTS5 expressions, any of which counts as the term. Empty if nothing in the index resembles it.
    spellings: tuple[str, ...]
    #: The indexed words that stand in for it.
    repairs: tuple[str, ...] = ()
    #: The compound that it was cut from, because no memory holds that whole.
    part_of: str = ""


def quoted(text: str) -> str:
    """Text as one FTS5 phrase. FTS5 then splits it exactly as it split the memories."""
    return '"' + indexed_form(text).replace('"', '""').replace("\0", " ") + '"'


def memories_holding(catalog: Catalog, phrase: str, up_to: int = 1000) -> int:
    if not catalog.store.has_fts:
        return 0
    query = f"SELECT count(*) FROM (SELECT DISTINCT rowid >> {MEMORY_SHIFT} FROM stems WHERE stems MATCH ? LIMIT ?)"
    return int(catalog.store.index.execute(query, (quoted(phrase), up_to)).fetchone()[0])


def flag_in(word: str) -> str:
    """The command-line flag that a word is, without its value and the punctuation around it. Else empty."""
    flag = re.match(_FLAG, word) if "-" in word else None
    return flag[1] if flag else ""


def significant(words: list[str]) -> list[str]:
    """Without repeats and stop words, unless there is nothing else."""
    unique = {tuple(words_of(bare)): bare for word in words if (bare := _CONTRACTION.sub("", word) or word)}
    unique.pop((), None)
    kept = [word for parts, word in unique.items() if len(parts) > 1 or parts[0] not in STOP_WORDS or flag_in(word)]
    return (kept or list(unique.values()))[:MAX_TERMS]


class TermBuilder:
    """Valid for one state of the index. A word that none of the `visible` memories holds is unknown to it."""

    def __init__(self, catalog: Catalog, visible: Set[int] | None = None) -> None:
        self.visible = visible
        self.index = catalog.store.index
        self.completions = catalog.store.settings.search.completions
        self._abbreviated = lru_cache(maxsize=256)(lambda phrase: abbreviation_of(catalog, phrase, visible))
        self._expanded = lru_cache(maxsize=256)(self._expand)
        self._count = lru_cache(maxsize=64)(lambda word: memories_holding(catalog, word, _EVERYWHERE))
        self._starting_with = lru_cache(maxsize=64)(self._read_vocabulary)

    def terms(self, words: list[str], *, repair: bool = True, correct: Set[str] = frozenset()) -> list[Term]:
        """The `correct` words are known not to be typos, so they are never repaired."""
        joined, kept = self._joined(words), significant(words)
        terms = []
        for word in [word for word in kept if not self._is_everywhere(word)] or kept[:1]:
            compounds = joined.get(word, ())
            for term in self._expanded(word, repair and not compounds and phrase_key(word) not in correct):
                terms.append(term._replace(spellings=term.spellings + compounds))
        return list({term.text: term for term in terms}.values())[:MAX_TERMS]

    def _is_everywhere(self, word: str) -> bool:
        return word.lower() in STOP_WORDS and self._count(word) == _EVERYWHERE

    def _joined(self, words: list[str]) -> dict[str, tuple[str, ...]]:
        """For neighbours that some memory writes as one word or by their initials, that word."""
        joined: dict[str, tuple[str, ...]] = {}
        for left, right in pairwise(words[: MAX_TERMS * 2]):
            last = right.lower().rstrip(".,;:?!")
            if can_join(left.lower(), last) and self._exists(whole := quoted(left + last)):
                joined |= {word: (*joined.get(word, ()), whole) for word in (left, right)}
        for phrase, initials in self.abbreviations(words).items():
            for word in words:
                if word.rstrip(".,;:?!") in phrase:
                    joined[word] = (*joined.get(word, ()), quoted(initials))
        return joined

    def abbreviations(self, words: list[str]) -> dict[tuple[str, ...], str]:
        return {phrase: short for phrase in phrases_in(words[:MAX_TERMS]) if (short := self._abbreviated(phrase))}

    def _expand(self, word: str, repair: bool) -> list[Term]:
        parts = words_of(word)
        written = list(map(quoted, variants_of(word)))
        apart = list(map(quoted, splits_of(parts[0]))) if len(parts) == 1 else []
        if apart and self._exists(" OR ".join(apart)):
            written += apart
        if spellings := tuple(filter(self._exists, dict.fromkeys(written))):
            return [Term(word, spellings)]
        if len(parts) == 1:
            repairs = (self._complete(parts[0]) or self._nearest(parts[0])) if repair else ()
            plurals = {repair + "s" for repair in repairs if not repair.endswith(("s", "ie"))}  # they share its stem
            return [Term(word, tuple(quoted(repair) for repair in repairs if repair not in plurals), repairs)]
        if repair and not parts[-1].isdigit() and self._exists(quoted(word) + "*"):
            return [Term(word, (quoted(word) + "*",))]
        pieces = (term for piece in _pieces(word, parts) for term in self._expand_piece(piece, repair))
        return [term._replace(part_of=word) for term in pieces] or [Term(word, ())]

    def _expand_piece(self, piece: str, repair: bool) -> list[Term]:
        if len(words_of(piece)) == 1:
            return self._expand(piece, repair)
        return [Term(piece, (quoted(piece),) if self._exists(quoted(piece)) else ())]

    def _exists(self, expression: str, table: Literal["stems", "words"] = "stems") -> bool:
        rows = self.index.execute(f"SELECT rowid >> {MEMORY_SHIFT} FROM {table} WHERE {table} MATCH ?", (expression,))
        with closing(rows):
            return any(self.visible is None or row[0] in self.visible for row in rows)

    def _is_visible(self, word: str) -> bool:
        """For a word of the vocabulary. Its stem will not do: other memories may hold another form."""
        return self.visible is None or self._exists(quoted(word), "words")

    def _complete(self, prefix: str) -> tuple[str, ...]:
        if prefix.isdigit() or not prefix[-1].isalnum():
            return ()
        rows = self.index.execute(
            "SELECT term FROM vocabulary WHERE term > ? AND term < ? ORDER BY doc DESC, term",
            (prefix, prefix + "\U0010f000"),  # short of the signs of C++ and C#
        )
        with closing(rows):
            return tuple(islice(filter(self._is_visible, (unsegmented(row[0]) for row in rows)), self.completions))

    def _nearest(self, word: str) -> tuple[str, ...]:
        """The commonest word one edit away, or two for a long word. Numbers are never guessed at."""
        if not (word.isalpha() and _MIN_TYPO_LENGTH <= len(word) <= LONGEST_WORD):
            return ()
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        # Listing words is slow in a large index, so those that differ at the very start are asked for by name.
        candidates = self._starting_with(word[:2]) | self._starting_with(word[0] + word[2])
        candidates |= self._among(_edits_at(word, 1))
        edits = 2 if len(word) >= _TWO_EDITS_LENGTH else 1
        near = process.extract(word, list(candidates), scorer=OSA.distance, score_cutoff=edits, limit=None)
        if near := [match for match in near if self._is_visible(match[0])]:
            return (min(near, key=lambda match: (match[1], -candidates[match[0]], match[0]))[0],)
        if len(word) <= _MIN_TYPO_LENGTH + 1:
            return ()  # another first letter makes a short word another word
        known = {other: n for other, n in self._among(_edits_at(word, 0)).items() if self._is_visible(other)}
        return (max(known, key=known.__getitem__),) if known else ()

    def _among(self, words: list[str]) -> dict[str, int]:
        query = f"SELECT term, doc FROM vocabulary WHERE term IN ({', '.join('?' * len(words))})"
        return dict(self.index.execute(query, words))

    def _read_vocabulary(self, prefix: str) -> dict[str, int]:
        query = "SELECT term, doc FROM vocabulary WHERE term >= ? AND term < ?"
        return dict(self.index.execute(query, (prefix, prefix + "\U0010ffff")))


def _edits_at(word: str, position: int) -> list[str]:
    """What the word would be if the letter there were swapped with the next, extra, wrong, or after a missing one."""
    head, letter, tail = word[:position], word[position], word[position + 1 :]
    letters = sorted({*"abcdefghijklmnopqrstuvwxyz", *word})
    changed = (head + other + rest for rest in (tail, letter + tail) for other in letters)
    return [head + tail[0] + letter + tail[1:], head + tail, *changed]


def _pieces(word: str, parts: list[str]) -> list[str]:
    """What to look for when a compound is nowhere to be found whole."""
    pieces = [part for part in parts if len(part) > 2 and not part.isdigit() and part not in STOP_WORDS]
    if segmented(word) != word:  # an unspaced script, where most words are two characters long
        letters = [part for part in parts if segmented(part) != part]
        pieces = [piece for piece in pieces if piece not in letters]
        if letters and (letters[0] > _ALPHABETS_END or len(letters) > _LETTERS_IN_A_WORD):
            pieces += [left + right for left, right in pairwise(parts) if left in letters and right in letters]
    return pieces[:MAX_TERMS]
