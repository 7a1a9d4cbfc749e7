"""Find and read the YAML at the top of a file."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

MAX_LINES = 2000

KEY_LINE = re.compile(r"""(["']?)([^\W\d][\w .-]*)\1[ \t]*:(?:[ \t]+(.*))?$""")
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
    """Frontmatter may follow blank lines, comments and a quoted note."""
    in_comment = False
    for number, line in enumerate(lines[:MAX_LINES]):
        text = line.strip()
        if in_comment or text.startswith("<!--"):
            in_comment = "-->" not in text
        elif text == "---":
            return frontmatter_at(lines, number)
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
    first = next((line.strip() for line in block if line.strip() and not line.startswith("#")), "")
    if block and not (KEY_LINE.match(first) or first.startswith("{")):
        return None
    values, problem = read_yaml_lines(block, opening + 1)
    if problem and not KEY_LINE.match(block[0].strip()):
        return None  # prose between two rules
    return Frontmatter(opening, closing, values, problem)


def unclosed_frontmatter(lines: list[str]) -> Frontmatter | None:
    """Keys under an opening fence that `find_frontmatter` found no end to."""
    if len(lines) < 2 or lines[0].strip() != "---" or not re.match(r"[a-z]\w*:", lines[1]):
        return None
    block = list(takewhile(str.strip, lines[1:MAX_LINES]))
    return Frontmatter(0, len(block), _salvage(block), "line 1: it is never closed with ---")


def read_yaml_lines(lines: list[str], first_line: int) -> tuple[dict[str, Any], str]:
    """The values in a YAML block, and what is wrong with it."""
    from memtui.engine.reading.yaml_text import YamlError, load_mapping

    try:
        return load_mapping("\n".join(lines)), ""
    except YamlError as error:
        return _salvage(lines), f"line {first_line + error.line + 1}: {error}"


def _salvage(lines: list[str]) -> dict[str, Any]:
    """One bad line must not cost a memory its title, its tier or, above all, its sensitivity."""
    values: dict[str, Any] = {}
    items: list[str] = []
    for line in lines:
        if match := KEY_LINE.match(line):
            items = []
            values[match[2]] = _unquoted(match[3] or "") or items
        elif line.lstrip().startswith("- "):
            items.append(_unquoted(line.lstrip()[2:]))
    return values


def _unquoted(value: str) -> str:
    return value.partition(" #")[0].strip().strip("\"'")
