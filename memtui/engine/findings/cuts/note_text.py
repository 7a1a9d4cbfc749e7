"""A note's text as one string, in which sentences and asides can be found across line breaks."""

import posixpath
import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from memtui.engine.findings.code.note import Note
from memtui.engine.findings.finding import Action, Finding, Offer
from memtui.engine.markdown.citations import Citation
from memtui.engine.markdown.statements import CODE_SPAN, Statement, split_sentences

_ASIDE = re.compile(r"(?<=\s)\([^()]*\)")
_LABEL = re.compile(r"(\*\*|__)[^*\n]{1,80}?(?::\1|\1:)\s*")
_BEFORE_ENTRY = re.compile(r"[\s|*_`\[]*")
_AFTER_ENTRY = re.compile(r"[/*_`)]*\s*(?:$|[:|—–→]|-+\s)")
# A full stop counts too: before a small letter or after a digit it was not taken to end a sentence.
_CLAUSE_BREAK = re.compile(r"\s+[—–]\s+|(?<=\S) --? |;\s+|(?<!\.[eg])(?<!vs)\.[\"”]?\s+")
_COMMA = re.compile(rf",\s+|{_CLAUSE_BREAK.pattern}")
# A longer statement is pasted data. Looking for its sentences once for each finding would take
# minutes.
_LONGEST_PROSE = 5000
_SPACE = " \t\n>"


class Stretch(NamedTuple):
    """Offsets in the text."""

    start: int
    end: int

    def holds(self, other: "Stretch") -> bool:
        """Whether the other starts within it."""
        return self.start <= other.start < self.end


class Places:
    """Some stretches of the text, such as all the citations that are gone."""

    def __init__(self, stretches: list[Stretch]) -> None:
        self._stretches = sorted(stretches)

    def within(self, outer: Stretch) -> list[Stretch]:
        """Those that start within another stretch."""
        first = bisect_right(self._stretches, (outer.start,))
        return self._stretches[first : bisect_right(self._stretches, (outer.end,))]


class NoteText:
    def __init__(self, note: Note, gone: list[Finding]) -> None:
        """`gone` holds the findings about things that have no successor."""
        document = note.document
        self.document = document
        self.text = "\n".join(document.lines)
        self._starts = list(accumulate((len(line) + 1 for line in document.lines), initial=0))

        #: The citations of code that is gone, and the targets of dead links to notes.
        self.gone = Places([place for one in gone if one.is_false for place in self.places_of(one)])
        dead_links = [place for one in gone if not one.is_false for place in self.places_of(one)]
        self.dead_links = Places(dead_links)
        #: The citations of code that is not known to be gone.
        self.live = Places(self._live_citations(note, gone))
        #: Of those, the ones that the check has seen to exist, if only under a new name.
        seen = [self._place_of(one) for one in note.confirmed if not _leads_to_note(one)]
        for finding in set(note.findings).difference(gone):
            if finding.is_false:
                seen += self.places_of(finding)
        self.seen = Places(seen)

    def __getitem__(self, stretch: Stretch) -> str:
        return self.text[stretch.start : stretch.end]

    # Finding places

    def stretch(self, line: int, columns: tuple[int, int]) -> Stretch:
        return Stretch(self._starts[line] + columns[0], self._starts[line] + columns[1])

    def places_of(self, finding: Finding) -> list[Stretch]:
        return [self.stretch(finding.line - 1, columns) for columns in finding.spans]

    def lines(self, start: int, end: int) -> Stretch:
        return Stretch(self._starts[start], self._starts[end] - 1)

    def words_of(self, statement: Statement) -> Stretch:
        """A statement's own words, without its bullet."""
        start, end = self.lines(statement.start, statement.end)
        return Stretch(start + len(statement.marker), end)

    def is_too_long(self, statement: Statement) -> bool:
        start, end = self.words_of(statement)
        return end - start > _LONGEST_PROSE

    def all_of(self, statement: Statement) -> Stretch:
        """A statement with all that stands under it."""
        return self.lines(statement.start, statement.end_with_children)

    def sentences(self, statement: Statement) -> list[Stretch]:
        """A statement's sentences, without a bold label at its start or the space between them."""
        start, end = self.words_of(statement)
        if statement.kind == "row":
            return [Stretch(start, end)]
        if label := _LABEL.match(self.text, start, end):
            start = label.end()
        sentences = []
        for sentence in split_sentences(self.text[start:end]):
            sentences.append(Stretch(start, start + len(sentence.rstrip(_SPACE))))
            start += len(sentence)
        return sentences

    def asides(self, statement: Statement) -> list[Stretch]:
        """What stands in parentheses, outside code."""
        words = self.words_of(statement)
        code = self.code_spans(words)
        asides = [Stretch(*match.span()) for match in _ASIDE.finditer(self.text, *words)]
        return [aside for aside in asides if not any(span.holds(aside) for span in code)]

    def clauses(self, sentence: Stretch) -> list[Stretch]:
        """Its parts between dashes and semicolons, without its full stop."""
        end = sentence.start + len(self[sentence].rstrip(".!?"))
        return self._split(Stretch(sentence.start, end), _CLAUSE_BREAK)

    def members(self, aside: Stretch) -> list[Stretch]:
        """An aside's parts between commas, dashes and semicolons, without its parentheses."""
        return self._split(Stretch(aside.start + 1, aside.end - 1), _COMMA)

    def code_spans(self, within: Stretch) -> list[Stretch]:
        return [Stretch(*match.span()) for match in CODE_SPAN.finditer(self.text, *within)]

    def is_entry_for(self, statement: Statement, name: Stretch) -> bool:
        """Whether it is an item or a row that opens with this name, and then only describes it."""
        if statement.kind not in ("item", "row"):
            return False
        words = self.words_of(statement)
        opens = _BEFORE_ENTRY.fullmatch(self.text, words.start, name.start)
        return bool(opens and _AFTER_ENTRY.match(self.text, name.end, words.end))

    def outermost_first(self, statement: Statement) -> list[Statement]:
        """What a statement stands under, and then itself. The heading of the whole file stays."""
        first, last = self.document.statements[0], self.document.statements[-1]
        chain = [*statement.ancestors, statement]
        if chain[0] is first and first.kind == "heading" and first.end_with_children == last.end:
            return chain[1:]
        return chain

    # Making offers

    def offer_lines(self, action: Action, statement: Statement) -> Offer:
        """The offer to cut a statement with all that stands under it."""
        return Offer(action, lines=(statement.start + 1, statement.end_with_children))

    def offer_words(self, action: Action, words: Stretch, statement: Statement) -> Offer:
        """The offer to cut some words with the space on one side.

        A line break before them stays.
        """
        start, end = self.words_of(statement)
        before = self.text[start : words.start]
        after = self.text[words.end : end]
        space_before = before[len(before.rstrip(_SPACE)) :]
        space_after = after[: len(after) - len(after.lstrip(_SPACE))]
        if space_after and (not before or "\n" in space_before):
            return self.offer_exactly(action, Stretch(words.start, words.end + len(space_after)))
        return self.offer_exactly(action, Stretch(words.start - len(space_before), words.end))

    def offer_exactly(self, action: Action, stretch: Stretch) -> Offer:
        first = bisect_right(self._starts, stretch.start)
        last = bisect_right(self._starts, stretch.end)
        columns = stretch.start - self._starts[first - 1], stretch.end - self._starts[last - 1]
        return Offer(action, lines=(first, last), columns=columns)

    def _split(self, whole: Stretch, separator: re.Pattern[str]) -> list[Stretch]:
        """Code and inner parentheses are never split."""
        closed = self.code_spans(whole)
        closed += [Stretch(*match.span()) for match in _ASIDE.finditer(self.text, *whole)]
        parts = []
        start = whole.start
        for match in separator.finditer(self.text, *whole):
            if not any(span.holds(Stretch(*match.span())) for span in closed):
                parts.append(Stretch(start, match.start()))
                start = match.end()
        return [*parts, Stretch(start, whole.end)]

    def _live_citations(self, note: Note, gone: list[Finding]) -> list[Stretch]:
        dead: dict[int, list[Stretch]] = {}
        for finding in gone:
            dead.setdefault(finding.line - 1, []).extend(self.places_of(finding))
        live = []
        for citation in note.written_citations:
            place = self._place_of(citation)
            is_dead = any(
                place.holds(one) or one.holds(place) for one in dead.get(citation.line, ())
            )
            if not (is_dead or _leads_to_note(citation)):
                live.append(place)
        return live

    def _place_of(self, citation: Citation) -> Stretch:
        return self.stretch(citation.line, (citation.start, citation.end))


def _leads_to_note(citation: Citation) -> bool:
    """Whether a citation links to a note.

    A pointer to another note does not show that its own subject still exists.
    """
    return citation.setting == "link" and posixpath.splitext(citation.target)[1] in ("", ".md")
