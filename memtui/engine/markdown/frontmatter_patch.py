"""Change frontmatter as text, leaving every other byte of the file alone."""

import json
import math
import re
from collections.abc import Mapping
from datetime import datetime

import yaml

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.memory import SENSITIVITIES, known_tier
from memtui.engine.base.text_files import Decoded, decode, split_keeping_ends, split_lines
from memtui.engine.markdown.access import flagged_sensitivity
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.frontmatter import Frontmatter, find_frontmatter, unclosed_frontmatter
from memtui.engine.markdown.keys import SPELLINGS, plain_key
from memtui.engine.markdown.loose_yaml import MEANT_KEY, is_comment
from memtui.engine.markdown.metadata import read_access

#: The keys that memtui writes where they differ from the field's name. Spec-kit reads the same
#: ones.
_KEYS = {
    "tier": "importance_tier",
    "type": "contextType",
    "triggers": "trigger_phrases",
    "topics": "key_topics",
}
# A quote opens a string only where a value starts, so `it's` and `C#` are plain text.
_STRING_OR_COMMENT = re.compile(
    r"""(?:^|[\[{,])[ \t]*+(?:"(?>[^"\\]|\\.)*+"|'(?>[^']|'')*+')|(?<![ \t])([ \t]++#.*)"""
)


def patch(data: bytes, fields: Mapping[str, object]) -> bytes:
    """The file with these fields set."""
    file = decode(data)
    return file.encode(with_fields(file, fields))


def with_fields(file: Decoded, fields: Mapping[str, object]) -> str:
    """The file's text with these fields set.

    Raises `InvalidInput` with a reason that can follow a colon.
    """
    _refuse_unsafe(file)
    text = file.text
    for name, value in _keeping_tier(text, fields).items():
        text = _set_field(text, name, value, file)
    _refuse_unsafe(file._replace(text=text))
    if "sensitivity" in fields:
        _refuse_overruled(text, str(fields["sensitivity"]))
    return text


def with_body(file: Decoded, body: str) -> str:
    """The file's text with another one below its frontmatter. It raises as `with_fields` does."""
    _refuse_unsafe(file)
    head = ""
    if frontmatter := _intact_frontmatter(file.text):
        *lines, closing = split_keeping_ends(file.text)[: frontmatter.closing + 1]
        head = "".join(lines) + closing[:3] + file.newline * 2
    return head + file.newline.join(split_lines(body))


def frontmatter_text(fields: Mapping[str, object]) -> str:
    lines = (f"{_KEYS.get(name, name)}: {_yaml(value)}\n" for name, value in fields.items())
    return f"---\n{''.join(lines)}---\n"


def _refuse_unsafe(file: Decoded) -> None:
    if file.lossy:
        raise InvalidInput(
            f"it has bytes that are not valid {file.encoding}, which an edit would destroy"
        )
    if reason := read_access(Document(file.text)).withheld:
        raise InvalidInput(f"{reason}. Fix that line first")


def _refuse_overruled(text: str, sensitivity: str) -> None:
    flagged = flagged_sensitivity(Document(text))
    if sensitivity in SENSITIVITIES[: SENSITIVITIES.index(flagged)]:
        raise InvalidInput(
            f"a line such as `private: true` keeps it {flagged}. Remove that line first"
        )


def _intact_frontmatter(text: str) -> Frontmatter | None:
    lines = split_lines(text)
    frontmatter = find_frontmatter(lines) or unclosed_frontmatter(lines)
    if frontmatter and frontmatter.problem:
        raise InvalidInput(f"its frontmatter is broken, {frontmatter.problem}. Fix that line first")
    return frontmatter


def _keeping_tier(text: str, fields: Mapping[str, object]) -> Mapping[str, object]:
    """The fields, plus the tier if an older file keeps that under `importance`, where a number is
    about to go.
    """
    frontmatter = _intact_frontmatter(text)
    values = (
        {plain_key(key): value for key, value in frontmatter.values.items()} if frontmatter else {}
    )
    tier = known_tier(str(values.get("importance")))
    if tier and "importance" in fields and not values.keys() & set(SPELLINGS["tier"]):
        return {"tier": tier, **fields}
    return fields


def _set_field(text: str, name: str, value: object, file: Decoded) -> str:
    newline, ascii_only = file.newline, not file.encoding.startswith("utf")
    new_line = f"{_KEYS.get(name, name)}: {_yaml(value, ascii_only)}{newline}"
    frontmatter = _intact_frontmatter(text)
    if frontmatter is None:
        return f"---{newline}{new_line}---{newline}{text}"
    lines = split_keeping_ends(text)
    if frontmatter.syntax == "toml":
        _set_in_toml(lines, frontmatter, name, value, file)
    elif (start := _key_line(lines, frontmatter, name)) is None:
        lines.insert(frontmatter.closing, new_line)
    else:
        end = _end_of_value(lines, start, frontmatter.closing)
        lines[start:end] = _rewritten(lines[start:end], value, ascii_only)
    patched = "".join(lines)
    _check_patched(frontmatter, patched, name)
    return patched


def _set_in_toml(
    lines: list[str], frontmatter: Frontmatter, name: str, value: object, file: Decoded
) -> None:
    """Set a field in TOML frontmatter.

    Only a value on one line is replaced. A new key goes above the first table, which would
    otherwise own it.
    """
    block = range(frontmatter.opening + 1, frontmatter.closing)
    end = next((number for number in block if lines[number].startswith("[")), frontmatter.closing)
    if isinstance(value, datetime):
        written = value.isoformat(timespec="seconds")
    else:
        written = json.dumps(value, ensure_ascii=not file.encoding.startswith("utf"))
    for number in range(block.start, end):
        key, equals, old = lines[number].rstrip("\r\n").partition("=")
        if equals and not key.lstrip().startswith("#") and plain_key(key) in SPELLINGS[name]:
            lines[number] = f"{key}= {written}{_comment_after(old)}{file.newline}"
            return
    lines.insert(end, f"{_KEYS.get(name, name)} = {written}{file.newline}")


def _comment_after(value: str) -> str:
    return next(filter(None, _STRING_OR_COMMENT.findall(value)), "")


def _key_line(lines: list[str], frontmatter: Frontmatter, name: str) -> int | None:
    numbers = range(frontmatter.opening + 1, frontmatter.closing)
    keys = {
        plain_key(match[1]): n
        for n in numbers
        if not lines[n][0].isspace() and (match := MEANT_KEY.match(lines[n]))
    }
    return next((keys[spelling] for spelling in SPELLINGS[name] if spelling in keys), None)


def _end_of_value(lines: list[str], start: int, closing: int) -> int:
    end = start + 1
    for number in range(start + 1, closing):
        line = lines[number]
        if line.strip() and not line.lstrip().startswith("#"):
            if line[0] not in " \t-]":
                break
            end = number + 1
    return end


def _rewritten(old: list[str], value: object, ascii_only: bool) -> list[str]:
    """The key as it was spelled, with its comments, its line ending and its style of list."""
    first = old[0].rstrip("\r\n")
    newline = old[0][len(first) :]
    key, written = re.split("[:：]", first, maxsplit=1)
    comment = _comment_after(written)
    if not is_comment(key, comment):
        comment = ""
    comments = [
        line
        for line in old[1:]
        if line.lstrip().startswith("#") and written.strip()[:1] not in ("|", ">")
    ]
    bullet = next(filter(None, (re.match(r"\s*- ", line) for line in old[1:])), None)
    if bullet and isinstance(value, tuple | list) and value:
        items = [f"{bullet.group()}{_yaml(item, ascii_only)}{newline}" for item in value]
        return [f"{key}:{comment}{newline}", *comments, *items]
    return [f"{key}: {_yaml(value, ascii_only)}{comment}{newline}", *comments]


def _check_patched(before: Frontmatter, patched: str, name: str) -> None:
    def others(frontmatter: Frontmatter) -> dict[str, object]:
        return {
            key: value
            for key, value in frontmatter.values.items()
            if plain_key(key) not in SPELLINGS[name]
        }

    after = find_frontmatter(split_lines(patched))
    if after is None or (after.error and not before.error) or others(after) != others(before):
        raise InvalidInput(
            f"its frontmatter, from line {before.opening + 1}, "
            "is in a style that cannot be patched. Edit it by hand"
        )


def _yaml(value: object, ascii_only: bool = False) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    dumped: str = yaml.safe_dump(
        [list(value) if isinstance(value, tuple) else value],
        default_flow_style=True,
        allow_unicode=not ascii_only,
        width=math.inf,
    )
    return dumped.strip()[1:-1]
