"""A memory's text with its structure worked out."""

import re
from bisect import bisect, bisect_left
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from memtui.engine.base.text_files import split_lines, stream_safe
from memtui.engine.markdown.frontmatter import find_frontmatter
from memtui.engine.markdown.keys import SPELLINGS, plain_key
from memtui.engine.markdown.outline import Outline, plain_heading
from memtui.engine.markdown.scanner import scan
from memtui.engine.markdown.statements import Statement, statements_of
from memtui.engine.markdown.stock_lines import has_substance
from memtui.engine.markdown.template import Template
from memtui.engine.markdown.values import Value, sort_values

#: Gives the template that a note was written from, if it knows one.
TemplateFinder = Callable[["Document"], Template | None]


class Block(NamedTuple):
    """A run of lines from one main heading to the next. Together, the blocks cover the file."""

    title: str
    start: int
    end: int
    template: bool


class Document:
    """Line numbers count from 0, and are the same in `lines`, `visible` and every statement.

    By itself it is plain Markdown. `sources.documents.read_document` makes one that knows the
    templates of the programs that write notes, and the names of their instruction files.
    """

    def __init__(
        self,
        text: str,
        find_template: TemplateFinder | None = None,
        instruction_names: Container[str] = (),
        *,
        track_fences: bool = True,
    ) -> None:
        self.text = text
        self.lines = split_lines(text)
        self.frontmatter = find_frontmatter(self.lines)
        self._track_fences = track_fences
        self._find_template = find_template
        #: The file names, in lower case, that say only that a file holds instructions.
        self.instruction_names = instruction_names

    def without_fences(self) -> "Document":
        """The same text, read as if it had no code blocks. One left open hides all below it."""
        return Document(self.text, self._find_template, self.instruction_names, track_fences=False)

    @cached_property
    def outline(self) -> Outline:
        safe = stream_safe(self.text)
        lines = self.lines if safe == self.text else split_lines(safe)
        return scan(lines, self.frontmatter, track_fences=self._track_fences)

    @cached_property
    def visible(self) -> list[str]:
        """The lines without frontmatter, comments and link targets."""
        return self.outline.visible

    @cached_property
    def statements(self) -> list[Statement]:
        """All the visible text, in order. Frontmatter, comments and rules are in no statement."""
        return statements_of(self.outline)

    @cached_property
    def own_statements(self) -> list[Statement]:
        """The statements that say something, without headings and a generator's template."""
        return [
            statement
            for statement in self.statements
            if not statement.is_frame and not self.is_template(statement.start)
        ]

    def statement_at(self, line: int) -> Statement | None:
        """The statement that holds this line, if any does."""
        position = bisect(self.statements, line, key=lambda statement: statement.start) - 1
        if position >= 0 and line < self.statements[position].end:
            return self.statements[position]
        return None

    def statements_between(self, start: int, end: int) -> list[Statement]:
        """The statements that start on these lines."""
        first = bisect_left(self.statements, start, key=lambda statement: statement.start)
        last = bisect_left(self.statements, end, key=lambda statement: statement.start)
        return self.statements[first:last]

    @property
    def frontmatter_values(self) -> dict[str, Any]:
        return self.frontmatter.values if self.frontmatter else {}

    @property
    def body_start(self) -> int:
        """The first line below the frontmatter."""
        return self.frontmatter.closing + 1 if self.frontmatter else 0

    @cached_property
    def fenced_lines(self) -> frozenset[int]:
        """The lines of fenced code blocks, with the fences."""
        return frozenset(n for fence in self.outline.fences for n in range(fence.start, fence.end))

    @cached_property
    def code_lines(self) -> frozenset[int]:
        """The lines of code blocks, fenced or indented."""
        return self.fenced_lines.union(self.outline.indented_code)

    @cached_property
    def template(self) -> Template:
        found = self._find_template(self) if self._find_template else None
        return found or Template(self.outline)

    @property
    def is_generated(self) -> bool:
        """Whether a program wrote its text from a template."""
        return self.template.generated

    @cached_property
    def values(self) -> list[Value]:
        """The values in the frontmatter, each with its role."""
        return [self.template.read_value(value) for value in sort_values(self.frontmatter_values)]

    @property
    def description(self) -> str:
        """What its frontmatter says it is about. Empty if nobody wrote that."""
        written = (value for value in self.values if value.role == "content")
        return next((v.text for v in written if plain_key(v.key) in SPELLINGS["description"]), "")

    @cached_property
    def blocks(self) -> list[Block]:
        stock = self.template.sections
        titles = dict.fromkeys([0, *(section.end for section in stock)], "")
        for heading in self.outline.headings:
            if heading.level <= 2 and not self.is_template(heading.start):
                titles[heading.start] = plain_heading(heading.name)
        titles.update((section.start, section.name) for section in stock)
        starts = sorted(start for start in titles if start < len(self.lines))
        spans = pairwise([*starts, len(self.lines)])
        return [Block(titles[start], start, end, self.is_template(start)) for start, end in spans]

    @cached_property
    def _template_lines(self) -> frozenset[int]:
        return frozenset(n for each in self.template.sections for n in range(each.start, each.end))

    def is_template(self, line: int) -> bool:
        """Whether a line is in one of the template's own sections."""
        return line in self._template_lines

    def has_substance(self, line: str) -> bool:
        """Whether one of its lines is more than a heading, a rule or a placeholder."""
        return has_substance(line) and not self.template.is_placeholder(line)

    @cached_property
    def own_lines(self) -> list[str]:
        """The visible lines outside the template's sections and stock sentences."""
        blocks = (
            self.visible[block.start : block.end] for block in self.blocks if not block.template
        )
        lines = [line for block in blocks for line in block]
        if self.is_generated:
            return [line for line in lines if not (line and self.template.is_placeholder(line))]
        return lines

    @cached_property
    def body(self) -> str:
        """The text below the frontmatter, without its template."""
        return tidy(self.own_lines) or tidy(self.visible)

    def content(self, *, template: bool = False) -> str:
        """What is handed to an agent: the text, and below its title what the frontmatter adds to
        it.
        """
        text = tidy(self.visible) if template else self.body
        roles = ("content", "state", "stamp") if template else ("content", "state")
        added = "\n".join(str(value) for value in self.values if value.role in roles)
        if not added:
            return text
        title, _, rest = text.partition("\n")
        parts = (title, added, rest.lstrip("\n")) if title.startswith("# ") else (added, text)
        return "\n\n".join(filter(None, parts))

    def excerpt(self, start: int, end: int) -> str:
        return tidy(self.visible[start:end])


def tidy(lines: Iterable[str]) -> str:
    """Close the gaps, and drop the rules, that removed comments and sections leave behind."""
    text = re.sub(r"\n\n\n+", "\n\n", "\n".join(lines)).strip("\n")
    paragraphs: list[str] = []
    for paragraph in text.split("\n\n"):
        if paragraph.strip() != "---" or (paragraphs and paragraphs[-1].strip() != "---"):
            paragraphs.append(paragraph)
    if paragraphs and paragraphs[-1].strip() == "---":
        paragraphs.pop()
    return "\n\n".join(paragraphs).rstrip()
