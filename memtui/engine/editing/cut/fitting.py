"""Choose the fewest parts of an index to move to topic files, so that all the rest is loaded."""

from bisect import bisect

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.project import Project
from memtui.engine.editing.cut.places import heading_in_place_of, topic_file, topic_metadata
from memtui.engine.editing.cut.selection import LineRange
from memtui.engine.editing.index_lines import index_line
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.statements import Statement
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.limits import IndexRules
from memtui.engine.sources.start import main_sections

# More sections than this are too small to be topics, so the end of the index moves as one.
_MOST_MOVES = 8
# Where it takes no further move, the index is left with room for the agent's next lines.
_ROOMY = 0.9
# A section that is more of the index than this would leave it empty, so only its end moves.
_MOST_OF_IT = 2 / 3


class Fitting:
    def __init__(self, project: Project, path: str, index: Document, rules: IndexRules) -> None:
        self.project = project
        self.path = path
        self.index = index
        self.rules = rules
        self._pointers: dict[LineRange, str] = {}

    def spans(self) -> list[LineRange]:
        """The lines of each move, in the order of the text. Empty if the index fits as it is."""
        if self._fullness([]) <= 1:
            return []
        sections = []
        for _name, start, end in main_sections(self.index):
            sections.append((start + 1, self.index.statements_between(start, end)[-1].end))
        # Either limit may be the one that takes more moves.
        orders = [sorted(sections, key=size, reverse=True) for size in (_lines_in, self._size_of)]
        if enough := list(filter(None, map(self._first_enough, orders))):
            return sorted(self._with_less_moved(min(enough, key=len), sections))
        if sections and (tail := self._shortest_end((sections[0][0], sections[-1][1]), [])):
            return [tail]
        raise InvalidInput(f"No move of whole statements makes {self.path} fit. Edit it instead.")

    def _first_enough(self, sections: list[LineRange]) -> list[LineRange]:
        for count in range(1, min(len(sections), _MOST_MOVES) + 1):
            if self._fullness(sections[:count]) <= 1:
                return sections[:count]
        return []

    def _with_less_moved(self, spans: list[LineRange], rest: list[LineRange]) -> list[LineRange]:
        """As many moves, of which the last takes as little as leaves some room."""
        *others, last = spans
        # Of two alike, the later is the one that is not loaded now.
        for span in sorted(rest, key=lambda span: (_lines_in(span), -span[0])):
            if span not in others and self._fullness([*others, span]) <= _ROOMY:
                last = span
                break
        first = self.index.statement_at(last[0] - 1)
        is_topic = first is not None and first.kind == "heading"
        if not is_topic or self._size_of(last) > _MOST_OF_IT * len(self.index.text):
            last = self._shortest_end(last, others) or last
        return [*others, last]

    def _shortest_end(self, span: LineRange, others: list[LineRange]) -> LineRange | None:
        """The fewest last statements of a span whose move leaves some room, or at least fits."""
        first, *rest = self.index.statements_between(span[0] - 1, span[1])
        ends = [(each.start + 1, span[1]) for each in rest if _may_start(each, first)]
        for most in (_ROOMY, 1):
            if too_short := bisect(ends, most, key=lambda end: self._fullness([*others, end])):
                return ends[too_short - 1]
        return None

    def _fullness(self, spans: list[LineRange]) -> float:
        """The share of its limit that the index takes once a line stands for each of these."""
        lines = list(self.index.lines)
        for first, last in sorted(spans, reverse=True):
            lines[first - 1 : last] = [self._pointer((first, last))]
        limit = self.rules.budget_of(read_document("\n".join(lines))).limit
        return limit.used / limit.most if limit else 0

    def _pointer(self, span: LineRange) -> str:
        if span not in self._pointers:
            home = topic_file(self.project, self.path, self.index, span)
            text = home.opening + "\n".join(self.index.lines[span[0] - 1 : span[1]])
            metadata = topic_metadata(read_document(text), home.path)
            first = self.index.statement_at(span[0] - 1)
            heading = heading_in_place_of(self.index, first, metadata.title)
            self._pointers[span] = heading + index_line(metadata, home.path, self.path)
        return self._pointers[span]

    def _size_of(self, span: LineRange) -> int:
        return sum(len(line) + 1 for line in self.index.lines[span[0] - 1 : span[1]])


def _lines_in(span: LineRange) -> int:
    return span[1] - span[0] + 1


def _may_start(statement: Statement, first: Statement) -> bool:
    """Whether the text from here on keeps its sense without what stands above it."""
    parent = statement.parent
    if parent and parent.kind == "header":
        parent = parent.parent
    if parent is None or parent.start < first.start:
        return True
    return parent is first and first.kind == "heading"
