"""Sort a file's frontmatter values: which are part of what it says, and which only help to manage
it.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from memtui.engine.base.memory import known_tier
from memtui.engine.markdown.keys import SPELLINGS, plain_key, spellings_of

#: - `content` is searched and loaded like the text.
#: - `label` is searched, but loaded only as a field of the memory, as the tags that memtui wrote are.
#: - `state` is a generator's record of the work. It is loaded, but in a search counts only as much as template.
#: - `stamp` is what a generator adds to every file: template.
#: - `title` and `bookkeeping` are shown as fields of the memory, and found by its title or by a filter.
Role = Literal["content", "label", "state", "stamp", "title", "bookkeeping"]

_BOOKKEEPING = spellings_of("extracted_triggers", "scope", "sensitivity")
_BOOKKEEPING |= {"importancetier", "contexttype", "ttldays", "importedfrom"}
_DATES = spellings_of("date", "modified", "expires")
_RATINGS = spellings_of("tier", "importance", "trust")
# Other programs use these words for things of their own.
_BOOKKEEPING_IN_OUR_FILES = spellings_of("origin", "session", "channel", "type")
_LABELS_IN_OUR_FILES = spellings_of("tags", "triggers", "files", "concepts", "category")
_FRACTION = re.compile(r"0?[.,]\d+|[01]|1\.0|\d+%")


class Value(NamedTuple):
    #: As written. That of a nested value is joined to its parents' with dots.
    key: str
    text: str
    role: Role
    #: What a reader is shown as its key.
    name: str

    def __str__(self) -> str:
        return f"{self.name}: {self.text}"


def is_our_format(values: dict[str, Any]) -> bool:
    """Whether this frontmatter is in the format that memtui writes, so each key has our meaning."""
    return any(
        plain_key(key) in ("importancetier", "extractedtriggers", "importedfrom") for key in values
    )


def sort_values(values: dict[str, Any]) -> list[Value]:
    """Every value that is not empty, as one line."""
    ours = is_our_format(values)
    pairs = [(key.removeprefix("metadata."), text) for key, text in _flattened(values, "") if text]
    has_title = any(plain_key(key) == "title" for key, _ in pairs)
    sorted_values = []
    for key, text in pairs:
        role = _role(key, text, ours=ours)
        if plain_key(key) == "title" or (
            plain_key(key) == "name" and not has_title and not is_slug(text)
        ):
            role = "title"
        sorted_values.append(Value(key, text, role, name=key))
    return sorted_values


def is_slug(name: str) -> bool:
    """Whether a name is an identifier, such as `retry-with-backoff`, and not a title."""
    return re.fullmatch(r"[a-z\d.]++(?>[-_][a-z\d.]++)++", name) is not None


def _role(key: str, text: str, *, ours: bool) -> Role:
    plain = plain_key(key)
    if plain in _BOOKKEEPING or (ours and plain in _BOOKKEEPING_IN_OUR_FILES):
        return "bookkeeping"
    if plain in _DATES and re.search(r"\d\d|^never$", text):
        return "bookkeeping"
    if plain in _RATINGS and (known_tier(text) or (plain != "tier" and _FRACTION.fullmatch(text))):
        return "bookkeeping"
    if plain in SPELLINGS["user"] or (ours and plain in _LABELS_IN_OUR_FILES):
        return "label"
    return "content"


def _flattened(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key[:100]}.")
        else:
            yield prefix + key, _as_line(value)


def _as_line(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {text}" for key, text in _flattened(value, ""))
    if isinstance(value, list):
        return ", ".join(filter(None, map(_as_line, value)))
    return " ".join(str(value or "").split())
