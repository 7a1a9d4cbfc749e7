"""Put memories into the index and take them out. The caller holds a write transaction."""

import json
import os
import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from memtui.engine.base.clock import day_number
from memtui.engine.base.formatting import displayable
from memtui.engine.base.memory import INSTRUCTIONS, UNDATED, DateSource, Metadata, is_archived
from memtui.engine.base.spellings import parts_text, plain_text
from memtui.engine.base.words import fold, indexed_form, phrase_key
from memtui.engine.markdown.dates import split_dated_name
from memtui.engine.sources.discovery import FoundFile
from memtui.engine.sources.rule_scopes import scopes_of
from memtui.engine.storage.chunk_ids import chunk_id, id_range, summary_id
from memtui.engine.storage.database import read_meta, write_meta
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import dates

if TYPE_CHECKING:  # giving notes new dates needs no parser
    from memtui.engine.sources.parser import ParsedMemory

_SINGLE_LABELS = (
    "tier",
    "type",
    "category",
    "user",
    "scope",
    "channel",
    "session",
    "sensitivity",
    "origin",
)
_FTS_COLUMNS = "head, body, template, parts, plain"


_ChunkRow = tuple[int, int, str, str, str, str, str, str]


class Dating(NamedTuple):
    source: DateSource
    date: datetime
    changed: datetime | None


class IndexWriter:
    """One batch of changes. Call `finish` before committing."""

    def __init__(self, store: Store) -> None:
        self.index = store.index
        self.template_files = store.settings.index.template_files
        self.fts_tables = _fts_tables(store)
        self.revision = int(read_meta(self.index, "revision") or 0) + 1
        self.line_changes: Counter[int] = Counter()
        self.new_chunks: list[_ChunkRow] = []

    def put(
        self, memory_id: int, path: str, file: FoundFile, digest: str, parsed: "ParsedMemory"
    ) -> None:
        for (other,) in self.index.execute(
            "SELECT id FROM memories WHERE id = ? OR path = ?", (memory_id, path)
        ).fetchall():
            self.remove(other)
        metadata, source = parsed.metadata, file.source
        folder = source.folder_of(source.below(path) or "")
        day, changed_day = day_number(metadata.date), day_number(metadata.last_change)
        fields = (
            day,
            metadata.tier,
            metadata.importance,
            metadata.trust,
            len(parsed.chunks) + 1,
            changed_day,
        )
        self.index.execute(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (memory_id, path, file.stamp, self.revision, folder, metadata.title, *fields),
        )
        file_time = dates.STATED if metadata.states_its_date else int(metadata.date.timestamp())
        dates.mark_due(self.index, memory_id, file_time)
        content = (
            parsed.body_hash,
            json.dumps(metadata.to_sparse_json()),
            array("q", parsed.line_keys).tobytes(),
        )
        self.index.execute(
            "INSERT INTO details VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (memory_id, digest, source.name, source.foreign, file.is_link, *content),
        )
        labels = {*_labels(metadata), ("folder", fold(folder)), ("source", fold(source.name))}
        labels |= {("wording", parsed.wording), *parsed.link_labels}
        labels.update(("cites", fold(target)) for target in parsed.cites)
        if source.name == INSTRUCTIONS:
            labels.update(("applies", "\n".join(scope)) for scope in scopes_of(path, parsed.globs))
        labels.update(("dismissed", key) for key in parsed.dismissed)
        labels.add(("statements", str(parsed.statements)))
        labels.add(("content", "none" if parsed.is_empty else ""))
        states = {"archived": is_archived(path), "superseded": parsed.superseded}
        labels.update(("is", state) for state, holds in states.items() if holds)
        self.index.executemany(
            "INSERT INTO labels VALUES (?, ?, ?)",
            [(memory_id, *label) for label in labels if label[1]],
        )
        self.new_chunks += _chunk_rows(memory_id, path, parsed)
        self.line_changes.update(parsed.line_keys)
        self.warn(path, file.stamp, "; ".join(parsed.warnings))

    def remove(self, memory_id: int) -> None:
        row = self.index.execute(
            "SELECT path, line_keys FROM memories JOIN details USING (id) WHERE id = ?",
            (memory_id,),
        ).fetchone()
        if row is None:
            return
        self.line_changes.subtract(array("q", row["line_keys"]))
        for table in self.fts_tables:
            self.index.execute(
                f"INSERT INTO {table} ({table}, rowid, {_FTS_COLUMNS}) "
                f"SELECT 'delete', id, {_FTS_COLUMNS} FROM chunks WHERE id BETWEEN ? AND ?",
                id_range(memory_id),
            )
        self.index.execute("DELETE FROM chunks WHERE id BETWEEN ? AND ?", id_range(memory_id))
        for table in ("memories", "details"):
            self.index.execute(f"DELETE FROM {table} WHERE id = ?", (memory_id,))
        for table in ("labels", "embeddings", "passages"):
            self.index.execute(f"DELETE FROM {table} WHERE memory_id = ?", (memory_id,))
        self.warn(row["path"], "", "")

    def warning(self, path: str) -> str:
        return "".join(
            row[0]
            for row in self.index.execute("SELECT message FROM warnings WHERE path = ?", (path,))
        )

    def warn(self, path: str, stamp: str, message: str) -> None:
        if message:
            self.index.execute(
                "REPLACE INTO warnings VALUES (?, ?, ?)", (path, stamp, displayable(message))
            )
        else:
            self.index.execute("DELETE FROM warnings WHERE path = ?", (path,))

    def clear(self) -> None:
        """Empty the index but for its vectors, which are keyed by their text and so stay true."""
        for table in self.fts_tables:
            self.index.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
        derived = (
            "memories",
            "details",
            "labels",
            "chunks",
            "line_counts",
            "warnings",
            "embeddings",
            "passages",
        )
        for table in derived:
            self.index.execute(f"DELETE FROM {table}")
        dates.write_states(self.index, {})

    def finish(self) -> None:
        # FTS5 starts a new segment whenever a rowid is lower than the last, so insert them in
        # order.
        self.new_chunks.sort()
        self.index.executemany(
            "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self.new_chunks
        )
        for table in self.fts_tables:
            self.index.executemany(
                f"INSERT INTO {table} (rowid, {_FTS_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)",
                ((row[0], *row[3:]) for row in self.new_chunks),
            )
        self._count_lines()
        write_meta(self.index, "revision", self.revision)

    def _count_lines(self) -> None:
        counts = self.line_changes
        changes = [(key, counts[key]) for key in sorted(counts) if counts[key]]
        self.index.executemany(
            """INSERT INTO line_counts VALUES (?, ?)
               ON CONFLICT (key) DO UPDATE SET files = files + excluded.files""",
            changes,
        )
        if self.index.execute("SELECT 1 FROM embeddings").fetchone():
            self._requeue_holders(
                {key for key, change in changes if self._crossed_threshold(key, change)}
            )
        self.index.executemany(
            "DELETE FROM line_counts WHERE key = ? AND files <= 0",
            ((key,) for key, change in changes if change < 0),
        )

    def _crossed_threshold(self, key: int, change: int) -> bool:
        files: int = self.index.execute(
            "SELECT files FROM line_counts WHERE key = ?", (key,)
        ).fetchone()[0]
        is_template = files >= self.template_files
        was_template = files - change >= self.template_files
        return is_template != was_template

    def _requeue_holders(self, keys: set[int]) -> None:
        """Queue for embedding the memories that hold these lines.

        A line that became template, or stopped being so, changes what its memory embeds.
        """
        if keys:
            rows = self.index.execute("SELECT id, line_keys FROM details")
            holders = [(row[0],) for row in rows if not keys.isdisjoint(array("q", row[1]))]
            self.index.executemany(
                "UPDATE embeddings SET stage = min(stage, 1) WHERE memory_id = ?", holders
            )


def erase_deleted_text(store: Store) -> bool:
    """Clear deleted text out of FTS segments, free pages and the log.

    Returns whether the log could be cleared.
    """
    dates.remove_unindexed(store.index)
    for table in _fts_tables(store):
        store.index.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    store.index.execute("VACUUM")
    return not store.index.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def restamp(index: sqlite3.Connection, stamps: Mapping[str, str]) -> None:
    """Set the stamps of some paths. An empty stamp makes the next refresh read that file again."""
    index.executemany("UPDATE memories SET stamp = ?2 WHERE path = ?1", list(stamps.items()))


def redate(index: sqlite3.Connection, datings: Mapping[int, Dating]) -> None:
    """Change memories' dates alone. Their text and vectors stay."""
    revision = int(read_meta(index, "revision") or 0) + 1
    for memory_id, (source, date, changed) in datings.items():
        if index.execute(
            """UPDATE details
               SET metadata = json_set(metadata, '$.date_from', ?1, '$.date', ?2, '$.changed', ?3)
               WHERE id = ?4
               AND json_extract(metadata, '$.date_from', '$.date', '$.changed')
                   != json_array(?1, ?2, ?3)""",
            (source, date.isoformat(), changed and changed.isoformat(), memory_id),
        ).rowcount:
            days = (
                (UNDATED, UNDATED)
                if source == "none"
                else (day_number(date), day_number(changed or date))
            )
            query = "UPDATE memories SET day = ?, changed_day = ?, revision = ? WHERE id = ?"
            index.execute(query, (*days, revision, memory_id))
            index.execute(
                "DELETE FROM labels WHERE memory_id = ? AND kind = 'is' AND value = 'undated'",
                (memory_id,),
            )
            if source == "none":
                index.execute("INSERT INTO labels VALUES (?, 'is', 'undated')", (memory_id,))
            write_meta(index, "revision", revision)


def fulltext_problems(store: Store) -> list[str]:
    problems = []
    for table in _fts_tables(store):
        try:
            store.index.execute(
                f"INSERT INTO {table} ({table}, rank) VALUES ('integrity-check', 1)"
            )
        except sqlite3.DatabaseError as error:
            problems.append(f"the full-text table {table} does not match the text ({error})")
    return problems


def _fts_tables(store: Store) -> tuple[str, ...]:
    return ("stems", "words") if store.has_fts else ()


def _labels(metadata: Metadata) -> Iterator[tuple[str, str]]:
    yield from ((kind, fold(getattr(metadata, kind))) for kind in _SINGLE_LABELS)
    yield "withheld", "yes" if metadata.withheld else ""
    for kind, values in (
        ("tag", metadata.tags),
        ("concept", metadata.concepts),
        ("file", metadata.files),
    ):
        yield from ((kind, fold(value)) for value in values)
    phrases = {
        "trigger": metadata.triggers,
        "extracted": metadata.extracted_triggers,
        "topic": metadata.topics,
    }
    for kind, values in phrases.items():
        yield from ((kind, phrase_key(value)) for value in values)


def _chunk_rows(memory_id: int, path: str, parsed: "ParsedMemory") -> Iterator[_ChunkRow]:
    metadata = parsed.metadata
    slug = split_dated_name(os.path.splitext(path.rpartition("/")[2])[0])[1]
    head = "\n".join((metadata.title, ", ".join((*metadata.tags, *metadata.triggers)), slug))
    head, description = _indexable(head), _indexable(metadata.description)
    summary = f"{head}\n{description}"
    yield (
        summary_id(memory_id),
        0,
        "",
        head,
        description,
        "",
        parts_text(summary),
        plain_text(summary),
    )
    for position, chunk in enumerate(parsed.chunks, 1):
        text = _indexable(chunk.text)
        columns = (
            ("", text, "", "") if chunk.template else (text, "", parts_text(text), plain_text(text))
        )
        yield chunk_id(memory_id, position, chunk.template), chunk.line, chunk.section, "", *columns


def _indexable(text: str) -> str:
    """A text as the tokenizer must see it, without the control characters that mark snippets."""
    return indexed_form(text if text.replace("\n", "").isprintable() else displayable(text))
