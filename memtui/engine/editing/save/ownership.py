"""Whose a new text is, and who may read it.

What the text says of that is obeyed, or the text is refused.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.memory import SENSITIVITIES
from memtui.engine.base.words import fold
from memtui.engine.editing.fields import checked_fields
from memtui.engine.markdown.access import tagged_sensitivity
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.keys import SPELLINGS, plain_key
from memtui.engine.markdown.metadata import read_metadata

OWNER_FIELDS = ("scope", "user", "sensitivity")

_FIELD_BY_KEY = {key: name for name in OWNER_FIELDS for key in SPELLINGS[name]}


class _Pairs(list[tuple[str, Any]]):
    """A JSON object, in which a key may come twice."""


def with_ownership(document: Document, fields: Mapping[str, object]) -> dict[str, object]:
    """The caller's fields, joined with what the text says in its frontmatter or, if it is JSON, in
    its keys.
    """
    metadata = read_metadata(document, "note.md", 0)[0]
    if metadata.withheld:
        raise InvalidInput(f"The text was not saved: {metadata.withheld}.")
    written = {
        name: value
        for name in OWNER_FIELDS
        if (value := getattr(metadata, name)) not in ("", "public")
    }
    written |= ownership_in_json(document.text)
    owned = written | joined_ownership(written, fields)
    tagged = tagged_sensitivity(cast("tuple[str, ...]", fields.get("tags", ())))
    if tagged != "public":
        owned.setdefault("sensitivity", tagged)
    return owned


def joined_ownership(
    written: Mapping[str, object], given: Mapping[str, object]
) -> dict[str, object]:
    """The given fields, with the stricter of the given and the written sensitivity.

    Two scopes, or two users, are refused.
    """
    joined = dict(given)
    for name in ("scope", "user"):
        if (
            written.get(name)
            and name in given
            and fold(str(written[name])) != fold(str(given[name]))
        ):
            other = (
                f"it is being saved for {given[name]!r}"
                if given[name]
                else "it is being saved for none"
            )
            raise InvalidInput(
                f"The text gives its {name} as {written[name]!r}, but {other}. Nothing was saved."
            )
    if "sensitivity" in written and "sensitivity" in given:
        joined["sensitivity"] = max(
            str(written["sensitivity"]), str(given["sensitivity"]), key=SENSITIVITIES.index
        )
    return joined


def ownership_in_json(text: str) -> dict[str, object]:
    """The fields at the top or under `metadata`.

    A sensitivity counts at any depth. Other text has none.
    """
    found: dict[str, object] = {}
    waiting: list[tuple[object, bool]] = []
    with suppress(ValueError, RecursionError):
        waiting.append((json.loads(without_fence(text), object_pairs_hook=_Pairs), True))
    while waiting:
        value, is_top = waiting.pop()
        if isinstance(value, _Pairs):
            for key, item in value:
                name = _FIELD_BY_KEY.get(plain_key(key))
                is_strict = name == "sensitivity" and str(item).strip().lower() in SENSITIVITIES[1:]
                if name and item not in (None, "") and (is_top or is_strict):
                    found |= joined_ownership(found, _checked(name, item))
                waiting.append((item, is_top and plain_key(key) == "metadata"))
        elif isinstance(value, list):
            waiting += [(item, False) for item in value]
    return found


def without_fence(text: str) -> str:
    """The text without the code fence that agents like to put around JSON."""
    first, _, rest = text.strip().partition("\n")
    return "\n" + rest.removesuffix("```") if first.startswith("```") else text


def _checked(name: str, value: object) -> dict[str, object]:
    if isinstance(value, list | bool):
        raise InvalidInput(
            f"The {name} in the JSON must be one name, in quotes. Nothing was saved."
        )
    return checked_fields({name: value})
