"""Import the rows of vespra and letsgo. Each becomes a file in `.memtui/memory/`, out of git."""

import re
from dataclasses import dataclass, field, replace

from memtui.engine.base.clock import moment_at
from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.formatting import short_size
from memtui.engine.base.memory import SENSITIVITIES
from memtui.engine.base.paths import as_stored
from memtui.engine.base.text_files import content_hash
from memtui.engine.editing.save.new_file import file_name, new_content, title_from
from memtui.engine.exchange import values
from memtui.engine.exchange.databases import Database, Row
from memtui.engine.exchange.intake import Intake, mark_of
from memtui.engine.history.change import FileWrite
from memtui.engine.markdown.titles import MAX_TITLE
from memtui.engine.sources.source import LOCAL_FOLDER
from memtui.engine.storage.tables.usage import Usage
from memtui.engine.upkeep.facts import checked_fact

_MARK_IN_NAME = re.compile(r"-([0-9a-f]{10})\.md$")


@dataclass
class MemoryRow:
    """One row, in memtui's terms."""

    id: str
    text: str
    created: float | None
    updated: float | None
    fields: dict[str, object]
    loads: int = 0
    #: Why it must not come in, if that is so.
    gone: str = ""


@dataclass
class Contents:
    program: str
    entries: list[MemoryRow]
    facts: list[Row] = field(default_factory=list)
    #: The ids of memories that were deleted, and have no row any more.
    deleted: set[str] = field(default_factory=set)


def read_vespra(database: Database) -> Contents:
    entries = []
    for row in database.rows("memories"):
        owner = {"scope": "server_id", "user": "user_id", "channel": "channel_id"}
        entry = _entry(row, {name: values.line(row.get(column)) for name, column in owner.items()})
        if values.text(row.get("forgotten")).lower() not in ("", "0", "false"):
            entry.gone = "forgotten in vespra"
        entries.append(entry)
    return Contents("vespra", entries)


def read_letsgo(database: Database, now: float) -> Contents:
    journal = sorted(database.rows("memory_journal"), key=lambda row: values.count(row.get("seq")))
    last = {values.text(row.get("memory_id")): row.get("operation") for row in journal}
    deleted = {key for key, operation in last.items() if operation == "delete"}
    entries = []
    for row in database.rows("memories"):
        entry = _entry(row, _letsgo_fields(row))
        entry.loads = values.count(row.get("accessed_count"))
        if expiry := values.timestamp(row.get("expires_at")):
            entry.fields["expires"] = moment_at(expiry)
        if entry.id in deleted:
            entry.gone = "deleted in letsgo"
        elif expiry and expiry <= now:
            entry.gone = "expired"
        entries.append(entry)
    return Contents("letsgo", entries, database.rows("facts"), deleted)


def _entry(row: Row, fields: dict[str, object]) -> MemoryRow:
    created = values.timestamp(row.get("created_at"))
    updated = values.timestamp(row.get("updated_at"))
    fields["importance"] = values.number(row.get("importance"), 0.5)
    return MemoryRow(values.line(row["id"]), values.text(row["content"]), created, updated, fields)


def _letsgo_fields(row: Row) -> dict[str, object]:
    files = values.labels(row.get("files_modified")) + values.labels(row.get("files_read"))
    sensitivity = values.line(row.get("sensitivity")).lower() or "public"
    return {
        "title": values.line(row.get("title"), MAX_TITLE),
        "description": values.line(row.get("subtitle")),
        "type": values.line(row.get("type")),
        "category": values.line(row.get("category")),
        "scope": values.line(row.get("project")),
        "session": values.line(row.get("session_id")),
        "tags": values.labels(row.get("tags")),
        "concepts": values.labels(row.get("concepts")),
        "files": tuple(dict.fromkeys(files)),
        "trust": values.number(row.get("trust"), 0.5),
        # letsgo withholds those of an unknown sensitivity too.
        "sensitivity": sensitivity if sensitivity in SENSITIVITIES else "secret",
    }


class TextImporter:
    """Turns rows into files.

    A mark at the end of each name ties the file to its row, so that no row is brought in twice.
    """

    def __init__(self, intake: Intake, contents: Contents) -> None:
        self.intake = intake
        self.contents = contents
        paths = [
            (record.path, key) for key, records in intake.records.items() for record in records
        ]
        paths += [(memory.path, key) for key, memory in intake.memories.items()]
        self.known = {match[1]: key for path, key in paths if (match := _MARK_IN_NAME.search(path))}
        #: For each row that was looked at, the memory that it became, if any.
        self.ids: dict[str, int | None] = {}

    def run(self) -> None:
        for entry in self.contents.entries:
            if entry.id in self.ids:
                self.intake.skip(f"memory {entry.id}", "another row has the same id")
            else:
                self.ids[entry.id] = self._take(entry)
        entries = {entry.id: entry for entry in self.contents.entries}
        for row in self.contents.facts:
            self._take_fact(row, entries)

    def _take(self, entry: MemoryRow) -> int | None:
        intake = self.intake
        mark = mark_of(self.contents.program, entry.id)
        known = self.known.get(mark)
        write = self._file(entry, mark)
        if reason := self._reason_to_skip(entry, write, mark):
            intake.skip(f"memory {entry.id}", reason)
            return None
        if memory := intake.memories.get(known or 0):
            assert isinstance(write.content, bytes)
            imported = [
                record.after for record in intake.records[memory.id] if record.kind == "import"
            ]
            if content_hash(write.content) not in (memory.hash, *imported):
                if memory.hash in imported:
                    intake.change.writes.append(FileWrite.replacing(memory, write.content))
                else:
                    intake.note(
                        memory.path,
                        f"differs from {self.contents.program}'s, and stays as it is here",
                    )
            write.memory_id, write.path = memory.id, memory.path
        else:
            write.memory_id = known or intake.new_id()
            intake.add(write, mark)
        refreshed = entry.updated if entry.updated != entry.created else None
        intake.merge_usage(write.memory_id, Usage(loads=entry.loads, refreshed=refreshed))
        intake.count(write.path, is_new=memory is None)
        return write.memory_id

    def _reason_to_skip(self, entry: MemoryRow, write: FileWrite, mark: str) -> str:
        intake = self.intake
        known = self.known.get(mark)
        limit = intake.library.settings.limits.file_bytes
        if entry.gone:
            return entry.gone + (
                f", but still here as memory {known}" if known in intake.memories else ""
            )
        if not entry.text.strip():
            return "it has no text"
        if isinstance(write.content, bytes) and len(write.content) > limit:
            return f"over the limit of {short_size(limit)}"
        if known is None:
            return "purged here earlier" if intake.was_imported(mark) else ""
        deleted_by_hand = known not in intake.memories and intake.records[known][-1].after
        return "removed here earlier" if deleted_by_hand or intake.was_removed_here(known) else ""

    def _file(self, entry: MemoryRow, mark: str) -> FileWrite:
        program = self.contents.program
        moment = entry.created or entry.updated
        date = moment_at(moment) if moment else None
        title = str(entry.fields.get("title") or title_from(entry.text))
        header: dict[str, object] = {"title": title, "date": date}
        header |= entry.fields | {"title": title, "imported_from": f"{program} {entry.id}"}
        # A file name has two digits for the year, which are read as this century's.
        stem = (
            file_name(date, title, 1).removesuffix(".md")
            if date and 2000 <= date.year < 2100
            else "memory"
        )
        return FileWrite(
            as_stored(f"{LOCAL_FOLDER}/{program}/{stem}-{mark}.md"),
            new_content(header, entry.text),
            None,
            title,
        )

    def _take_fact(self, row: Row, entries: dict[str, MemoryRow]) -> None:
        name = f"fact {values.line(row.get('id'))}"
        source = values.line(row.get("source_entry_id"))
        if source in self.contents.deleted or (source in self.ids and self.ids[source] is None):
            self.intake.skip(name, "its memory was not imported")
            return
        # Nothing says how sensitive a memory was that letsgo has since compressed or evicted.
        owner: dict[str, object] = {"sensitivity": "private" if source else "public"}
        if source in entries:
            owner = entries[source].fields
        subject, predicate, stated = (
            values.text(row.get(part)) for part in ("subject", "predicate", "object")
        )
        confidence = values.number(row.get("confidence"), 1.0)
        created = values.timestamp(row.get("created_at")) or self.intake.library.store.clock()
        scope, sensitivity = str(owner.get("scope", "")), str(owner["sensitivity"])
        try:
            fact = checked_fact(subject, predicate, stated, confidence, scope, sensitivity, created)
        except InvalidInput as error:
            self.intake.skip(name, str(error))
            return
        updated = values.timestamp(row.get("updated_at")) or created
        self.intake.add_fact(replace(fact, memory_id=self.ids.get(source), updated=updated), name)
