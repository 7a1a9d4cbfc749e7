"""Look memories up: whole records for a few, and a cached line each for all."""

import json
import os
import sqlite3
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing
from itertools import islice
from sys import intern
from typing import Any, NamedTuple, TypeVar

from memtui.engine.base.errors import NotFound, UnreadableFile
from memtui.engine.base.memory import USER_NOTES, Memory, Ref, metadata_arguments
from memtui.engine.base.paths import StoredPath, expand_home, join_path, real_path
from memtui.engine.base.text_files import content_hash, decode
from memtui.engine.sources.discovery import is_memory_file
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT, TEMPLATE_BIT, id_range
from memtui.engine.storage.database import change_count, read_meta, transaction
from memtui.engine.storage.peek import Citers, RuleLabels, citers_of, rule_labels_of
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import identities
from memtui.engine.storage.tables.usage import (
    UNUSED,
    AgentUse,
    LearnedPhrase,
    Usage,
    UseKind,
    count_use,
    learned_phrases,
    overrides_of,
    read_agent_use,
    read_usage,
)

_MAX_ID = 2**62
_REMEMBERED = 16
_WITH_DETAILS = "memories JOIN details USING (id)"
_MEMORY_ROWS = f"SELECT id, path, folder, hash, source, is_foreign, metadata FROM {_WITH_DETAILS}"
_BATCH = 500

T = TypeVar("T")


class RankFields(NamedTuple):
    """What ranking and grouping need to know about a memory."""

    folder: str
    title: str
    #: When it was written, as a day number, or `UNDATED`.
    day: float
    tier: str
    importance: float
    trust: float
    chunks: int
    #: When it was last changed, or `UNDATED`.
    changed_day: float


class IndexedFile(NamedTuple):
    id: int
    path: StoredPath
    folder: str
    title: str
    #: Its size and times when it was indexed.
    stamp: str
    hash: str


class Catalog:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._rank_fields: dict[int, RankFields] = {}
        self._rank_fields_version = (0, 0)
        self._usage: dict[int, Usage] = {}
        self._usage_version: object = None
        self._remembered: dict[Hashable, Any] = {}

    @property
    def version(self) -> tuple[int, int]:
        """Differs whenever any indexed memory has changed."""
        return self.store.generation, int(read_meta(self.store.index, "revision") or 0)

    @property
    def usage_version(self) -> object:
        return self.store.generation, change_count(self.store.state)

    def rank_fields(self) -> dict[int, RankFields]:
        """Every memory, by id. After a change, only the changed rows are read again."""
        index = self.store.index
        with transaction(index, write=False):
            version = self.version
            if version != self._rank_fields_version:
                generation, revision = self._rank_fields_version
                if generation != version[0]:
                    self._rank_fields, revision = {}, 0
                columns = ", ".join(RankFields._fields)
                rows = self.plain_rows(
                    f"SELECT id, {columns} FROM memories WHERE revision > ?", (revision,)
                )
                self._rank_fields.update({row[0]: RankFields._make(row[1:]) for row in rows})
                if len(self._rank_fields) != self.count():
                    self._rank_fields = {
                        memory_id: self._rank_fields[memory_id] for memory_id in self.ids()
                    }
                self._rank_fields_version = version
        return self._rank_fields

    def usage(self) -> dict[int, Usage]:
        """Counts and votes by id, for the memories that have been used at all."""
        version = self.usage_version
        if version != self._usage_version:
            self._usage = read_usage(self.store.state)
            self._usage_version = version
        return self._usage

    def remember(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """A value that depends only on the indexed memories.

        The last few are kept until one of those changes.
        """
        key = self.version, key
        value: T = self._remembered.pop(key) if key in self._remembered else work_out()
        self._remembered[key] = value
        if len(self._remembered) > _REMEMBERED:
            del self._remembered[next(iter(self._remembered))]
        return value

    def count(self) -> int:
        return int(self.store.index.execute("SELECT count(*) FROM memories").fetchone()[0])

    def newest_first(self) -> Sequence[int]:
        query = "SELECT id FROM memories ORDER BY day DESC, id DESC"
        return self.remember(query, lambda: [row[0] for row in self.plain_rows(query)])

    def in_folders(self, is_wanted: Callable[[str], object]) -> set[int]:
        """The ids of the memories whose folder, folded, passes this test."""
        folders = self.plain_rows(
            "SELECT DISTINCT value FROM labels WHERE kind = 'folder'"
        ).fetchall()
        ids: set[int] = set()
        for (folder,) in folders:
            if is_wanted(folder):
                ids |= self.labelled("folder", folder)
        return ids

    def count_all_folders(self) -> int:
        query = "SELECT count(DISTINCT folder) FROM memories"
        return self.remember(query, lambda: int(self.store.index.execute(query).fetchone()[0]))

    def count_folders(self, few: Iterable[int], many: Set[int]) -> int:
        """How many folders these memories are in.

        For the many, each folder is asked whether it has one.
        """
        rank_fields = self.rank_fields()
        folders = {rank_fields[key].folder for key in few}
        if many:
            members = self.remember("folders", self._by_folder)
            folders.update(folder for folder, ids in members.items() if not many.isdisjoint(ids))
        return len(folders)

    def memories(self, ids: Iterable[int] | None = None) -> list[Memory]:
        """These memories in this order, leaving out any that are gone; or all, by id."""
        usage = self.usage()
        return [_memory(row, usage.get(row[0], UNUSED)) for row in self._rows(_MEMORY_ROWS, ids)]

    def _rows(self, select: str, ids: Iterable[int] | None) -> Iterable[tuple[Any, ...]]:
        """The rows of these memories in this order, or of all by id. Each starts with its id."""
        if ids is None:
            return self.plain_rows(f"{select} ORDER BY id")
        return self._rows_of(select, ids)

    def _rows_of(self, select: str, ids: Iterable[int]) -> Iterator[tuple[Any, ...]]:
        """Read these memories' rows a batch at a time. No query is open while an id is taken."""
        possible = (key for key in ids if 0 < key < _MAX_ID)
        while batch := list(islice(possible, _BATCH)):
            query = f"{select} WHERE id IN ({','.join('?' * len(batch))})"
            rows = {row[0]: row for row in self.plain_rows(query, batch)}
            yield from (rows[key] for key in batch if key in rows)

    def get(self, ref: Ref, *, follow_links: bool = True) -> Memory:
        """The memory with an id, or a path: from the root, from the current folder, or absolute.

        What removes or moves a file follows no link, since the user may mean only the link.
        """
        if found := self.memories(self._candidate_ids(ref)):
            return found[0]
        if linked := self.memories(self._ids_behind_links(ref)):
            if follow_links:
                return linked[0]
            raise NotFound(f"{ref} is only a link to {linked[0].path}. Name that, if you mean it.")
        if (last := self.last_known(ref)) is not None:
            memory_id, path = last
            cure = f"`memtui history {memory_id}` shows what is on record."
            raise NotFound(f"Memory {memory_id} ({path}) is gone. {cure}")
        raise NotFound(
            f"There is no memory {ref}. Give an id or a path, as `memtui search` prints them."
        )

    def last_known(self, ref: Ref) -> tuple[int, StoredPath] | None:
        """The id and path of a memory, even one that has been forgotten or deleted."""
        for spelling in self._spellings(ref):
            if row := identities.find(self.store.state, spelling):
                return row["id"], row["path"]
        return None

    def identify(self, ref: Ref) -> tuple[int, StoredPath]:
        known = self.last_known(ref)
        if known is None:
            raise NotFound(f"There is no memory {ref}, now or in the history.")
        return known

    def read(self, memory: Memory) -> bytes:
        if not is_memory_file(self.store.project, self.store.settings, memory.path):
            raise UnreadableFile(
                f"{memory.path}: not a Markdown file in the project or its sources"
            )
        try:
            return self.store.read_file(memory.path)
        except UnreadableFile as error:
            raise UnreadableFile(f"{memory.path}: {error}") from error

    def read_text(self, memory: Memory) -> str:
        """Its file as text.

        The encoding is detected again only if the file has changed since it was indexed.
        """
        data = self.read(memory)
        return decode(data, memory.encoding if content_hash(data) == memory.hash else "").text

    def label_counts(self, *kinds: str) -> dict[str, int]:
        """The values of these kinds of label, commonest first, with how many memories
        carry each.
        """
        return dict(
            self.plain_rows(
                f"""SELECT value, count(DISTINCT memory_id) AS n FROM labels
                    WHERE kind IN ({", ".join("?" * len(kinds))})
                    GROUP BY value ORDER BY n DESC, value""",
                kinds,
            )
        )

    def label_members(self, kind: str) -> dict[str, list[int]]:
        query = "SELECT value, group_concat(memory_id) FROM labels WHERE kind = ? GROUP BY value"
        return {value: split_integers(ids) for value, ids in self.plain_rows(query, (kind,))}

    def labels_of(self, memory_id: int, kinds: Sequence[str]) -> list[str]:
        rows = self.plain_rows("SELECT kind, value FROM labels WHERE memory_id = ?", (memory_id,))
        return [value for kind, value in rows if kind in kinds]

    def labelled(self, kind: str, value: str) -> set[int]:
        """The ids of the memories that carry a label."""
        return set(self.integers("memory_id", "labels WHERE kind = ? AND value = ?", (kind, value)))

    def labelled_between(
        self, kinds: Sequence[str], first: str, last: str
    ) -> list[tuple[int, StoredPath, str, str]]:
        """The id, path, kind and value of each label of these kinds in a range of values."""
        query = f"""SELECT id, path, kind, value FROM labels JOIN memories ON id = memory_id
                    WHERE kind IN ({", ".join("?" * len(kinds))}) AND value BETWEEN ? AND ?"""
        return self.plain_rows(query, (*kinds, first, last)).fetchall()

    def user_note_ids(self) -> set[int]:
        return self.labelled("source", USER_NOTES)

    def named_in(self, kinds: Sequence[str], link_kinds: Sequence[str]) -> set[int]:
        """The memories with a label of `kinds` that is the first line of a label
        of `link_kinds`.
        """
        source = f"""labels WHERE kind IN ({", ".join("?" * len(kinds))}) AND value IN (
            SELECT substr(value, 1, instr(value, char(10)) - 1) FROM labels
            WHERE kind IN ({", ".join("?" * len(link_kinds))}))"""
        return set(self.integers("memory_id", source, (*kinds, *link_kinds)))

    def is_recurring(self, line_key: int) -> bool:
        """Whether so many files hold this line that it must be template."""
        row = self.store.index.execute(
            "SELECT files FROM line_counts WHERE key = ?", (line_key,)
        ).fetchone()
        return bool(row and row[0] >= self.store.settings.index.template_files)

    def recurring_lines(self) -> set[int]:
        query = "SELECT key FROM line_counts WHERE files >= ?"
        return {
            row[0]
            for row in self.store.index.execute(query, (self.store.settings.index.template_files,))
        }

    def files(self, ids: Iterable[int] | None = None) -> Iterator[IndexedFile]:
        """The files of these memories in this order; or of all, by id."""
        select = f"SELECT {', '.join(IndexedFile._fields)} FROM {_WITH_DETAILS}"
        return map(IndexedFile._make, self._rows(select, ids))

    def stamps(self, paths: Set[str] | None) -> dict[str, str]:
        """The stamp of each of these paths, or of all, including the files that were skipped."""
        query = "SELECT path, stamp FROM warnings{0} UNION ALL SELECT path, stamp FROM memories{0}"
        if paths is None:
            return dict(self.plain_rows(query.format("")))
        return dict(
            row
            for path in paths
            for row in self.plain_rows(query.format(" WHERE path = ?1"), (path,))
        )

    def entry_at(self, path: str) -> sqlite3.Row | None:
        query = f"SELECT id, stamp, hash, source, metadata FROM {_WITH_DETAILS} WHERE path = ?"
        row: sqlite3.Row | None = self.store.index.execute(query, (path,)).fetchone()
        return row

    def line_keys(self, memory_id: int) -> bytes:
        return b"".join(
            row[0]
            for row in self.plain_rows("SELECT line_keys FROM details WHERE id = ?", (memory_id,))
        )

    def ids(self) -> set[int]:
        return set(self.integers("id", "memories"))

    def total_bytes(self) -> int:
        query = "SELECT total(CAST(stamp AS INTEGER)) FROM memories"  # a stamp starts with the size
        return int(self.store.index.execute(query).fetchone()[0])

    def file_times(self, first: int, last: int) -> list[int]:
        """The modification times in this range, in whole seconds and in order.

        A stamp has one after the size.
        """
        seconds = "CAST(substr(stamp, instr(stamp, ':') + 1) AS INTEGER) / 1000000000"
        return sorted(
            self.integers(seconds, f"memories WHERE {seconds} BETWEEN ? AND ?", (first, last))
        )

    def latest_folders(self, source: str) -> Iterator[str]:
        """The folder of each memory in a source, latest first. They are read lazily."""
        query = f"SELECT folder FROM {_WITH_DETAILS} WHERE source = ? ORDER BY day DESC, id DESC"
        with closing(self.plain_rows(query, (source,))) as rows:
            yield from (row[0] for row in rows)

    def written_triggers(self, memory_id: int | None) -> Iterator[tuple[int, list[str], list[str]]]:
        """The id, authored phrases and extracted phrases of one memory, or of each."""
        query = """SELECT id, json_extract(metadata, '$.triggers', '$.extracted_triggers')
                   FROM details WHERE id = coalesce(?, id)"""
        for key, lists in self.plain_rows(query, (memory_id,)):
            authored, extracted = json.loads(lists)
            yield key, authored or [], extracted or []

    def symlinks(self) -> set[int]:
        return set(self.integers("id", "details WHERE is_link"))

    def repeated_bodies(self) -> Iterable[tuple[int, str]]:
        """The id and body hash of each memory that shares that hash with another."""
        return self.plain_rows("""SELECT id, essence FROM details WHERE essence IN (
            SELECT essence FROM details WHERE essence != ''
            GROUP BY essence HAVING count(*) > 1)""")

    def without_text(self) -> list[int]:
        return self.integers("id", "memories WHERE chunks = 1")

    def with_template(self) -> list[int]:
        return self.integers(f"DISTINCT id >> {MEMORY_SHIFT}", f"chunks WHERE id & {TEMPLATE_BIT}")

    def own_lines(self, memory_id: int) -> list[str]:
        """The indexed lines of a memory that are not template."""
        rows = self.plain_rows(
            "SELECT body FROM chunks WHERE id > ? AND id <= ?", id_range(memory_id)
        )
        return [line for (text,) in rows for line in text.split("\n") if line]

    def passages(self, memory_id: int, limit: int) -> list[sqlite3.Row]:
        """The summary, then the chunks of a memory's own text."""
        query = """SELECT id, head, body FROM chunks WHERE id BETWEEN ? AND ? AND template = ''
                   ORDER BY id LIMIT ?"""
        return self.store.index.execute(query, (*id_range(memory_id), limit)).fetchall()

    def ids_at(self, path: str) -> list[int]:
        return [
            row[0]
            for row in self.store.index.execute("SELECT id FROM memories WHERE path = ?", (path,))
        ]

    def is_memory(self, path: str) -> bool:
        return bool(self.ids_at(path))

    def citers(self, targets: Iterable[str]) -> Citers:
        """For each of these folded paths and commands, the memories that cite it, with
        their tiers.
        """
        return citers_of(self.store.index, targets)

    def rule_labels(self, targets: Iterable[str]) -> RuleLabels:
        """Which paths the instruction files apply to, and which of them cite these folded paths."""
        return rule_labels_of(self.store.index, targets)

    def agent_use(self, memory_id: int | None = None) -> dict[int, AgentUse]:
        """How often the hook gave each memory and agents read its file, by id."""
        return read_agent_use(self.store.state, memory_id)

    def count_agent_use(self, kind: UseKind, phrases: Mapping[int, Iterable[str]]) -> None:
        """Count a use of each memory in `phrases`, which holds the triggers that fired."""
        if phrases and not self.store.read_only:
            count_use(self.store.state, kind, phrases, self.store.clock())

    def overrides(self, memory_id: int) -> dict[str, Any]:
        """The settings that the state keeps for another program's file."""
        return overrides_of(self.store.state, memory_id)

    def learned(self) -> list[LearnedPhrase]:
        return learned_phrases(self.store.state)

    def warnings(self) -> dict[str, str]:
        """Problems with single files, by path."""
        return dict(self.store.index.execute("SELECT path, message FROM warnings ORDER BY path"))

    def skipped(self) -> dict[str, str]:
        """The files of the sources that are no memory, each with the reason."""
        rows = self.plain_rows(
            "SELECT path, message FROM warnings"
            " WHERE path NOT IN (SELECT path FROM memories) ORDER BY path"
        )
        return {path: message.removeprefix("skipped: ") for path, message in rows}

    def plain_rows(self, query: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        """Rows of the index as tuples, which are quicker where there are thousands."""
        cursor = self.store.index.cursor()
        cursor.row_factory = None
        return cursor.execute(query, parameters)

    def integers(self, column: str, source: str, parameters: Sequence[object] = ()) -> list[int]:
        """Run `SELECT column FROM source` for a column of integers.

        One string of them all comes out several times faster than a row for each.
        """
        (joined,) = self.store.index.execute(
            f"SELECT group_concat({column}) FROM {source}", parameters
        ).fetchone()
        return split_integers(joined)

    def _by_folder(self) -> dict[str, list[int]]:
        members: dict[str, list[int]] = {}
        for memory_id, fields in self.rank_fields().items():
            members.setdefault(fields.folder, []).append(memory_id)
        return members

    def _candidate_ids(self, ref: Ref) -> Iterable[int]:
        for spelling in self._spellings(ref):
            if isinstance(spelling, int):
                yield spelling
            else:
                yield from self.ids_at(spelling)

    def _ids_behind_links(self, ref: Ref) -> Iterable[int]:
        project = self.store.project
        for spelling in self._spellings(ref):
            path = project.absolute(str(spelling))
            if isinstance(spelling, int) or not os.path.isfile(path):
                continue
            if real_path(path) == path.as_posix() and os.stat(path).st_nlink == 1:
                continue
            # The memory may itself be listed under another link.
            for file in self.files():
                listed = project.absolute(file.path)
                if os.path.isfile(listed) and os.path.samefile(listed, path):
                    yield file.id

    def _spellings(self, ref: Ref) -> list[Ref]:
        text = str(ref).encode(errors="replace").decode().replace("\0", "")
        number = text.removeprefix("#")
        if number.isdecimal() and len(number) < 18:
            return [int(number)]
        path = expand_home(text)
        from_here = join_path(real_path(os.path.dirname(path) or "."), os.path.basename(path))
        return [self.store.project.relative(path), self.store.project.relative(from_here)]


def split_integers(joined: str | None) -> list[int]:
    """The reverse of SQL's `group_concat`."""
    numbers: list[int] = json.loads(f"[{joined or ''}]")
    return numbers


def _memory(row: tuple[Any, ...], usage: Usage) -> Memory:
    key, path, folder, digest, source, is_foreign, stored = row
    metadata = metadata_arguments(json.loads(stored))
    folder, source = intern(folder), intern(source)
    memory = Memory(
        **metadata,
        id=key,
        path=path,
        folder=folder,
        source=source,
        foreign=bool(is_foreign),
        hash=digest,
    )
    if usage is not UNUSED or "importance" in metadata:
        memory.importance = usage.importance(memory.importance)
        memory.loads = usage.loads
        memory.last_loaded = usage.last_loaded
        memory.refreshed = usage.refreshed
        memory.confidence = usage.confidence
        memory.votes = usage.votes
    return memory
