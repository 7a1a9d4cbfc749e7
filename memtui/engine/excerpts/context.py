"""Answer a query with the best passages of the best memories, within a budget of tokens."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from memtui.engine.base.errors import InvalidInput, UnreadableFile
from memtui.engine.base.formatting import displayable
from memtui.engine.base.memory import Memory
from memtui.engine.base.words import estimate_tokens, words_of
from memtui.engine.excerpts.loading import heading_for
from memtui.engine.excerpts.passages import Span, rank_spans, spans_of
from memtui.engine.parsing.document import Document
from memtui.engine.search.results import SearchOptions, SearchResults
from memtui.engine.search.searcher import Searcher
from memtui.engine.storage.catalog import Catalog

# A passage takes about this share of the budget, within these bounds, so that several memories are heard.
_PASSAGE_SHARE, _MIN_PASSAGE, _MAX_PASSAGE = 1 / 8, 40, 200
_TOKENS_PER_MEMORY, _MIN_MEMORIES, _MAX_MEMORIES = 150, 8, 50
# What each further passage of one memory counts for, against the one before.
_FURTHER_PASSAGE = 0.7
# Room that is left over is not filled with passages below this share of the best.
_WORTHWHILE = 0.15
# A passage is a repeat when its runs of this many words have been given already. A writer's must all have been,
# since the one word that differs may be the news. For a generator, which cuts and relabels its text, most will do.
_RUN, _GENERATED_REPEAT = 5, 0.7


class Masked(NamedTuple):
    """A memory as a reader may see it. `text` is the whole file, with its lines at their own numbers."""

    title: str
    path: str
    text: str


#: Given a memory and its file's text, what may be shown of it; None withholds it.
Mask = Callable[[Memory, str], Masked | None]


class Passage(NamedTuple):
    #: With the title and path that the mask gave.
    memory: Memory
    #: Where it starts in the file, counted from 0.
    line: int
    section: str
    text: str
    #: `text` with what it needs to be read alone: a table's header, or a code block's fences.
    markdown: str
    #: What the last check found in its memory, in a few words.
    outdated: str = ""

    def to_json(self) -> dict[str, Any]:
        memory = self.memory
        source = {"id": memory.id, "path": memory.path, "line": self.line + 1, "title": memory.title}
        source |= {"outdated": self.outdated} if self.outdated else {}
        return source | {"date": f"{memory.date:%Y-%m-%d}", "section": self.section, "text": self.text}


@dataclass
class Context:
    query: str
    budget: int
    #: Of the search behind it: its mode, notices and problems, and whether it was weak.
    results: SearchResults
    #: The best memory's first, each memory's in the order of its file.
    passages: list[Passage] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The passages as one Markdown text, each with its source, line and date."""
        return _printed(self.passages)

    @property
    def tokens(self) -> int:
        """Of `text`. Never more than the budget."""
        return estimate_tokens(self.text)

    def to_json(self) -> dict[str, Any]:
        passages = [passage.to_json() for passage in self.passages]
        facts = {"weak": self.results.weak, "notices": [*self.results.notices, *self.results.remarks]}
        return {"query": self.query, "tokens": self.tokens, "passages": passages} | facts


class _Offer(NamedTuple):
    worth: float
    #: Its memory's rank, and its own place in the file.
    order: tuple[int, int]
    passage: Passage
    is_generated: bool


def build_context(
    searcher: Searcher,
    query: str,
    budget: int,
    options: SearchOptions,
    mask: Mask | None,
    warning: Callable[[int], str],
) -> Context:
    """`warning` says what is wrong with a memory. It is not screened, so a reader with a mask must ask the gate."""
    if budget < 1:
        raise InvalidInput("The budget must be 1 token or more.")
    memories = min(_MAX_MEMORIES, max(_MIN_MEMORIES, budget // _TOKENS_PER_MEMORY))
    results = searcher.search(
        query, replace(options, limit=memories, page=1, passages=True, snippets=False, good_first=True)
    )
    size = int(min(_MAX_PASSAGE, max(_MIN_PASSAGE, budget * _PASSAGE_SHARE)))
    offers = [
        offer for rank in range(len(results.hits)) for offer in _offers(searcher.catalog, results, rank, size, mask)
    ]
    offers.sort(key=lambda offer: -offer.worth)
    outdated = cache(lambda memory_id: "" if mask else warning(memory_id))
    worthwhile = (
        offer._replace(passage=offer.passage._replace(outdated=outdated(offer.passage.memory.id)))
        for offer in offers
        if offer.worth >= offers[0].worth * _WORTHWHILE
    )
    chosen = sorted(_fill(worthwhile, budget), key=lambda offer: offer.order)
    return Context(query, budget, results, [offer.passage for offer in chosen])


def _offers(catalog: Catalog, results: SearchResults, rank: int, size: int, mask: Mask | None) -> list[_Offer]:
    """The passages of one result."""
    hit = results.hits[rank]
    memory = hit.memory
    try:
        text = catalog.read_text(memory)
    except UnreadableFile:
        return []
    masked = mask(memory, text) if mask else Masked(memory.title, memory.path, text)
    if masked is None:
        return []
    shown = replace(memory, title=masked.title, path=masked.path)
    document = Document(masked.text)
    spans = spans_of(document, catalog.is_recurring, size)
    positions = {span: position for position, span in enumerate(spans)}
    relevance = hit.score**2 if results.ranked else 1.0
    return [
        _Offer(
            relevance * match * _FURTHER_PASSAGE**place,
            (rank, positions[span]),
            _passage(shown, span),
            document.is_generated,
        )
        for place, (match, span) in enumerate(rank_spans(spans, results.weights, hit.passages))
    ]


def _passage(memory: Memory, span: Span) -> Passage:
    return Passage(memory, span.line, span.section, span.text, span.before + span.text + span.after)


def _fill(offers: Iterable[_Offer], budget: int) -> list[_Offer]:
    """Take each that fits and is new. Parts are rounded up one by one, so the whole cannot be larger."""
    chosen: list[_Offer] = []
    given: set[tuple[str, ...]] = set()
    introduced: set[int] = set()
    for offer in offers:
        passage = offer.passage
        cost = estimate_tokens(_body(passage))
        if passage.memory.id not in introduced:
            cost += estimate_tokens(_header(passage))
        runs = _runs(passage.text)
        if cost <= budget and len(runs & given) < len(runs) * (_GENERATED_REPEAT if offer.is_generated else 1):
            chosen.append(offer)
            given |= runs
            introduced.add(passage.memory.id)
            budget -= cost
    return chosen


def _runs(text: str) -> set[tuple[str, ...]]:
    """Headings are passed over: copies of a note are often retitled."""
    words = words_of(re.sub(r"(?m)^#+ .*", "", text)) or [text]
    return {tuple(words[start : start + _RUN]) for start in range(max(1, len(words) - _RUN + 1))}


def _printed(passages: list[Passage]) -> str:
    parts = []
    for _, own in groupby(passages, key=lambda passage: passage.memory.id):
        first, *others = own
        parts += [_header(first), _body(first), *map(_body, others)]
    return "".join(parts).removesuffix("\n")


def _header(passage: Passage) -> str:
    return displayable(heading_for(passage.memory, passage.memory.title, passage.outdated))


def _body(passage: Passage) -> str:
    is_named = passage.section and passage.section != passage.memory.title and not passage.text.startswith("#")
    place = f"Line {passage.line + 1}" + (f", {passage.section}" if is_named else "")
    return displayable(f"{place}:\n{passage.markdown}\n\n")
