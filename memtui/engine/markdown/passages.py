"""Pack statements into passages of a given size: the chunks of the index, and what is quoted."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from memtui.engine.markdown.statements import Statement, split_sentences

#: Gives the size of a text, in characters or in tokens.
Measure = Callable[[str], int]

# Headings and lead-ins move on to the passage that they introduce, up to this share of it.
_OPENING_SHARE = 0.25
# With any blank lines below it.
_LINE_OF_CODE = re.compile(r"[^\n]+\n*")


@dataclass(slots=True)
class StatementPiece:
    """A statement or, of one that is too long, a sentence, a line of code or a word."""

    statement: Statement
    line: int
    text: str
    size: int


def cut_passages(
    statements: Iterable[Statement],
    measure: Measure,
    size: int,
    min_size: int,
    *,
    keep_code_whole: bool = True,
) -> Iterator[list[StatementPiece]]:
    """Runs of about `size`. One that has reached `min_size` ends at a heading.

    A statement is split only if it is too long for one run. Code that need not be kept whole is
    split wherever a run is full.
    """
    run: list[StatementPiece] = []
    length = 0
    for statement in statements:
        whole = StatementPiece(statement, statement.start, statement.text, measure(statement.text))
        fills_up = statement.kind == "code" and not keep_code_whole
        room = size - length if fills_up else size
        for piece in [whole] if whole.size <= room else _pieces(statement, measure, size):
            is_full = length + piece.size > size
            if is_full or (statement.kind == "heading" and length > min_size):
                cut = _start_of_opening(run, statement, size)
                if cut:
                    yield run[:cut]
                    run = run[cut:]
                    length = sum(each.size for each in run)
            run.append(piece)
            length += piece.size
    if run:
        yield run


def joined(pieces: list[StatementPiece]) -> list[StatementPiece]:
    """The same text with one piece for each statement."""
    found: list[StatementPiece] = []
    for piece in pieces:
        if found and found[-1].statement is piece.statement:
            last = found.pop()
            text, size = last.text + piece.text, last.size + piece.size
            piece = StatementPiece(last.statement, last.line, text, size)
        found.append(piece)
    return found


def text_at_lines(texts: Iterable[tuple[int, str]]) -> str:
    """Join texts, each given with its first line, so that they lie as far apart as in the file."""
    parts = []
    reached = None
    for line, text in texts:
        if reached is not None:
            parts.append("\n" * (line - reached))
        parts.append(text)
        reached = line + text.count("\n")
    return "".join(parts)


def _start_of_opening(run: list[StatementPiece], following: Statement, size: int) -> int:
    """Where the headings and lead-ins of the following statement begin, at the end of a run."""
    start = len(run)
    room = size * _OPENING_SHARE
    above = following.parent
    while start and run[start - 1].statement is above and run[start - 1].size <= room:
        start -= 1
        room -= run[start].size
        above = run[start].statement.parent
    return start


def _pieces(statement: Statement, measure: Measure, size: int) -> Iterator[StatementPiece]:
    """A statement's sentences or lines of code, and the words of any that is far too long.

    Joined, they give its text.
    """
    split = _LINE_OF_CODE.findall if statement.kind == "code" else split_sentences
    line = statement.start
    for text in split(statement.text):
        text_size = measure(text)
        if text_size <= size * (1 + _OPENING_SHARE):
            yield StatementPiece(statement, line, text, text_size)
            line += text.count("\n")
            continue
        for word in re.findall(rf"\S{{1,{size}}}\s*|\s+", text):
            yield StatementPiece(statement, line, word, measure(word))
            line += word.count("\n")
