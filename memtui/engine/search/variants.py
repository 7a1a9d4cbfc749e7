"""The ways of writing a word that people take for the same, and the full-text index does not."""

import re

from memtui.engine.base.spellings import name_parts
from memtui.engine.base.words import STOP_WORDS, plain_letters

#: Stop words that make another word of the one before them, as in `log in` and `read only`.
PARTICLES = frozenset(("in", "on", "off", "out", "over", "up", "only", "once", "through", "all"))
LONGEST_WORD = 40

_VERSION = r"v?(\d+(?:\.\d+)+)"
_COMPOUND = r"\W*([^\W\d_]+(?:[-_‐‑][^\W\d_]+)*(?:[-_]\d+)?)\W*"
_SHORTEST_COMPOUND = 4
# To re-sign is not to resign.
_CHANGED_BY_RE = frozenset(("sign", "cover", "sent", "solve", "lease", "form", "press", "sort", "pair", "serve"))


def variants_of(word: str) -> list[str]:
    """The word itself comes first."""
    lower = word.lower()
    if word.isascii() and word.isalpha() and word[1:] == lower[1:]:
        return [word]  # most words, for which no pattern need be compiled
    others = [version[1], f"v{version[1]}"] if (version := re.fullmatch(_VERSION, lower)) else []
    others.append(plain_letters(word))
    others.append(re.sub(r"[^\W_]+", lambda name: " ".join(name_parts(name[0])) or name[0], word).lower())
    if (compound := re.fullmatch(_COMPOUND, lower)) and (halves := re.split("[-_‐‑]", compound[1]))[1:]:
        others += [] if halves[0] == "re" and halves[1] in _CHANGED_BY_RE else ["".join(halves)]
    return [word, *(other for other in dict.fromkeys(others) if other != lower)]


def splits_of(word: str) -> list[str]:
    """Each way to write one word as two, such as `wi fi`. The index says which of them are real."""
    if not (_SHORTEST_COMPOUND <= len(word) <= LONGEST_WORD and word.isalnum() and word[0].isalpha()):
        return []
    halves = ((word[:at], word[at:]) for at in range(1, len(word)))
    return [f"{left} {right}" for left, right in halves if can_join(left, right)]


def can_join(left: str, right: str) -> bool:
    """Not `the` and `rapist`, nor `a` and `way`, nor the digits of two numbers."""
    if not (left.isalpha() and right.isalnum()) or (len(right) == 1 and right.isalpha()):
        return False
    if left == "re":
        return right not in _CHANGED_BY_RE and right not in STOP_WORDS
    return left not in STOP_WORDS and (right not in STOP_WORDS or right in PARTICLES)
