"""The statement: the unit of a note that goes false, is fixed, and is given to an agent."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from memtui.engine.markdown.outline import Leaf, Outline

#: A `header` is a table's first row, with the line of dashes below it.
StatementKind = Literal["paragraph", "item", "row", "code", "heading", "header"]

# Bold lead-ins rank below the six levels of headings: `**Redis**` first, then `**Why:**`.
_BOLD_LINE_LEVEL = 7
_LABEL_LEVEL = 8
# A value such as that of `**Status**: accepted` is at most this long, and ends no sentence.
_MAX_FIELD_VALUE = 60
# Writers often indent a nested item by less than CommonMark asks for.
_MIN_NESTED_INDENT = 2

#: Code between runs of backticks of one length. The group `code` is its text.
CODE_SPAN = re.compile(r"(`(?<!``)`*+)(?P<code>.+?)(?<!`)\1(?!`)", re.DOTALL)

_MARGIN = re.compile(r"[ \t>]+")
_QUOTE_MARK = re.compile(r"> ?")
_LIST_MARKER = re.compile(r"(?:[-*+•]|\d{1,9}[.)])(?:[ \t]+|$)")
# Inside a paragraph, `2024. ` is more likely the wrapped end of a sentence than an item.
_LATER_LIST_MARKER = re.compile(r"(?:[-*+•]|\d{1,2}[.)])[ \t]")
_FENCE = re.compile(r"[-*+>\d.) \t]*(`{3,}|~{3,})")
_TABLE_DASHES = re.compile(r"(?=[^|]*\|)(?=[^-]*-)[-:| \t]+$")
_LABEL = re.compile(r"(\*\*|__)(?P<name>[^*\n]{1,80}?)(?:[:：]\1|\1[:：])")
_BOLD_LINE = re.compile(r"(\*\*|__)(?P<name>[^*\n]{1,80})(?<![.!。！])\1[ \t]*$")
# A full stop ends no abbreviation or number of a step. An ellipsis ends one only before a capital.
_SENTENCE_END = re.compile(
    r"\.(?<![\s.]\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b(?:vs|cf)\.)(?<!\betc\.)(?<!(?<![\w.])\d\.)\**\s++"
    r"|(?:\.\.\.|…)\**\s++(?=[^a-z])|[!?]\**\s++|[。！？]"
)


@dataclass(eq=False)
class Statement:
    """A paragraph, list item, table row or code block, or a heading or table header above them.

    Lines count from 0, without `end`. Statements never overlap: what is nested in an item is
    among its `children`, and is no part of its `text`.
    """

    kind: StatementKind
    start: int
    end: int
    #: Its lines as they are written, without comments.
    text: str
    #: What a heading or a bold lead-in calls its section. Empty for other statements.
    name: str = ""
    #: 1 to 6 for a heading, 7 or 8 for a bold lead-in, and otherwise 0.
    level: int = 0
    #: It only names what is under it, as a heading, a table's header or `**Why:**` does.
    is_frame: bool = False
    #: What it stands under: a heading, a lead-in, a table's header or an outer item.
    parent: "Statement | None" = field(default=None, repr=False)
    children: "list[Statement]" = field(default_factory=list, repr=False)

    @cached_property
    def content(self) -> str:
        """What it says, without its list marker, quote marks, padding and line breaks.

        Code keeps its lines, and their indentation relative to each other.
        """
        if self.kind == "code":
            import textwrap  # a hook that quotes no code is spared it

            return textwrap.dedent("\n".join(line.rstrip() for line in self.text.split("\n")))
        if self.kind == "heading":
            return self.name
        lines = self.text[len(self.marker) :].split("\n")
        if self.kind in ("row", "header"):
            cells = lines[0].strip().strip("|").split("|")
            return " | ".join(" ".join(cell.split()) for cell in cells)
        return " ".join(" ".join([lines[0], *map(_without_margin, lines[1:])]).split())

    @cached_property
    def key(self) -> str:
        """A hash of `content`. Moving, renumbering or rewrapping a statement does not change it.

        Equal statements have equal keys, even under different subjects.
        """
        return hashlib.sha256(self.content.encode(errors="replace")).hexdigest()[:16]

    @cached_property
    def marker(self) -> str:
        """What its text starts with before its words: indentation, quote marks and a bullet."""
        end = len(self.text) - len(_without_margin(self.text))
        if self.kind == "item" and (bullet := _LIST_MARKER.match(self.text, end)):
            end = bullet.end()
        return self.text[:end]

    @property
    def ancestors(self) -> "list[Statement]":
        """All that it stands under, outermost first."""
        found = []
        above = self.parent
        while above:
            found.append(above)
            above = above.parent
        return found[::-1]

    @property
    def subject(self) -> tuple[str, ...]:
        """The words of its headings, lead-ins, table header and outer items, outermost first."""
        return tuple(above.name or above.content for above in self.ancestors)

    @property
    def end_with_children(self) -> int:
        """Where the last statement under it ends."""
        last = self
        while last.children:
            last = last.children[-1]
        return last.end

    @cached_property
    def is_lead_in(self) -> bool:
        """Whether it is a paragraph that introduces what follows, by a bold label or a
        final colon.
        """
        return self.kind == "paragraph" and (self.level > 0 or _ends_in_colon(self.text))

    @property
    def is_step(self) -> bool:
        """Whether it is an item of a numbered list."""
        return self.kind == "item" and self.marker.rstrip().endswith((".", ")"))

    @property
    def fence(self) -> str:
        """The backticks or tildes that open a fenced code block. Empty for anything else."""
        opening = _FENCE.match(self.text) if self.kind == "code" else None
        return opening[1] if opening else ""

    @property
    def missing_fence(self) -> str:
        """The line that would close it, if it is a code block that was left open."""
        first, _, last = self.text.rpartition("\n")
        if not self.fence or (first and _without_margin(last).startswith(self.fence)):
            return ""
        return re.sub(r"[^\s>]", " ", self.text[: self.text.index(self.fence)]) + self.fence


def split_sentences(text: str) -> list[str]:
    """The sentences of a text. Joined again, they give the text."""
    sentences = []
    start = 0
    for match in _SENTENCE_END.finditer(text):
        sentences.append(text[start : match.end()])
        start = match.end()
    if start < len(text):
        sentences.append(text[start:])
    return sentences


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[: end.end()].rstrip() if end else text


def statements_of(outline: Outline) -> list[Statement]:
    """The statements in the scanner's leaves, in order, each linked to what it stands under."""
    headings = {heading.start: heading for heading in outline.headings}
    statements = []
    enclosing: list[Statement] = []
    for leaf in outline.leaves:
        if leaf.kind == "rule":
            enclosing = [above for above in enclosing if above.kind == "heading"]
            continue
        for kind, start, end in _cut(leaf, outline.visible):
            statement = Statement(kind, start, end, "\n".join(outline.visible[start:end]))
            statement.is_frame = kind in ("heading", "header")
            if kind == "heading":
                statement.name = headings[start].name
                statement.level = headings[start].level
            while enclosing and not _continues(enclosing[-1], statement):
                enclosing.pop()
            if kind == "paragraph":
                _read_bold_lead_in(statement, enclosing)
            while statement.level and enclosing and _ends_section(enclosing[-1], statement):
                enclosing.pop()
            if enclosing:
                statement.parent = enclosing[-1]
                enclosing[-1].children.append(statement)
            enclosing.append(statement)
            statements.append(statement)
    return statements


def _cut(leaf: Leaf, lines: list[str]) -> Iterator[tuple[StatementKind, int, int]]:
    """The kind and span of each statement in a leaf. Text may hold a table, or several labels."""
    if leaf.kind in ("heading", "code"):
        end = leaf.end
        while end > leaf.start + 1 and not lines[end - 1].strip():
            end -= 1
        yield leaf.kind, leaf.start, end
        return
    texts = list(map(_without_margin, lines[leaf.start : leaf.end]))
    kind: StatementKind | None = None
    start = 0
    for at, text in enumerate(texts):
        if kind == "header" and at == start + 1:
            continue  # its dashes
        starting = _starting_kind(texts, at, kind) if text else None
        if text and not starting:
            continue
        if kind:
            yield kind, leaf.start + start, leaf.start + at
        kind, start = starting, at
    if kind:
        yield kind, leaf.start + start, leaf.end


def _starting_kind(texts: list[str], at: int, above: StatementKind | None) -> StatementKind | None:
    """The kind of statement that starts on this line. None if the line continues the one above."""
    text = texts[at]
    in_table = above in ("header", "row")
    marker = _LATER_LIST_MARKER if above else _LIST_MARKER
    if marker.match(text):
        return "item"
    if "|" in text:
        if at + 1 < len(texts) and _TABLE_DASHES.match(texts[at + 1]):
            return "header"
        if in_table or text.startswith("|"):
            return "row"
    if not above or in_table or _LABEL.match(text):
        return "paragraph"
    # A bold line is a title, unless it is only the wrapped part of a sentence.
    before = texts[at - 1].rstrip()
    if _BOLD_LINE.match(text) and before.endswith((".", "!", "?", "。")):
        return "paragraph"
    if above == "paragraph" and _BOLD_LINE.match(before) and not text[0].islower():
        return "paragraph"
    return None


def _read_bold_lead_in(paragraph: Statement, enclosing: list[Statement]) -> None:
    """Give a paragraph the name and level of the section that it opens, if it opens one."""
    text = paragraph.text.lstrip()
    label = _LABEL.match(text)
    bold = label or _BOLD_LINE.match(text)
    if bold and not any(above.kind == "item" for above in enclosing):
        paragraph.name = bold["name"].strip()
        paragraph.level = _LABEL_LEVEL if label else _BOLD_LINE_LEVEL
        paragraph.is_frame = not label or not text[label.end() :].strip()


def _continues(outer: Statement, inner: Statement) -> bool:
    """Whether `inner`, which comes next, can stand under `outer`."""
    if outer.kind == "heading":
        return True
    if inner.kind == "heading" or outer.kind in ("row", "code"):
        return False
    if outer.kind == "header":
        return inner.kind == "row" and inner.start == outer.end_with_children
    if outer.kind == "item" and _indent(inner) >= _indent(outer) + _MIN_NESTED_INDENT:
        return True
    if outer.kind == "item":  # the command of a step is often not indented
        return inner.kind == "code" and not outer.children and _ends_in_colon(outer.text)
    if outer.level and not _is_field(outer):
        return True
    if outer.level:
        return inner.kind != "paragraph"
    return outer.is_lead_in and _is_introduced(outer, inner)


def _is_introduced(lead_in: Statement, inner: Statement) -> bool:
    """A paragraph that ends in a colon introduces one list, table, code block or paragraph."""
    if _indent(inner) + _MIN_NESTED_INDENT <= _indent(lead_in):
        return False
    if lead_in.children:
        return inner.kind == "item" and lead_in.children[0].kind == "item"
    return True


def _ends_section(outer: Statement, inner: Statement) -> bool:
    """Whether the section that `inner` opens cannot lie inside `outer`."""
    return not outer.level or outer.level >= inner.level


def _is_field(lead_in: Statement) -> bool:
    """Whether it is like `**Status**: accepted`, which the paragraphs below it are no part of."""
    if len(lead_in.text) > 4 * _MAX_FIELD_VALUE:  # spares copying a long text for each child
        return False
    text = lead_in.text.lstrip()
    label = _LABEL.match(text)
    value = text[label.end() :].strip() if label else ""
    return 0 < len(value) <= _MAX_FIELD_VALUE and not value.endswith((".", ":", "!", "?", "。"))


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ \t").endswith((":", "："))


def _indent(statement: Statement) -> int:
    margin = _MARGIN.match(statement.text)
    return len(_QUOTE_MARK.sub("", margin[0]).expandtabs(4)) if margin else 0


def _without_margin(line: str) -> str:
    return line.lstrip(" \t>")
