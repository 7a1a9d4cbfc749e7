"""A memory as the finders see it: its text, and what it cites."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from memtui.engine.base.memory import Memory
from memtui.engine.findings.code.cache import finding_key
from memtui.engine.findings.code.report import UncheckedReason
from memtui.engine.findings.finding import Finding, LineKind, Offer
from memtui.engine.git.log import Commit
from memtui.engine.markdown.citations import MAX_LINE, Citation, CitationKind, citations_in
from memtui.engine.markdown.dismissals import dismissals_in
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.statements import Statement

if TYPE_CHECKING:
    from memtui.engine.findings.code.tense import Tense

_MAX_SUBJECT = 200
_Item = TypeVar("_Item")


class DeadLink(NamedTuple):
    """A link that should lead to a note. Git can only add the cause and the fix."""

    citation: Citation
    #: `anchor` is a link to a heading that its note lacks.
    form: Literal["path", "wiki", "anchor"]
    #: The stored path that a link by path names.
    target: str = ""
    #: For `anchor`: the stored path of the note that it reaches, and the anchor.
    place: tuple[str, str] = ("", "")
    #: Its line does nothing but list the note in an index.
    is_entry: bool = False
    #: The stored path of the one note elsewhere that has the file name which it links to.
    namesake: str = ""


class FileEdit(NamedTuple):
    """A change to a file since the last check. A content is None where there is no file."""

    path: str
    old: bytes | None
    new: bytes | None

    @property
    def comes_or_goes(self) -> bool:
        return self.old is None or self.new is None

    def differing(self, parse: Callable[[str, bytes], Iterable[_Item]]) -> set[_Item]:
        """What `parse` finds in only one of the two contents, given the path and the content."""
        sides = (self.old, self.new)
        before, after = (set() if data is None else set(parse(self.path, data)) for data in sides)
        return before ^ after


@dataclass(eq=False)
class Note:
    memory: Memory
    document: Document
    citations: list[Citation] = field(default_factory=list)
    dead_links: list[DeadLink] = field(default_factory=list)
    #: For an index, the stored paths of the notes that it should list and does not.
    unlisted: list[str] = field(default_factory=list)
    #: Those of them whose line would stand past the limit up to which the index is loaded.
    without_room: list[str] = field(default_factory=list)
    #: The facts on which its findings rest. See `grounds.py`.
    grounds: set[str] = field(default_factory=set)

    #: The citations and links that a finder has seen to hold.
    confirmed: list[Citation] = field(default_factory=list)
    unchecked: Counter[UncheckedReason] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def tense(self) -> "Tense":
        from memtui.engine.findings.code.tense import Tense  # its patterns are slow to compile

        return Tense(self.document)

    @cached_property
    def written_citations(self) -> list[Citation]:
        """All that its text cites, also where `citations` leaves it to a link or a tree."""
        return citations_in(self.document)

    def lines_with(self, clue: re.Pattern[str]) -> Iterator[tuple[Statement, int, str]]:
        """Each line of its own statements that has a clue, with its statement and its number."""
        document = self.document
        for number in compress(count(), map(clue.search, document.lines)):
            line, statement = document.lines[number], self._statement_by_line.get(number)
            if statement and line == document.visible[number] and len(line) <= MAX_LINE:
                yield statement, number, line

    @cached_property
    def _statement_by_line(self) -> dict[int, Statement]:
        statements = self.document.own_statements
        return {number: one for one in statements for number in range(one.start, one.end)}

    @property
    def dismissed(self) -> Iterable[str]:
        """The keys of the findings that its comments dismiss."""
        return dismissals_in(self.document).values()

    def coverage(self) -> tuple[int, int]:
        """How many statements it has, and how many of them hold something that could be judged."""
        lines = {citation.line for citation in self.confirmed}
        lines |= {finding.line - 1 for finding in self.findings if finding.spans}
        judged = {
            self._statement_by_line[line].start for line in lines & self._statement_by_line.keys()
        }
        return len(self.document.own_statements), len(judged)

    def finding(
        self,
        citation: Citation,
        kind: LineKind,
        evidence: str,
        *,
        cause: str,
        commit: Commit | None = None,
        replacement: str | None = None,
        sure: bool = False,
        target: str = "",
        moved_to: str = "",
    ) -> Finding:
        """Make a finding about a citation, which `commit` made false.

        The `replacement` becomes a fix if it is `sure` and the statement speaks of today's code,
        and otherwise a suggestion.
        """
        line = self.document.lines[citation.line]
        is_today = self.tense.speaks_of_today(citation)
        finding = Finding(
            kind=kind,
            memories=(self.memory,),
            evidence=evidence,
            cause=cause,
            line=citation.line + 1,
            cited=citation.text,
            spans=((citation.start, citation.end),),
            key=finding_key(line, citation.text),
            historical=not is_today or self.tense.tells_of_the_past(citation),
            target=target,
            moved_to=moved_to,
        )
        # Columns do not hold on a line with bytes that could not be decoded.
        if replacement and "\ufffd" not in line and not self._names_too(citation, replacement):
            finding.offers = (Offer("fix", replacement, sure=sure and is_today),)
        blame(finding, commit)
        return finding

    def _names_too(self, citation: Citation, replacement: str) -> bool:
        """Whether its statement has the new name too, as in "`a.py` becomes `b.py`"."""
        statement = self.document.statement_at(citation.line)
        lines = range(citation.line, citation.line + 1)
        if statement and statement.kind != "code":
            lines = range(statement.start, statement.end)
        return any(line in lines for line in self._lines_citing.get(replacement, ()))

    @cached_property
    def _lines_citing(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        for citation in self.citations:
            lines.setdefault(citation.text, []).append(citation.line)
        return lines


def cited_in(notes: Iterable[Note], kind: CitationKind) -> Iterator[tuple[Note, Citation]]:
    """Each citation of one kind, with its note."""
    for note in notes:
        for citation in note.citations:
            if citation.kind == kind:
                yield note, citation


def words_at(number: int, line: str, span: tuple[int, int]) -> Citation:
    """A citation of some words on a line, for a finder that picks its own."""
    text = line[span[0] : span[1]]
    return Citation("name", text, text, number, *span, "text")


def blame(finding: Finding, commit: Commit | None) -> None:
    """Record which commit, or the changes that are not committed yet, made a finding true."""
    if commit is None:
        return
    finding.uncommitted = not commit.id
    finding.commit = commit.id or None
    finding.time = commit.time if commit.id else None
    finding.subject = "".join(filter(str.isprintable, commit.subject[:_MAX_SUBJECT]))
