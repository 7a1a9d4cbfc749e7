"""Choose the statement of a memory that shows best why it matched.

Each line of a chunk is a statement or a line of code, so no file is read for this.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.base.spellings import name_parts
from memtui.engine.base.words import phrase_key, unsegmented, words_of
from memtui.engine.markdown.stock_lines import has_substance, line_key
from memtui.engine.search.keywords import best_chunks
from memtui.engine.search.results import Snippet
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT, TEMPLATE_BIT, id_range, summary_id

SNIPPET_LENGTH = 200

# Around each match.
_OPEN = "\x01"
_CLOSE = "\x02"
_MARKED = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}?")
_WORD = "(?:[^\\W_]|[\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670])+"
# Ordinary English words have no other spelling, so a run of them is passed over in one step.
_PASSED_OVER = f"{_OPEN}[^{_CLOSE}]*{_CLOSE}?|(?>[A-Z]?[a-z\\d]++[\\x20-\\x2f\\n:`]++)++"
_MARKDOWN = re.compile(r"^(?:[#>*+|-]+ |\d+\. |\[[ x]\] )+|\*\*|`+| \|$")
_LEAD_IN = 24
_CHUNKS_AT_ONCE = 4
_MAX_CHUNKS = 40
_PROSE_LENGTH = 60


class ChunkMatches(NamedTuple):
    """How the chunks of one memory matched a query, by their ids."""

    #: For FTS5: any spelling of any term.
    expression: str
    #: For each concept, if that channel took part.
    keyword_scores: list[dict[int, float]]
    cosines: list[dict[int, float]]
    #: The share of the query that the memory holds.
    coverage: float


class _MarkedChunk(NamedTuple):
    id: int
    line: int
    section: str
    text: str


class _Candidate(NamedTuple):
    """Ordered so that the greatest is the one to show."""

    own_text: bool
    terms: int
    is_prose: bool
    #: The negated place of its chunk among the best, and its own in the chunk.
    earlier: tuple[int, int]
    marked: str
    line: int
    section: str


def snippet_for(catalog: Catalog, memory_id: int, found: ChunkMatches) -> Snippet:
    """The best statement with the query's words, else the passage that is nearest in meaning."""
    candidates = list(_keyword_candidates(catalog, found))
    words = tuple(
        dict.fromkeys(unsegmented(w) for c in candidates for w in _MARKED.findall(c.marked))
    )
    best = max(candidates, default=None)
    if best and best.own_text:
        # The description has no place in the file, so point at the best line that has.
        placed = max((c for c in candidates if c.line >= 0 and c.own_text), default=best)
        return marked_snippet(best.marked)._replace(
            line=max(placed.line, 0), section=placed.section, words=words
        )
    cosines = found.cosines[0] if found.cosines else {}
    nearest = max(cosines, key=cosines.__getitem__, default=None)
    by_meaning = nearest is not None and found.coverage < 1
    title_matches = any(summary_id(memory_id) in scores for scores in found.keyword_scores)
    if best and not by_meaning and not title_matches:
        return marked_snippet(best.marked)._replace(
            line=max(best.line, 0), section=best.section, words=words
        )
    return _passage_snippet(catalog, nearest or summary_id(memory_id))._replace(words=words)


def passage_scores(catalog: Catalog, memory_id: int, found: ChunkMatches) -> dict[int, float]:
    """Score each chunk, by its first line: its mean share of the best score of each channel."""
    lines = dict(
        catalog.plain_rows(
            "SELECT id, line FROM chunks WHERE id > ? AND id <= ?", id_range(memory_id)
        )
    )
    channels = found.keyword_scores + found.cosines
    bests = [max((channel.get(chunk, 0.0) for chunk in lines), default=0.0) for channel in channels]
    scores: dict[int, float] = {}
    for chunk, line in lines.items():
        shares = (
            channel.get(chunk, 0.0) / best
            for channel, best in zip(channels, bests, strict=True)
            if best > 0
        )
        scores[line] = max(scores.get(line, 0.0), sum(shares) / len(channels))
    return scores


def plain_snippet(text: str) -> Snippet:
    return marked_snippet(text.replace(_OPEN, "").replace(_CLOSE, ""))


def mark_words(text: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub(_OPEN + r"\g<0>" + _CLOSE, text.replace(_OPEN, "").replace(_CLOSE, ""))


def marked_snippet(marked: str) -> Snippet:
    """Cut a line down to the stretch with the most matches, and turn its markers into spans."""
    marked = _MARKDOWN.sub("", unsegmented(marked))
    starts = [match.start() for match in _MARKED.finditer(marked)]
    focus = max(
        starts, key=lambda at: _distinct_terms(marked[at : at + SNIPPET_LENGTH // 2]), default=0
    )
    if focus > _LEAD_IN * 1.5:
        space = marked.find(" ", focus - _LEAD_IN, focus)
        marked = "…" + marked[space + 1 if space >= 0 else focus - _LEAD_IN // 2 :]
    if len(marked) > SNIPPET_LENGTH:
        space = marked.rfind(" ", SNIPPET_LENGTH - 30, SNIPPET_LENGTH)
        marked = marked[: space if space > 0 else SNIPPET_LENGTH] + "…"
    text = ""
    spans = []
    for position, piece in enumerate(_MARKED.split(marked)):
        piece = piece.replace(_CLOSE, "")
        if position % 2:
            spans.append((len(text), len(text) + len(piece)))
        text += piece
    return Snippet(text, tuple(spans))


def _keyword_candidates(catalog: Catalog, matches: ChunkMatches) -> Iterator[_Candidate]:
    """The matching statements of the best chunks, until one is of the memory's own text."""
    best = (chunk for scores in matches.keyword_scores for chunk in best_chunks(scores, scores))
    chunks = list(dict.fromkeys(best))
    for start in range(0, min(len(chunks), _MAX_CHUNKS), _CHUNKS_AT_ONCE):
        marked = _marked_chunks(
            catalog, matches.expression, chunks[start : start + _CHUNKS_AT_ONCE]
        )
        found = [
            line for chunk in marked for line in _lines(catalog, chunk, chunks.index(chunk.id))
        ]
        yield from found
        if any(candidate.own_text for candidate in found):
            return


def _marked_chunks(catalog: Catalog, expression: str, ids: list[int]) -> list[_MarkedChunk]:
    # Opening a full-text cursor is the slow part. The plus stops SQLite from opening one for each
    # id.
    rows = catalog.store.index.execute(
        f"""SELECT id, line, section, highlight(stems, 1 + (id & {TEMPLATE_BIT}), :open, :close),
                   highlight(stems, 3, :open, :close), highlight(stems, 4, :open, :close)
            FROM stems CROSS JOIN chunks ON id = stems.rowid WHERE stems MATCH :expression
            AND stems.rowid BETWEEN {min(ids)} AND {max(ids)}
            AND +stems.rowid IN ({", ".join(map(str, ids))})""",
        {"open": _OPEN, "close": _CLOSE, "expression": expression},
    )
    chunks = (
        _MarkedChunk(row[0], row[1], row[2], _with_spellings_marked(*row[3:])) for row in rows
    )
    return sorted(chunks, key=lambda chunk: ids.index(chunk.id))


def _with_spellings_marked(text: str, parts: str, plain: str) -> str:
    """Mark the words that matched by a part of a name, or in plain letters."""
    matched_parts = {part for match in _MARKED.findall(parts) for part in match.split()}
    matched_plain = {word for match in _MARKED.findall(plain) for word in words_of(match)}
    if not (matched_parts or matched_plain):
        return text

    def mark(found: re.Match[str]) -> str:
        word = found[0]
        if found["passed"]:
            return word
        if not word.isascii() and phrase_key(word) in matched_plain:
            return _OPEN + word + _CLOSE
        pieces = name_parts(word)
        if "".join(pieces) != word:
            return word
        return "".join(_OPEN + part + _CLOSE if part in matched_parts else part for part in pieces)

    return re.sub(f"(?P<passed>{_PASSED_OVER})|{_WORD}", mark, text).replace(_CLOSE + _OPEN, "")


def _lines(catalog: Catalog, chunk: _MarkedChunk, position: int) -> Iterator[_Candidate]:
    is_summary = chunk.id == summary_id(chunk.id >> MEMORY_SHIFT)
    for offset, marked in enumerate(chunk.text.split("\n")):
        if _OPEN not in marked:
            continue
        plain = unsegmented(marked).replace(_OPEN, "").replace(_CLOSE, "")
        is_own = not chunk.id & TEMPLATE_BIT and not catalog.is_recurring(line_key(plain))
        if is_own and plain.startswith("# "):
            continue  # the title is on show already
        yield _Candidate(
            own_text=is_own,
            terms=_distinct_terms(marked),
            is_prose=len(plain) >= _PROSE_LENGTH and has_substance(plain) and "|" not in plain,
            earlier=(-position, -offset),
            marked=marked,
            line=-1 if is_summary else chunk.line + offset,
            section=chunk.section,
        )


def _distinct_terms(marked: str) -> int:
    return len({word[:4].lower() for match in _MARKED.findall(marked) for word in match.split()})


def _passage_snippet(catalog: Catalog, chunk: int) -> Snippet:
    row = catalog.store.index.execute(
        "SELECT line, section, body FROM chunks WHERE id = ?", (chunk,)
    ).fetchone()
    if row is None:
        return Snippet()
    lines = [line for line in unsegmented(row["body"]).split("\n") if has_substance(line)]
    own = [line for line in lines if not catalog.is_recurring(line_key(line))]
    text = " ".join(_MARKDOWN.sub("", line) for line in own or lines)
    return plain_snippet(text)._replace(line=row["line"], section=row["section"])
