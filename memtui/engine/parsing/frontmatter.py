"""Find and read the YAML at the top of a file."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

MAX_LINES = 2000

KEY_LINE = re.compile(r"""(["']?)([^\W\d][\w .-]*+)\1[ \t]*+:(?:[ \t]++(.*))?$""")
# What someone meant as a key, even where YAML disagrees: `tier:critical`, or a key indented with a tab.
_MEANT_KEY = re.compile(r"""[ \t]*+["']?([^\W\d][\w.-]*+)["']?[ \t]*+:(?!//)(.*)""")
_CLOSING = re.compile(r"(?:---|\.\.\.)[ \t]*(?=<!--|$)")


@dataclass
class Frontmatter:
    #: Line numbers of the two fences, counted from 0.
    opening: int
    closing: int
    values: dict[str, Any]
    #: Why the YAML is invalid, with its line. `values` then holds what could be read line by line.
    problem: str = ""


def find_frontmatter(lines: list[str]) -> Frontmatter | None:
    opening = _opening_fence(lines)
    return None if opening is None else frontmatter_at(lines, opening)


def _opening_fence(lines: list[str]) -> int | None:
    """Frontmatter may follow blank lines, comments and a quoted note."""
    in_comment = False
    for number, line in enumerate(lines[:MAX_LINES]):
        text = line.strip()
        if in_comment or text.startswith("<!--"):
            in_comment = "-->" not in text
        elif text == "---":
            return number
        elif text and not text.startswith(">"):
            break
    return None


def frontmatter_at(lines: list[str], opening: int) -> Frontmatter | None:
    """The block that opens on that line, unless the line is only a horizontal rule."""
    candidates = range(opening + 1, min(len(lines), opening + MAX_LINES))
    closing = next((number for number in candidates if _CLOSING.match(lines[number])), None)
    if closing is None:
        return None
    block = lines[opening + 1 : closing]
    if not block and _is_key("".join(lines[closing + 1 : closing + 2])) and (inner := frontmatter_at(lines, closing)):
        return Frontmatter(opening, inner.closing, inner.values, f"line {closing + 1}: the opening --- is doubled")
    written = [line for line in block if line.strip() and not line.lstrip().startswith("#")]
    if not written:  # only a heading between two rules is not a comment
        return None if any(map(str.strip, block)) and not block[0].strip() else Frontmatter(opening, closing, {})
    if not (_is_key(written[0]) or written[0].lstrip().startswith("{") or block[0].startswith("```yaml")):
        return None
    values, problem = read_yaml_lines(block, opening + 1)
    return None if problem and _holds_prose(block) else Frontmatter(opening, closing, values, problem)


def unclosed_frontmatter(lines: list[str]) -> Frontmatter | None:
    """Keys under an opening fence that `find_frontmatter` found no end to."""
    opening = _opening_fence(lines)
    block = [] if opening is None else list(takewhile(str.strip, lines[opening + 1 : MAX_LINES]))
    if opening is None or not block or not _MEANT_KEY.match(block[0]):
        return None
    return Frontmatter(
        opening, opening + len(block), _salvage(block), f"line {opening + 1}: it is never closed with ---"
    )


def _is_key(line: str) -> bool:
    return bool(KEY_LINE.match(line.strip()) or _MEANT_KEY.match(line))


def _holds_prose(block: list[str]) -> bool:
    """Invalid YAML between two fences may be text between two rules, which must stay searchable."""
    paragraphs = [line for above, line in pairwise(block) if not above.strip() and line.strip()]
    if any(line[0] not in " \t#" and not _is_key(line) for line in paragraphs):
        return True
    return not block[0].strip() and sum(map(_is_key, block)) < 2


def read_yaml_lines(lines: list[str], first_line: int) -> tuple[dict[str, Any], str]:
    """The values in a YAML block, and what is wrong with it."""
    from memtui.engine.base.yaml_text import YamlError, load_mapping

    try:
        return load_mapping("".join(line + "\n" for line in lines)), ""
    except YamlError as error:
        return _salvage(lines), f"line {first_line + error.line + 1}: {error}"


def _salvage(lines: list[str]) -> dict[str, Any]:
    """One bad line must not cost a memory its title, its tier or, above all, its sensitivity."""
    values: dict[str, Any] = {}
    items: list[str] = []
    for line in lines:
        if match := _MEANT_KEY.match(line):
            items = []
            if not (line[0].isspace() and match[1] in values):
                values[match[1]] = _unquoted(match[2]) or items
        elif line.lstrip().startswith("- "):
            items.append(_unquoted(line.lstrip()[2:]))
    return values


def _unquoted(value: str) -> str:
    return value.partition(" #")[0].strip().strip("\"'")
