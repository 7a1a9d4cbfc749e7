"""Find the phrases of a query that the memories themselves abbreviate, as they do `pull request` to `PR`."""

import re
from collections.abc import Iterator, Set
from contextlib import closing
from itertools import islice

from memtui.engine.base.words import STOP_WORDS
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT

_LENGTHS = (4, 3, 2)
# The evidence: this many of the passages that spell a phrase out, and this share of them, also have its initials.
_MIN_PASSAGES, _MIN_SHARE = 3, 0.4
_SAMPLE = 30


def phrases_in(words: list[str]) -> Iterator[tuple[str, ...]]:
    """The runs of words that could be abbreviated."""
    for length in _LENGTHS:
        for start in range(len(words) - length + 1):
            run = (*words[start : start + length - 1], words[start + length - 1].rstrip(".,;:?!"))
            is_words = all(word.isascii() and word.isalpha() for word in run)
            if is_words and STOP_WORDS.isdisjoint((run[0].lower(), run[-1].lower())):
                yield run


def abbreviation_of(catalog: Catalog, phrase: tuple[str, ...], visible: Set[int] | None) -> str:
    """In capitals, or empty if the memories show no sign of one."""
    initials = "".join(word[0] for word in phrase).upper()
    if initials.lower() in STOP_WORDS or initials in map(str.upper, phrase):
        return ""
    spelled = f'"{" ".join(phrase)}"'
    if not _passages(catalog, f'{spelled} AND "{initials}"', visible, 1):
        return ""
    passages = _passages(catalog, spelled, visible, _SAMPLE)
    written = f"{initials[0]}(?i:{initials[1:-1]}){initials[-1]}s?"
    is_defined = any(re.search(rf"(?i:{phrase[-1]})\w* \({written}\)", text) for text in passages)
    beside = sum(1 for text in passages if re.search(rf"\b{written}\b", text))
    return initials if is_defined or beside >= max(_MIN_PASSAGES, _MIN_SHARE * len(passages)) else ""


def _passages(catalog: Catalog, expression: str, visible: Set[int] | None, limit: int) -> list[str]:
    query = f"SELECT rowid >> {MEMORY_SHIFT}, head || ' ' || body FROM stems WHERE stems MATCH ?"
    with closing(catalog.plain_rows(query, (f"{{head body}}: ({expression})",))) as rows:
        return list(islice((text for key, text in rows if visible is None or key in visible), limit))
