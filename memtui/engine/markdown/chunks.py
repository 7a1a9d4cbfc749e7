"""Turn a memory's passages into the chunks that the index searches and embeds."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtui.engine.base.memory import Metadata
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.passages import StatementPiece, cut_passages, joined, text_at_lines
from memtui.engine.markdown.statements import Statement
from memtui.engine.markdown.values import Value

# Template text is searched but never embedded, so it need not fit the model.
_TEMPLATE_SIZE_FACTOR = 4
_WRAP = re.compile(r"\n[ \t>]*")


class Chunk(NamedTuple):
    line: int
    section: str
    #: A line for each statement or line of code. Blank lines keep them as far apart as in the file.
    text: str
    template: bool


def cut_into_chunks(document: Document, size: int) -> list[Chunk]:
    """Chunks of about `size` characters, cut at headings where possible."""
    template = document.template
    chunks = []
    for block in document.blocks:
        statements = document.statements_between(block.start, block.end)
        if template.generated and not block.template:
            statements = [
                each
                for each in statements
                if not all(map(template.is_placeholder, each.text.split("\n")))
            ]
        for pieces in _passages(statements, size, block.template):
            lines = [(piece.line, text) for piece in pieces if (text := _indexed_text(piece))]
            if lines:
                text = text_at_lines(lines)
                is_template = block.template or template.is_drawing(text)
                chunks.append(Chunk(lines[0][0], block.title, text, is_template))
    return chunks


def frontmatter_chunks(document: Document, metadata: Metadata, size: int) -> list[Chunk]:
    """The frontmatter's values, apart from those that are indexed with the title."""
    labels = (", ".join(metadata.tags), ", ".join(metadata.triggers))
    indexed = {metadata.title, metadata.description, *labels}
    values = [value for value in document.values if value.text not in indexed]
    own = [value for value in values if value.role in ("content", "label")]
    stamped = [value for value in values if value.role in ("state", "stamp")]
    line = document.frontmatter.opening if document.frontmatter else 0
    # In a note with no text the values are all there is. As template, they would leave it empty.
    has_text = document.is_generated or any(map(document.has_substance, document.own_lines))
    return [*_value_chunks(own, line, size, False), *_value_chunks(stamped, line, size, has_text)]


def _value_chunks(values: list[Value], line: int, size: int, template: bool) -> Iterator[Chunk]:
    statements = (Statement("paragraph", line, line + 1, str(value)) for value in values)
    for pieces in _passages(statements, size, template):
        yield Chunk(line, "", "\n".join(map(_indexed_text, pieces)), template)


def _passages(
    statements: Iterable[Statement], size: int, template: bool
) -> Iterator[list[StatementPiece]]:
    if template:
        size *= _TEMPLATE_SIZE_FACTOR
    # Code ranks better in a chunk with the prose that introduces it than in one of its own.
    return map(joined, cut_passages(statements, _length, size, size // 2, keep_code_whole=False))


def _length(text: str) -> int:
    """A text's length in characters, with a separator after it and without padding."""
    return len(" ".join(text.split())) + 1


def _indexed_text(piece: StatementPiece) -> str:
    """A piece's text without padding and lines of dashes. Prose is put on one line."""
    text = piece.text
    if "\n" in text and piece.statement.kind in ("paragraph", "item"):
        text = _WRAP.sub(" ", text)
    lines = []
    for line in text.split("\n"):
        words = " ".join(line.split())
        lines.append(words if words.strip("-=|: ") else "")
    return "\n".join(lines).rstrip()
