"""Find what marks a memory as private, or makes that uncertain.

A wrong guess would give its text to an agent.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtui.engine.base.memory import SENSITIVITIES
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.frontmatter import (
    CONFLICT_MARKER,
    Frontmatter,
    opening_fence,
    unclosed_frontmatter,
)
from memtui.engine.markdown.keys import plain_key
from memtui.engine.markdown.template import FieldBlock

#: Misplaced frontmatter is looked for in this many lines at the start of the text.
STRAY_LINES = 50

_FIELDS = ("sensitivity", "scope")
_TAGS = ("private", "secret", "confidential")
# As a key of YAML, TOML or JSON, or as the first cell of a table row.
_NAMED = re.compile(
    r"(^|[{,])[^\w{,#]*+(?:metadata\.)?_*+((?a:sensitivity|scope))[\s\"'`*_]*+(?:[:=：|]|$)[^\w,]*+([\w-]*)",
    re.IGNORECASE,
)
# Also what an editor or a damaged byte order mark makes of a fence.
_FENCE = re.compile(
    r"[^\0-\x7f]{0,3}\s*+(?:-{2,}+|\+{3,}+|;{3}|\.{3}|[—–]++-?)\s*+(?:ya?ml|toml|json)?\s*+$"
)
_LEVEL = r"(private|secret|confidential|restricted)(?![^\W_]|-\w| \w)"
# As a line of its own, in a list, quote, heading, comment or table, or after a separator. A remark
# may follow.
_STRAY = re.compile(
    r"(?:^(?:\d+[.)] )?[^\w`]*+|[|·•]\W*+)_*+(?:sensitivity|confidentiality|classification)"
    rf"[\s\"'*_]*+[:=：|][\W_]*+{_LEVEL}",
    re.IGNORECASE,
)
# In a list of facts, "Visibility: private" may well be said of a repository.
_VISIBILITY = re.compile(
    rf"(?:^|\*\*|__)(?:visibility|privacy)[\s*_]*+[:：|][\W_]*+{_LEVEL}", re.IGNORECASE
)
# The tags of a note that has no frontmatter: `Tags: a, b`, or only `#a #b`.
_TAG_LINE = re.compile(r"[-*_> ]*+tags[*_ ]*+[:：](.*)|((?>#[\w/-]++\s*+)++)$", re.IGNORECASE)
_SEPARATOR = re.compile(r"[:=：|]")
_LABEL = re.compile(r"[#*_ ]*+sensitivity[*_: ]*+", re.IGNORECASE)
# The keys by which people and other programs say the same.
_FLAG = re.compile(
    r"(?:is[_-]?)?(?:(?P<flag>private|secret|confidential|sensitive)[\s\"'*]*+[:=：]\W*+(?:true|yes|on|y|1)"
    r"|public[\s\"'*]*+[:=：]\W*+(?:false|no)"
    r"|(?:visibility|privacy|access|classification|confidentiality)[\s\"'*]*+[:=：]\W*+"
    r"(?P<level>private|secret|confidential|restricted))(?![\w-]| \w)",
    re.IGNORECASE,
)


class FieldLine(NamedTuple):
    """A line that gives one of the two fields."""

    line: int
    key: str
    value: str

    def __str__(self) -> str:
        return f"line {self.line + 1}: its {self.key.lower()}"


def stray_sensitivity(document: Document) -> FieldLine | None:
    """The strictest line near the top of the text that makes the memory private or secret, though
    it is no frontmatter.
    """
    return max(_stray_lines(document), key=lambda line: line.value == "secret", default=None)


def _stray_lines(document: Document) -> Iterator[FieldLine]:
    for number in _opening_lines(document):
        line = document.lines[number]
        if _LABEL.fullmatch(line):  # its value is on the next line that has text
            line = f"{line}: {''.join(document.lines[number + 1 : number + 3])}"
        if _SEPARATOR.search(line) and (match := _STRAY.search(line) or _VISIBILITY.search(line)):
            yield FieldLine(number, "sensitivity", _sensitivity_for(match[1]))
        if match := _TAG_LINE.match(line):
            tags = re.split("[,;#]", match[1] or match[2] or "")
            sensitivity = tagged_sensitivity(tag.strip(" \t*_`[]\"'") for tag in tags)
            if sensitivity != "public":
                yield FieldLine(number, "sensitivity", sensitivity)


def tagged_sensitivity(tags: Iterable[str]) -> str:
    """The sensitivity that a tag such as `private` gives."""
    return _strictest(tag for tag in tags if tag.lower() in _TAGS)


def flagged_sensitivity(document: Document) -> str:
    """The sensitivity that a key such as `private: true` gives, even in broken or misplaced
    frontmatter.
    """
    top, lines = document.frontmatter, document.lines
    words = []
    written = lines[top.opening : top.closing] if top else []
    for line in written:
        parts = re.split("[{,]", line) if _is_flow(line) else [line]
        for part in parts:
            if match := _FLAG.match(part.lstrip(" \t\"'")):
                words.append(match["flag"] or match["level"] or "private")
    for number in _opening_lines(document):
        match = _FLAG.match(lines[number].lstrip("*"))
        # In the text, a level such as "Visibility: private" is for `stray_sensitivity` to judge.
        if match and match["flag"]:
            words.append(match["flag"])
    return _strictest(words)


def _strictest(words: Iterable[str]) -> str:
    return max(map(_sensitivity_for, words), default="public", key=SENSITIVITIES.index)


def _sensitivity_for(word: str) -> str:
    return "private" if word.lower() == "private" else "secret"


def _opening_lines(document: Document) -> list[int]:
    """The numbers of the first lines of text below the frontmatter, without fenced code."""
    start = document.body_start
    end = min(len(document.lines), start + STRAY_LINES)
    numbers = {number for number in range(start, end) if document.lines[number]}
    for fence in document.outline.fences_within(0, end):
        numbers.difference_update(range(fence.start + 1, min(fence.end, end)))
    return sorted(numbers)


def find_doubt(document: Document, sensitivity: str, scope: str) -> str:
    """Why the values that were read cannot be relied on, with the line; or nothing."""
    return next(_doubts(document, {"sensitivity": sensitivity, "scope": scope}), "")


def _doubts(document: Document, read: dict[str, str]) -> Iterator[str]:
    top = document.frontmatter
    if "<<<<<<<" in document.text or ">>>>>>>" in document.text:
        yield from _conflicts(document)
    if top:
        yield from _in_frontmatter(document, top, read["sensitivity"])
    elif (opening := opening_fence(document.lines)) is not None:
        unclosed = unclosed_frontmatter(document.lines)
        cause = (
            unclosed.problem
            if unclosed
            else f"line {opening + 1}: this block cannot be read as frontmatter"
        )
        for mention in _mentions(
            document.lines, range(opening, _next_fence(document.lines, opening))
        ):
            yield f"{cause}, so its {mention.key.lower()} is uncertain"
    for mention in _misplaced(document):
        if read[mention.key.lower()].lower() != mention.value.lower():
            yield f"{mention} is in a block that is not the frontmatter"
    if "sensitivity" in document.text.lower() and not any(
        plain_key(v.key) == "sensitivity" for v in document.values
    ):
        yield from _in_generated_sections(document, read["sensitivity"])


def _mentions(lines: list[str], numbers: Iterable[int]) -> list[FieldLine]:
    likely = (n for n in numbers if "scope" in (line := lines[n].lower()) or "sensitivity" in line)
    found = ((number, match) for number in likely for match in _NAMED.finditer(lines[number]))
    return [
        FieldLine(number, match[2], match[3])
        for number, match in found
        if match[1] != "," or _is_flow(lines[number])
    ]


def _is_flow(line: str) -> bool:
    """Whether a comma in this line may separate two keys. In prose it does not."""
    return "{" in line[:1000] or line[:1000].lstrip().startswith('"')


def _next_fence(lines: list[str], opening: int) -> int:
    fence = lines[opening].strip()
    return next(
        (n for n in range(opening + 1, len(lines)) if lines[n].rstrip() == fence), len(lines)
    )


def _conflicts(document: Document) -> Iterator[str]:
    """A conflict that touches the frontmatter, or that has either field below it."""
    lines, top = document.lines, document.frontmatter
    markers = [
        n
        for n, line in enumerate(lines)
        if CONFLICT_MARKER.match(line) and n not in document.code_lines
    ]
    if not markers:
        return
    first = markers[0]
    opens_file = not "".join(lines[:first]).strip()
    hides_fence = opens_file and any(
        line.rstrip() in ("---", "+++") for line in lines[first : markers[-1]]
    )
    mentions = _mentions(lines, range(first, len(lines)))
    # Prose has "Scope:" lines too.
    is_named = any(mention.key != "Scope" or opens_file for mention in mentions)
    if hides_fence or is_named or (top and first < top.closing):
        yield f"line {first + 1}: it has a merge conflict"


def _in_frontmatter(document: Document, top: Frontmatter, sensitivity: str) -> Iterator[str]:
    """Compares what was parsed with what the lines seem to say, since valid YAML can also swallow a
    key.
    """
    block = range(top.opening + 1, top.closing)
    mentions = _mentions(document.lines, block)
    nested = [
        value
        for key, value in top.values.items()
        if plain_key(key) == "metadata" and isinstance(value, dict)
    ]
    given = [
        (plain_key(key), value) for values in (top.values, *nested) for key, value in values.items()
    ]
    given = [(key, value) for key, value in given if key in _FIELDS]
    named = [key for key, _ in given] + [mention.key.lower() for mention in mentions]
    if not named:
        return
    if top.error:
        yield f"{top.error}, so its {named[0]} is uncertain"
        return
    keys = [key for key, _ in given]
    if top.syntax == "yaml":  # TOML itself forbids a repeated key
        keys = _written_keys(document.lines[block.start : block.stop])
    for field in _FIELDS:
        line = max(
            (mention.line for mention in mentions if mention.key.lower() == field),
            default=top.opening,
        )
        was_read = any(key == field for key, _ in given)
        if keys.count(field) > 1 or (field in keys and not was_read):
            yield f"{FieldLine(line, field, '')} is given twice"
        if any(key == field and not _is_text(value) for key, value in given):
            yield f"{FieldLine(line, field, '')} is not a plain value"
    for mention in mentions:
        field = mention.key.lower()
        starts_line = document.lines[mention.line].startswith((mention.key, "metadata."))
        is_stricter = field == "sensitivity" and mention.value.lower() in {"private", "secret"} - {
            sensitivity
        }
        if (starts_line and field not in keys) or (is_stricter and sensitivity != "secret"):
            yield f"{mention} is inside another key's value"


def _written_keys(lines: list[str]) -> list[str]:
    from memtui.engine.base.yaml_text import written_keys

    paths = (tuple(map(plain_key, path)) for path in written_keys("\n".join(lines)))
    return [path[-1] for path in paths if len(path) == 1 or path[0] == "metadata"]


def _is_text(value: object) -> bool:
    return (
        all(isinstance(item, str) for item in value)
        if isinstance(value, list)
        else not isinstance(value, dict)
    )


def _misplaced(document: Document) -> Iterator[FieldLine]:
    """Keys next to a fence, near the top: a second block, or one below the title."""
    start = document.body_start
    lines = document.visible
    end = min(len(lines), start + STRAY_LINES)
    for mention in _mentions(lines, range(start, end)):
        first = last = mention.line
        while first > start and lines[first - 1].strip():
            first -= 1
        while last + 1 < end and lines[last + 1].strip():
            last += 1
        is_key = lines[mention.line].lstrip(' "').startswith(mention.key) and mention.value
        is_prose = mention.key == "Scope" and not (first == start and _FENCE.match(lines[first]))
        is_fenced = any(map(_FENCE.match, lines[first : last + 1]))
        if is_key and is_fenced and not is_prose and mention.line not in document.code_lines:
            yield mention


def _in_generated_sections(document: Document, sensitivity: str) -> Iterator[str]:
    """Yield doubts about a sensitivity in a generator's YAML block or table."""
    pasted = [FieldBlock(each.opening, each.closing, {}) for each in document.outline.embedded]
    for block in (*document.template.field_blocks, *pasted):
        mentions = _mentions(document.visible, range(block.start, block.end))
        mentions = [each for each in mentions if each.key.lower() == "sensitivity" and each.value]
        for mention in mentions:
            if block.error:
                yield f"{block.error}, so its sensitivity is uncertain"
            differs = mention.value.lower() not in ("public", sensitivity)
            if len(mentions) > 1 or (differs and sensitivity != "secret"):
                yield f"{mention} is given twice"
