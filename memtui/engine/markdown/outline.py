"""The headings, anchors and code of a file, as `scanner.scan` finds them."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from memtui.engine.markdown.frontmatter import Frontmatter

#: Past this many headings, anchors and code fences, the rest of a file is plain text.
MAX_SECTIONS = 10_000

_NUMBERING = re.compile(r"^\W*(?:\d+(?:\.\d+)*[.)]\s+\W*)?")


@dataclass
class Section:
    """A span of lines, counted from 0 and without `end`."""

    #: The text of a heading or a bold lead-in, or an anchor's id.
    name: str
    start: int
    end: int
    #: 1 to 6 for a heading, more for a lead-in, and 0 for an anchor.
    level: int = 0
    #: A heading inside a quote or a list item.
    nested: bool = False


@dataclass
class Fence:
    """A fenced block of code."""

    language: str
    start: int
    end: int


LeafKind = Literal["text", "heading", "code", "rule"]


@dataclass(slots=True)
class Leaf:
    """A block that holds no other blocks. Text is a paragraph, a table or a block of HTML."""

    kind: LeafKind
    start: int
    end: int


@dataclass
class Outline:
    """The structure that the scanner finds in a file."""

    #: The file's lines, with frontmatter, comments and link targets blanked so that numbers still
    #: hold.
    visible: list[str]
    leaves: list[Leaf] = field(default_factory=list)
    headings: list[Section] = field(default_factory=list)
    anchors: list[Section] = field(default_factory=list)
    fences: list[Fence] = field(default_factory=list)
    #: The numbers of the lines that are code by their indentation.
    indented_code: list[int] = field(default_factory=list)
    #: Blocks of `key: value` lines between two rules, such as the frontmatter of a note pasted into
    #: this one.
    embedded: list[Frontmatter] = field(default_factory=list)

    def first_text_line(self, start: int) -> int:
        """The first line from `start` on that is not blank, or the number of lines."""
        position = bisect_left(self._text_lines, start)
        return self._text_lines[position] if position < len(self._text_lines) else len(self.visible)

    def fences_within(self, start: int, end: int) -> list[Fence]:
        return self.fences[_before(self.fences, start) : _before(self.fences, end)]

    def anchors_within(self, start: int, end: int) -> list[Section]:
        return self.anchors[_before(self.anchors, start) : _before(self.anchors, end)]

    def end_of_run(self, heading: Section, entry: re.Pattern[str]) -> int:
        """Where the lines under a heading stop matching a pattern, as at the end of a table."""
        for number in range(heading.start + 1, heading.end):
            text = self.visible[number].strip()
            if text and not entry.match(text):
                return number
        return heading.end

    @cached_property
    def _text_lines(self) -> list[int]:
        return [number for number, line in enumerate(self.visible) if line.strip()]


def plain_heading(name: str) -> str:
    """A heading without its number and emphasis: `4. Plan` and `**Plan**` are both `Plan`."""
    return _NUMBERING.sub("", name).rstrip("*: ") or name


def _before(spans: Sequence[Section | Fence], line: int) -> int:
    """How many of the spans start above a line."""
    return bisect_left(spans, line, key=lambda span: span.start)
