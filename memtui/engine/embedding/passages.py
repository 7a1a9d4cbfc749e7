"""The texts of a memory that get a vector."""

from typing import NamedTuple

from memtui.engine.base.words import unsegmented
from memtui.engine.parsing.stock_lines import has_substance, line_key
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import summary_id

# Bounds the time that one huge file can take. Keyword search still covers all of it.
MAX_PASSAGES = 400


class Passage(NamedTuple):
    chunk_id: int
    text: str


def passages_of(catalog: Catalog, memory_id: int, *, summary_only: bool) -> list[Passage]:
    """The summary, then each chunk without the lines that many files share, under the memory's title."""
    rows = catalog.passages(memory_id, 1 if summary_only else MAX_PASSAGES)
    if not rows:
        return []
    title, labels, _slug = unsegmented(rows[0]["head"]).split("\n")
    description = unsegmented(rows[0]["body"])
    summary = "\n".join(dict.fromkeys(filter(None, (title, description, labels))))
    texts = {summary: summary_id(memory_id)}
    for row in rows[1:]:
        lines = dict.fromkeys(unsegmented(row["body"]).split("\n"))
        own = [line for line in lines if line != f"# {title}" and not catalog.is_recurring(line_key(line))]
        if any(has_substance(line) and line != description for line in own):
            texts.setdefault("\n".join((title, *own)), row["id"])
    return [Passage(chunk_id, text) for text, chunk_id in texts.items()]
