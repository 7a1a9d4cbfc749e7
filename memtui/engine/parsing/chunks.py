"""Cut a memory into the passages that are searched, embedded and quoted."""

from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.parsing.document import Block, Document
from memtui.engine.parsing.template import is_placeholder

# Template text is searched but never embedded, so it need not fit the model.
_TEMPLATE_SIZE_FACTOR = 4


class Chunk(NamedTuple):
    line: int
    section: str
    text: str
    template: bool


def cut_into_chunks(document: Document, size: int) -> list[Chunk]:
    """Chunks of about `size` characters, cut at headings where possible."""
    subheadings = {heading.start for heading in document.outline.headings if heading.level == 3}
    chunks = []
    for block in document.blocks:
        limit = size * _TEMPLATE_SIZE_FACTOR if block.template else size
        lines: list[str] = []
        first = length = 0
        for number, text in _pieces(document, block, limit):
            if lines and (length + len(text) > limit or (number in subheadings and length > limit // 2)):
                chunks.append(Chunk(first, block.title, "\n".join(lines), block.template))
                lines, length = [], 0
            if not lines:
                first = number
            lines.append(text)
            length += len(text) + 1
        if lines:
            chunks.append(Chunk(first, block.title, "\n".join(lines), block.template))
    return chunks


def _pieces(document: Document, block: Block, limit: int) -> list[tuple[int, str]]:
    """The lines that say something, with their numbers. A long one is cut up."""
    numbered = enumerate(document.visible[block.start : block.end], block.start)
    lines = [(n, text) for n, line in numbered if line and (text := " ".join(line.split())).strip("-=|: ")]
    if document.stock and not block.template:
        lines = [line for line in lines if not is_placeholder(line[1])]
    if all(len(text) <= limit for _, text in lines):
        return lines
    return [(number, piece) for number, text in lines for piece in _cut_line(text, limit)]


def _cut_line(text: str, limit: int) -> Iterator[str]:
    start = 0
    while len(text) - start > limit:
        space = text.rfind(" ", start + limit // 2, start + limit)
        cut = space + 1 if space > 0 else start + limit
        yield text[start:cut].rstrip()
        start = cut
    yield text[start:]
