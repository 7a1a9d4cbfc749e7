"""The other spellings under which a text is indexed, beside the text as written."""

import re
import unicodedata
from functools import lru_cache
from itertools import filterfalse

from memtui.engine.base.words import beyond_ascii, plain_letters

_HUMP = re.compile(r"[a-z\d][A-Z][a-z]|[a-z][A-Z]{2}|[A-Z]{2}[A-Z][a-z]{2}")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[^\W_A-Z]+")
_WORD = re.compile(r"[^\W_]+")
# A text's shape shows more quickly than `_HUMP` whether it has any.
_SHAPES = bytes.maketrans(
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    b"a" * 26 + b"A" * 26 + b"0" * 10,
)
# Longer ones are keys and hashes.
_LONGEST_NAME = 60


def name_parts(word: str) -> list[str]:
    """Split a camelCase name.

    `parseHTTPHeaders` gives `parse`, `HTTP` and `Headers`. A word without humps has no parts.
    """
    return _PART.findall(word) if len(word) <= _LONGEST_NAME and _HUMP.search(word) else []


def parts_text(text: str) -> str:
    """The parts of each camelCase name in a text, a name to a line."""
    shape = text.encode(errors="replace").translate(_SHAPES)
    has_digit_hump = b"0Aa" in shape
    if not (has_digit_hump or b"aA" in shape or b"AAAaa" in shape):
        return ""
    mixed = filterfalse(str.isupper, filterfalse(str.islower, text.split()))
    if not has_digit_hump:  # to Python, `S3Bucket` is in title case
        mixed = filterfalse(str.istitle, mixed)
    return "\n".join(filter(None, map(_parts_within, mixed)))


def plain_text(text: str) -> str:
    """The lines that have letters which SQLite's tokenizer does not make plain by itself, made
    plain.
    """
    if text.isascii() or not any(map(_needs_plain_form, beyond_ascii(text))):
        return ""
    return "\n".join(
        plain_letters(line) for line in text.split("\n") if any(map(_needs_plain_form, line))
    )


@lru_cache(maxsize=8192)
def _parts_within(text: str) -> str:
    return "\n".join(" ".join(parts) for word in _WORD.findall(text) if (parts := name_parts(word)))


@lru_cache(maxsize=8192)
def _needs_plain_form(char: str) -> bool:
    """The tokenizer folds case, and takes accents off Latin letters."""
    return (
        plain_letters(char) != char.lower() and not unicodedata.normalize("NFD", char)[0].isascii()
    )
