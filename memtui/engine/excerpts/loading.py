"""Hand a memory, or a section of it, to an agent."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memtui.engine.base.clock import day_number_at
from memtui.engine.base.errors import describe_error
from memtui.engine.base.formatting import displayable
from memtui.engine.base.memory import Memory
from memtui.engine.base.words import content_words, estimate_tokens, phrase_key
from memtui.engine.parsing.document import Document, tidy
from memtui.engine.parsing.sections import extract_section
from memtui.engine.search.query import parse_query
from memtui.engine.search.terms import memories_holding
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import transaction
from memtui.engine.storage.store import Store

_MIN_LEARNED_LENGTH = 4
# In a handful of memories every word is in a large share of them.
_SMALL_STORE = 10


@dataclass
class Excerpt:
    memory: Memory
    #: The name that the section was asked for by, and its title. Both are empty for a whole memory.
    section: str
    section_title: str
    text: str
    #: Where it starts in the file, counted from 0.
    line: int = 0

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json() | {
            "section": self.section_title or None,
            "content": self.text,
            "tokens": self.tokens,
        }


def excerpt_of(memory: Memory, document: Document, section: str, *, template: bool) -> Excerpt:
    if section:
        return Excerpt(memory, section, *extract_section(document, section))
    return Excerpt(memory, "", "", tidy(document.visible) if template else document.body)


def handover(excerpts: Iterable[Excerpt]) -> str:
    """Excerpts as one Markdown text, each under a heading that says where it comes from."""
    parts = []
    for excerpt in excerpts:
        memory = excerpt.memory
        title = f"{memory.title}: {excerpt.section_title}" if excerpt.section else memory.title
        text = excerpt.text.removeprefix(f"# {memory.title}\n").strip("\n")
        parts.append(f"# {title}\n\nSource: {memory.path} ({memory.date:%Y-%m-%d})\n\n{text}\n")
    return displayable("\n".join(parts))


def record_load(catalog: Catalog, memory: Memory, query: str) -> None:
    """Count the access, and learn from the search that led to it. On a full disk the reader still gets the text."""
    store = catalog.store
    words = _words_to_learn(catalog, memory, query) if query and store.settings.triggers.learn else []
    try:
        _write_load(store, memory, displayable(query, one_line=True), words)
    except sqlite3.OperationalError as error:
        store.notices.append(f"The load was not counted. {describe_error(error)}")


def _write_load(store: Store, memory: Memory, query: str, words: list[str]) -> None:
    now = store.clock()
    with transaction(store.state):
        if store.settings.load.count:
            store.state.execute(
                """INSERT INTO usage (memory_id, loads, last_loaded) VALUES (?, 1, ?)
                   ON CONFLICT (memory_id) DO UPDATE SET loads = loads + 1, last_loaded = excluded.last_loaded""",
                (memory.id, now),
            )
        store.state.executemany(
            "INSERT OR IGNORE INTO learned VALUES (?, ?, ?, ?)", [(memory.id, word, query, now) for word in words]
        )


def _words_to_learn(catalog: Catalog, memory: Memory, query: str) -> list[str]:
    """The rarest words of the query, leaving out those that are the memory's phrases already."""
    typed = content_words(parse_query(query, day_number_at(catalog.store.clock())).text)
    authored = {phrase_key(phrase) for phrase in memory.triggers}
    usable = [
        w for w in dict.fromkeys(typed) if len(w) >= _MIN_LEARNED_LENGTH and not w.isdigit() and w not in authored
    ]
    holders = {word: memories_holding(catalog, word) for word in usable[:40]}
    common = max(_SMALL_STORE, min(catalog.count() // 4, 999))
    distinctive = [word for word, count in holders.items() if count <= common]
    return sorted(distinctive, key=holders.__getitem__)[: catalog.store.settings.triggers.learned_words]
