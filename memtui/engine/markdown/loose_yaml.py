"""Read YAML as its writer meant it.

Agents write `description: Rule: keep it small` and `name: Fix #12`.
"""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from memtui.engine.markdown.keys import plain_key, spellings_of

#: What someone meant as a key, even where YAML disagrees: `tier:critical`, or a key indented with a
#: tab.
MEANT_KEY = re.compile(
    r"""[ \t]*+["']?([^\W\d][\w.-]*+(?> [\w.-]++){0,2}+)["']?[ \t]*+[:：](?!//)(.*)"""
)

#: Of text that is not valid YAML, no more than this many characters are read.
MAX_LOOSE_TEXT = 100_000
_MAX_DEPTH = 5
_HASH_IN_TEXT = re.compile(r"[ \t]#[^\s#]")
# The values of these keys are not prose, so what follows them is a comment even with no space after
# the `#`.
_NOT_PROSE = spellings_of(
    "date",
    "modified",
    "expires",
    "tier",
    "type",
    "importance",
    "trust",
    "scope",
    "user",
    "sensitivity",
) | {"ttldays"}


class LooseYaml(NamedTuple):
    values: dict[str, Any]
    #: Why a strict parser rejects the text, with the line.
    error: str = ""
    #: It is too big or too deep, and so was read only in part.
    over_limit: bool = False


def read_loose_yaml(lines: list[str], first_line: int) -> LooseYaml:
    """Read YAML. If it is invalid, read each entry alone, and take an invalid entry as text."""
    from memtui.engine.base.yaml_text import YamlError, YamlLimitError, load_mapping

    text = "".join(line + "\n" for line in lines)
    try:
        values = load_mapping(text)
    except YamlError as error:
        cause = f"line {first_line + error.line + 1}: {error}"
        if len(text) > MAX_LOOSE_TEXT:
            cause += f"; only its first {MAX_LOOSE_TEXT:,} characters were read"
            return LooseYaml(
                _read_entries(text[:MAX_LOOSE_TEXT].split("\n")), cause, over_limit=True
            )
        return LooseYaml(_read_entries(lines), cause, isinstance(error, YamlLimitError))
    if _HASH_IN_TEXT.search(text):
        for entry in _entries(lines):
            key = _key_and_value(entry)[0]
            if key in values and _lost_hash(entry, values[key]):
                values[key] = _read_entry(entry, 0) or values[key]
    return LooseYaml(values)


def is_comment(key: str, tail: str) -> bool:
    """Whether the `#…` after a plain value is a comment. In `Fix #12` it is text."""
    return plain_key(key) in _NOT_PROSE or not _HASH_IN_TEXT.match(" " + tail.lstrip())


def _read_entries(lines: list[str], depth: int = 0) -> dict[str, Any]:
    return {_key_and_value(entry)[0]: _read_entry(entry, depth) for entry in _entries(lines)}


def _entries(lines: list[str]) -> list[list[str]]:
    """Each outermost key's line, with the lines that continue it."""
    entries: list[list[str]] = []
    margin = 0
    takes_children = False
    for line in lines:
        indent = len(line) - len(line.lstrip())
        key = MEANT_KEY.match(line)
        is_misindented = (
            key and not takes_children and plain_key(key[1]) in spellings_of("tier", "tags", "type")
        )
        if key and (not entries or indent <= margin or is_misindented):
            margin = min(margin, indent) if entries else indent
            takes_children = key[2].strip()[:1] in ("", "|", ">", "#", "&")
            entries.append([line.lstrip()])
        elif entries and not line.startswith(
            ("#", "```", "<<<<<<<", "=======", "|||||||", ">>>>>>>")
        ):
            entries[-1].append(line)
    return entries


def _key_and_value(entry: list[str]) -> tuple[str, str]:
    match = MEANT_KEY.match(entry[0])
    assert match
    return match[1], match[2].strip()


def _lost_hash(entry: list[str], strict: object) -> bool:
    """Whether YAML, which read the entry as `strict`, cut text out of it as a comment."""
    if _key_and_value(entry)[1].startswith(("'", '"', "|", ">", "&")):
        return False
    return any(map(_HASH_IN_TEXT.search, entry)) and str(strict).count("#") < "".join(entry).count(
        "#"
    )


def _read_entry(entry: list[str], depth: int) -> object:
    from memtui.engine.base.yaml_text import YamlError, load_mapping

    key, value = _key_and_value(entry)
    with suppress(YamlError):
        strict = load_mapping("\n".join([f"key: {value}", *entry[1:], ""])).get("key")
        if not _lost_hash(entry, strict) or value.startswith(("[", "{")):
            return strict
    below = [
        line.expandtabs(2)
        for line in entry[1:]
        if line.strip() and not line.lstrip().startswith("#")
    ]
    has_own_value = value and not value.startswith("#")
    if has_own_value or not below:
        return _as_text(key, " ".join([value.lstrip("|>"), *map(str.strip, below)]))
    if below[0].lstrip().startswith("-"):
        items = re.split(r"(?m)^ *+-(?: |$)", "\n".join(below))
        return [_as_text(key, " ".join(item.split())) for item in items if item.strip()]
    if MEANT_KEY.match(below[0]) and depth < _MAX_DEPTH:
        from textwrap import dedent  # a hook imports this module, and reads no YAML

        return _read_entries(dedent("\n".join(below)).split("\n"), depth + 1)
    return " ".join(map(str.strip, below))


def _as_text(key: str, value: str) -> str:
    value = value.strip()
    quote = value[:1]
    if quote in ("'", '"') and (value.endswith(quote) or value.count(quote) == 1):
        return value[1:].removesuffix(quote)
    for start in re.finditer(r"[ \t]#", value):
        if is_comment(key, value[start.start() : start.end() + 1]):
            return value[: start.start()].rstrip()
    return value
