"""Find a `file:line` whose line has moved since it was cited.

Nearly every edit moves lines, so these findings blame no commit, and thus fail no guard.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.note import Note
from memtui.engine.findings.finding import Finding
from memtui.engine.git.contents import read_contents
from memtui.engine.markdown.citations import Citation, Setting
from memtui.engine.markdown.statements import CODE_SPAN

_REFERENCE = re.compile(
    r"(?<![\w./:@\\-])(?P<path>[\w./-]++)(?::|#L)"
    r"(?P<first>[1-9]\d{0,5})(?:[-–]L?(?P<last>[1-9]\d{0,5}))?(?![\w–-]|[,:.] ?\d)"
)
_NUMBER_MARK = re.compile(r"[:L]\d")  # far quicker to look for
_NAME = re.compile(r"[^\W\d]\w{3,}")
# What a statement quotes may stand this many lines from those that it cites.
_NEAR = 5
_MAX_FILE = 1_000_000


class _Reference(NamedTuple):
    """A cited line, or the first and last of a range."""

    #: Git's path for the file.
    path: str
    #: Where it stands in the note's line.
    match: re.Match[str]

    @property
    def numbers(self) -> list[int]:
        return [int(number) for number in self.match.group("first", "last") if number]


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    references = {}
    for note in notes:
        for _, number, line in note.lines_with(_NUMBER_MARK):
            for match in _REFERENCE.finditer(line):
                setting: Setting = "link" if line.endswith("](", 0, match.start()) else "span"
                target = match["path"].removeprefix("./")
                citation = Citation("path", match[0], target, number, *match.span(), setting)
                path = _file_meant(code, note, citation)
                note.grounds.add(grounds.path(target))
                if path and note.tense.speaks_of_today(citation):
                    note.grounds.add(grounds.lines(path))
                    references[note, citation] = _Reference(path, match)
    history = code.history
    changed = []
    for suspect in code.date(references):
        if suspect.written.edited:
            continue  # the same number may stand for another line now, as after a fix
        reference = references[suspect.note, suspect.citation]
        then = (
            history.blob(reference.path, suspect.written.commit) if suspect.written.commit else ""
        )
        if then and then != history.files[reference.path]:
            changed.append((suspect, reference, then, history.files[reference.path]))
    blobs = (blob for *_, then, now in changed for blob in (then, now))
    contents = read_contents(history.repository, blobs, _MAX_FILE)
    lines = {blob: _lines(data) for blob, data in contents.items()}
    for suspect, reference, then, now in changed:
        if finding := _judge(suspect, reference, lines.get(then, []), lines.get(now, [])):
            yield finding


def _file_meant(code: Codebase, note: Note, citation: Citation) -> str | None:
    """The one present file that a path means, whole or by its ending."""
    files = code.history.files
    for meaning in code.paths.meanings(citation, code.place(note)):
        if meaning.path in files:
            return meaning.path
    namesakes = code.history.named(citation.target.rpartition("/")[2])
    matching = [path for path in namesakes if path.endswith(f"/{citation.target}")]
    return matching[0] if len(matching) == 1 and matching[0] in files else None


def _judge(
    suspect: Suspect, reference: _Reference, old: list[str], new: list[str]
) -> Finding | None:
    note, citation, written = suspect
    moved = _followed(reference.numbers, old, new)
    if moved is None or moved[0] == reference.numbers[0]:
        return None
    first, last = reference.numbers[0] - 1, reference.numbers[-1]
    quoted = _quoted(note, citation)
    is_blank = not _NAME.search("".join(old[first:last]))
    is_elsewhere = _have_any(old, quoted) and not _have_any(
        old[max(0, first - _NEAR) : last + _NEAR], quoted
    )
    if is_blank or is_elsewhere:
        return None  # the number was wrong from the start
    match = reference.match
    replacement = match.string[citation.start : match.start("first")] + str(moved[0])
    if len(moved) == 2:
        replacement += match.string[match.end("first") : match.start("last")] + str(moved[1])
    is_unique = new.count(new[moved[0] - 1]) == 1
    return note.finding(
        citation,
        "line",
        f"line {reference.numbers[0]} of `{reference.path}` is now line {moved[0]}",
        cause=f"line:{reference.path}",
        replacement=replacement,
        sure=written.exact and is_unique and _have_any(old[first:last], quoted),
    )


def _lines(data: bytes) -> list[str]:
    """A file's lines without their indentation, which may change while they stay the same."""
    return [line.strip() for line in data.decode(errors="replace").split("\n")]


def _followed(numbers: list[int], old: list[str], new: list[str]) -> list[int] | None:
    """Where lines of the old text are in the new one. None if any of them was changed."""
    from rapidfuzz.distance import Indel

    blocks = Indel.opcodes(old, new).as_matching_blocks()
    moved = [
        number - block.a + block.b
        for number in numbers
        for block in blocks
        if block.a < number <= block.a + block.size
    ]
    return moved if len(moved) == len(numbers) else None


def _quoted(note: Note, citation: Citation) -> list[str]:
    """The code that a citation's statement quotes, which shows what it meant."""
    statement = note.document.statement_at(citation.line)
    if statement is None:
        return []
    spans = (span["code"] for span in CODE_SPAN.finditer(statement.text))
    return [span.removesuffix("()") for span in spans if _NAME.search(span)]


def _have_any(lines: list[str], quoted: list[str]) -> bool:
    text = "\n".join(lines)
    return any(
        re.search(rf"(?<!\w){re.escape(code)}(?!\w)", text) for code in quoted if code in text
    )
