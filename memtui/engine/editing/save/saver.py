"""Save a new memory, unless the store already says the same."""

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import chain, count
from typing import Any

from memtui.engine.base.errors import EXPECTED_ERRORS, InvalidInput
from memtui.engine.base.formatting import naming, short_size
from memtui.engine.base.memory import TIERS, Memory
from memtui.engine.base.paths import StoredPath, as_stored, join_path, with_slashes
from memtui.engine.base.text_files import clean_text, content_hash
from memtui.engine.editing.editor import Editor
from memtui.engine.editing.fields import checked_fields
from memtui.engine.editing.save.dedup import Deduplicator, Neighbour, SaveDecision, SaveStatus
from memtui.engine.editing.save.key_phrases import extract_phrases
from memtui.engine.editing.save.new_file import (
    anchored,
    checked_folder,
    file_name,
    new_content,
    title_from,
)
from memtui.engine.editing.save.ownership import OWNER_FIELDS, with_ownership
from memtui.engine.history.change import Change, FileWrite, RowWrite
from memtui.engine.history.operation import Operation
from memtui.engine.index.vectors.queue import Embeddings
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.frontmatter_patch import patch
from memtui.engine.markdown.metadata import read_metadata
from memtui.engine.search.searcher import Searcher
from memtui.engine.sources.active_folder import active_folder
from memtui.engine.sources.discovery import as_listed
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.project_sources import find_sources, local_folder
from memtui.engine.sources.source import DEFAULT_FOLDER, SpecsSource, is_local

_MAX_TTL_DAYS = 36_500
# What a merge does not simply take over from the new text.
_OWN_FIELDS = (*OWNER_FIELDS, "title", "tier", "expires", "origin", "session", "channel")


@dataclass
class Saved:
    status: SaveStatus
    memory: Memory
    similar: tuple[Neighbour, ...]
    operation: Operation

    def to_json(self) -> dict[str, Any]:
        similar = [
            {"id": near.memory.id, "path": near.memory.path, "title": near.memory.title}
            | {"similarity": round(near.similarity, 3)}
            for near in self.similar
        ]
        memory = {key: getattr(self.memory, key) for key in ("id", "path", "folder", "title")}
        return {"status": self.status, **memory, "similar": similar, "operation": self.operation.id}


class Saver:
    """Writes new memories, and extends or refreshes those that say the same."""

    def __init__(self, editor: Editor, searcher: Searcher, embeddings: Embeddings) -> None:
        self.editor = editor
        self.searcher = searcher
        self.embeddings = embeddings
        self.catalog = editor.catalog
        self.journal = editor.journal
        self.store = editor.store

    def save(
        self,
        text: str,
        *,
        folder: str | None = None,
        ttl_days: float | None = None,
        local: bool = False,
        dedup: bool = True,
        use_model: bool = True,
        **fields: object,
    ) -> Saved:
        """Write a memory and index it. It never overwrites a file, and never downloads the model.

        `fields` are `title`, `tier`, `tags`, `importance` and the like. A `local` memory goes to
        `.memtui/memory/`, out of git; private and secret ones always do.
        """
        values = checked_fields({"expires": self._expiry(ttl_days), **fields})
        document = self._checked_document(text)
        folder = (
            checked_folder(
                with_slashes(folder).removeprefix(f"{self.store.project.root.as_posix()}/")
            )
            if folder
            else self.propose_folder()
        )
        values = with_ownership(document, values)
        local = local or values.get("sensitivity", "public") != "public"
        judge = (
            Deduplicator(self.searcher, values, use_model, local=local).judge
            if dedup
            else _always_new
        )
        self.store.reopen_if_replaced()
        seen = self.catalog.version
        verdict = judge(document)  # outside the lock: loading the model takes a while
        with self.journal.writing():
            while dedup and self._is_outdated(seen, verdict):
                seen = self.catalog.version
                verdict = judge(document)
            if verdict.match:
                change = self._merge(verdict, text, values)
            else:
                write = self.new_file(text, folder, values, local=local)
                change = Change(self.catalog, "save", f"Saved “{write.title}”", [write])
            operation = self.journal.commit(change)
            memory = self._saved_memory(verdict, change, folder)
        if use_model and self.searcher.embedder.is_loaded:
            with suppress(*EXPECTED_ERRORS):  # the memory is saved, and its vectors stay due
                self.embeddings.catch_up(only=[memory.id])
        return Saved(verdict.status, memory, verdict.similar, operation)

    def propose_folder(self) -> str:
        """The folder in `.spec-active`, else that of the latest memory, else `general`."""
        recent = (
            folder
            for folder in self.catalog.latest_folders("specs")
            if "z_archive" not in folder.split("/")
        )
        for folder in filter(
            None, chain([active_folder(self.store.project, self.store.settings)], recent)
        ):
            with suppress(InvalidInput):
                return checked_folder(folder)
        return DEFAULT_FOLDER

    def folders(self) -> list[str]:
        """The folders that can be saved in, most recently used first."""
        return list(dict.fromkeys(self.catalog.latest_folders("specs")))

    def new_file(
        self, text: str, folder: str, fields: dict[str, object], *, local: bool
    ) -> FileWrite:
        """The write that creates a memory from checked fields, under a name that is free."""
        document = read_document(text)
        now = datetime.fromtimestamp(self.store.clock())
        written = read_metadata(document, "note.md", 0)[0].title if document.frontmatter else "Note"
        if written == "Note":  # the title that the file's name gave it
            written = title_from(text)
        title = str(fields.get("title") or written)
        extracted = {
            "extracted_triggers": extract_phrases(self.catalog, f"{title}.\n{document.body}")
        }
        if document.frontmatter:
            content = patch(anchored(text).encode(), {"title": title, **extracted, **fields})
        else:
            header = {"title": title, "date": now, "tier": "normal", **fields}
            header = header | extracted | fields  # the extracted phrases come last, and never win
            content = new_content(header, text)
        home = self._home(folder, local or fields.get("sensitivity", "public") != "public")
        home = as_listed(
            self.store.project, find_sources(self.store.project, self.store.settings), home
        )
        return FileWrite(self.free_path(home, now, title), content, None, title)

    def free_path(
        self, home: str, moment: datetime, title: str, taken: Container[str] = ()
    ) -> StoredPath:
        """A path for a new memory in `home`.

        A forgotten memory keeps its claim, so that it can come back.
        """
        names = (file_name(moment, title, attempt) for attempt in count(1))
        paths = (as_stored(join_path(home, name)) for name in names)
        unclaimed = (
            path for path in paths if path not in taken and self.catalog.last_known(path) is None
        )
        return next(
            path for path in unclaimed if not os.path.lexists(self.store.project.absolute(path))
        )

    def _checked_document(self, text: str) -> Document:
        limit = self.store.settings.limits.file_bytes
        if len(text) > limit:
            raise InvalidInput(f"The text is over the limit of {short_size(limit)}.")
        document = read_document(clean_text(text))
        if not document.body.strip():
            raise InvalidInput("There is no text to save.")
        if document.frontmatter and document.frontmatter.problem:
            raise InvalidInput(f"The text's frontmatter is broken, {document.frontmatter.problem}.")
        return document

    def _expiry(self, ttl_days: float | None) -> datetime | None:
        if ttl_days is None:
            return None
        if not 0 < ttl_days <= _MAX_TTL_DAYS:
            raise InvalidInput(
                f"A time to live must be above 0 and at most {_MAX_TTL_DAYS:,} days, "
                f"not {ttl_days}."
            )
        return datetime.fromtimestamp(self.store.clock()) + timedelta(days=ttl_days)

    def _is_outdated(self, seen: object, verdict: SaveDecision) -> bool:
        """Whether the index has changed since the verdict.

        Saying `exists` of a deleted file would lose the text.
        """
        if verdict.match:
            self.journal.refresh([verdict.match.path])
        return self.catalog.version != seen

    def _saved_memory(self, verdict: SaveDecision, change: Change, folder: str) -> Memory:
        """The memory from the index or, where that lags behind on a full disk, from what was
        written.
        """
        if verdict.match:
            return next(iter(self.catalog.memories([verdict.match.id])), verdict.match)
        write = change.writes[0]
        memory_id = self.catalog.identify(write.path)[0]
        if indexed := self.catalog.memories([memory_id]):
            return indexed[0]
        assert isinstance(write.content, bytes)
        metadata = read_metadata(
            read_document(write.content.decode()), write.path, self.store.clock()
        )[0]
        source = "local" if is_local(write.path) else "specs"
        digest = content_hash(write.content)
        return Memory(
            **asdict(metadata),
            id=memory_id,
            path=write.path,
            folder=folder,
            source=source,
            foreign=False,
            hash=digest,
        )

    def _merge(self, verdict: SaveDecision, text: str, fields: dict[str, object]) -> Change:
        memory = verdict.match
        assert memory is not None
        merged = _merged_fields(memory, fields)
        refreshed = RowWrite.usage(memory.id, refreshed=self.store.clock())
        if verdict.status == "exists":
            change = Change(
                self.catalog, "save", f"Saved {naming([memory])} again", rows=[refreshed]
            )
            self.editor.add_edit(change, memory, merged)
            return change
        old_text = read_document(self.catalog.read_text(memory)).body
        is_title_derived = memory.title == title_from(old_text)
        title = fields.get("title", title_from(text) if is_title_derived else memory.title)
        change = Change(self.catalog, "merge", f"Extended {naming([memory])}", rows=[refreshed])
        self.editor.add_edit(change, memory, {**merged, "title": title}, read_document(text).body)
        return change

    def _home(self, folder: str, local: bool) -> str:
        if local:
            return f"{local_folder(self.store.project)}/{folder}"
        project = self.store.project
        bases = [
            s.base for s in find_sources(project, self.store.settings) if isinstance(s, SpecsSource)
        ]
        existing = (
            base
            for below in (folder, "")
            for base in bases
            if (project.root / base / below).is_dir()
        )
        return f"{next(existing, 'specs')}/{folder}/memory"


def _always_new(_document: Document) -> SaveDecision:
    return SaveDecision("saved")


def _merged_fields(memory: Memory, fields: dict[str, object]) -> dict[str, object]:
    """The fields to set when a text is saved again.

    They never lower the tier or bring the expiry forward.
    """
    merged: dict[str, object] = {}
    if memory.expires and memory.origin == fields.get("origin", ""):
        expires = fields.get("expires", "never")
        merged["expires"] = (
            max(expires, memory.expires) if isinstance(expires, datetime) else expires
        )
    if fields.get("origin"):
        return merged
    if (tier := fields.get("tier", "normal")) in TIERS[: TIERS.index(memory.tier)]:
        merged["tier"] = tier
    for name, value in fields.items():
        if name not in _OWN_FIELDS:
            merged[name] = (
                tuple(dict.fromkeys((*getattr(memory, name), *value)))
                if isinstance(value, tuple)
                else value
            )
    return merged
