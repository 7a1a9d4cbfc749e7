"""Merge an archive into a project.

Nothing here is overwritten: where two texts differ, both stay.
"""

import json
import os
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from memtui.engine.base.errors import InvalidInput, UnreadableFile
from memtui.engine.base.memory import is_stricter
from memtui.engine.base.paths import as_stored, is_absolute
from memtui.engine.base.words import phrase_key
from memtui.engine.editing.fields import checked_fields
from memtui.engine.exchange import values
from memtui.engine.exchange.archive import Archive, ArchivedMemory
from memtui.engine.exchange.intake import Intake, mark_of
from memtui.engine.history.change import FileWrite, RowWrite
from memtui.engine.history.sensitivity import sensitivity_of
from memtui.engine.sources.other_programs import is_agents_own, is_loaded_by_agents
from memtui.engine.sources.project_sources import (
    find_sources,
    is_instruction_file,
    is_place_for_memory,
)
from memtui.engine.sources.source import is_local
from memtui.engine.storage.file_swap import FileState
from memtui.engine.upkeep.facts import checked_fact

# Not for an archive to add a source: it could then write any Markdown file, such as an agent's
# instructions.
_ELSEWHERE = "memory/imported"
_MAX_STEM_BYTES = 200


class Unpacker:
    def __init__(self, intake: Intake, archive: Archive) -> None:
        self.intake = intake
        self.archive = archive
        self.project = intake.library.store.project
        self.sources = find_sources(self.project, intake.library.settings)
        self.written: list[ArchivedMemory] = []
        #: For each id in the archive, the memory here and its path. None if it was skipped.
        self.placed: dict[int, tuple[int, str] | None] = {}
        self.taken: set[str] = set()
        self.taken_folders: set[str] = set()
        self.by_path: dict[str, int] = {
            memory.path: memory.id for memory in intake.memories.values()
        }
        listed = {item.path for item in archive.items}
        self.moved: dict[str, list[int]] = {}
        for memory in intake.memories.values():
            if memory.path not in listed and not is_absolute(memory.path):
                self.moved.setdefault(memory.hash, []).append(memory.id)
        self.once_at: dict[str, int] = {
            record.path: key for key, records in intake.records.items() for record in records
        }

    def plan(self) -> None:
        for name in self.archive.strays():
            self.intake.skip(name, "not listed in the archive's manifest")
        seen: set[str] = set()
        for item in self.archive.items:
            try:
                if item.path in seen:
                    raise UnreadableFile("listed twice")
                seen.add(item.path)
                self.archive.read(item)
                self.placed[item.id] = self._take(item)
            except UnreadableFile as error:
                self.intake.skip(item.path, str(error))
                self.placed.setdefault(item.id, None)
        for fact in self.archive.facts:
            self._take_fact(fact)

    def prepare(self) -> None:
        """Store the versions that the change names, without having them all in memory at once."""
        self.intake.library.history.keep(map(self.archive.read, self.written))

    def _take(self, item: ArchivedMemory) -> tuple[int, str]:
        intake = self.intake
        home = self._home(item.path)
        beside = _beside(home, item.hash)
        memory_id = self._same_memory(item, item.path, home, beside)
        if memory_id:
            path: str = intake.memories[memory_id].path
        else:
            self._check_not_laxer(item, home)
            path = next((place for place in (home, beside) if self._is_free(place)), "")
            memory_id = self._create(item, path)
            if home != item.path:
                intake.note(
                    path, f"{item.path} is in none of this project's sources, so it went here"
                )
            if path != home:
                intake.note(path, f"{home} has another text here, so both are kept")
        intake.merge_usage(memory_id, item.usage)
        for row in item.learned:
            if phrase := phrase_key(values.line(row.get("phrase"))):
                time = values.timestamp(row.get("time")) or intake.library.store.clock()
                intake.learn(memory_id, phrase, values.text(row.get("query")), time)
        self._take_settings(item, memory_id)
        intake.count(path, is_new=memory_id not in intake.memories)
        return memory_id, path

    def _same_memory(self, item: ArchivedMemory, *paths: str) -> int | None:
        """The memory here that has this text, or had it before an edit."""
        for memory_id in filter(
            None, (self.by_path.get(path) or self.once_at.get(path) for path in paths)
        ):
            records = self.intake.records[memory_id]
            memory = self.intake.memories.get(memory_id)
            had_it = any(item.hash in (record.before, record.after) for record in records)
            if memory and (had_it or memory.hash == item.hash):
                if memory_id in self.moved.get(memory.hash, ()):
                    self.moved[memory.hash].remove(memory_id)
                return memory_id
            if had_it and self.intake.was_removed_here(memory_id):
                raise UnreadableFile(f"removed here earlier; see `memtui history {memory_id}`")
        return self.moved[item.hash].pop(0) if self.moved.get(item.hash) else None

    def _check_not_laxer(self, item: ArchivedMemory, home: str) -> None:
        """Refuse to put a less sensitive text beside a private or secret memory."""
        holder = self.intake.memories.get(self.by_path.get(home) or self.once_at.get(home) or 0)
        if holder is None or not holder.is_confidential:
            return
        if is_stricter(holder.sensitivity, sensitivity_of(self.archive.read(item))):
            raise UnreadableFile(
                f"{holder.path} is {holder.sensitivity} here, and this text of it is not"
            )

    def _create(self, item: ArchivedMemory, path: str) -> int:
        intake = self.intake
        mark = mark_of("archive", item.path)
        if not path:
            raise UnreadableFile("something else is in its place here")
        home = self._home(item.path)
        if intake.was_imported(mark) and home not in self.once_at:
            raise UnreadableFile("purged here earlier")
        known = intake.library.catalog.last_known(path)
        if known and known[0] not in intake.memories and not intake.was_removed_here(known[0]):
            memory_id = known[0]
        else:
            memory_id = intake.new_id(item.id)
        state = FileState(item.hash, 0o600 if is_local(path) else item.mode, item.mtime_ns)
        intake.add(FileWrite(as_stored(path), state, None, item.title, memory_id), mark)
        self.written.append(item)
        self.taken.add(path)
        self.taken_folders.update(parent.as_posix() for parent in PurePosixPath(path).parents)
        return memory_id

    def _home(self, path: str) -> str:
        """Where a file of the archive goes.

        It must not be able to plant a file that an agent obeys.
        """
        is_note = not is_instruction_file(self.project, self.sources, path)
        if not (is_note and is_place_for_memory(self.project, self.sources, path)):
            return f"{_ELSEWHERE}/{_as_plain_note(path)}"
        return _as_plain_note(path) if is_loaded_by_agents(path) else path

    def _is_free(self, path: str) -> bool:
        file = self.project.absolute(path)
        parents = [parent.as_posix() for parent in PurePosixPath(path).parents]
        nearest = next(parent for parent in file.parents if os.path.lexists(parent))
        real = nearest.resolve()
        inside = (
            real.is_relative_to(self.project.root)
            and ".git" not in real.relative_to(self.project.root).parts
        )
        clashes = path in self.taken_folders or not self.taken.isdisjoint([path, *parents])
        return inside and nearest.is_dir() and not (clashes or os.path.lexists(file))

    def _take_settings(self, item: ArchivedMemory, memory_id: int) -> None:
        """Take over the settings that the state keeps for another program's file.

        A field that is set here stays.
        """
        key = {"memory_id": memory_id}
        ours = self.intake.library.catalog.overrides(memory_id)
        try:
            theirs = checked_fields(item.settings)
        except InvalidInput as error:
            self.intake.skip(f"the settings of {item.path}", str(error))
            return
        if "expires" in item.settings and not isinstance(theirs.get("expires"), datetime):
            theirs["expires"] = None  # someone took the expiry away
        if theirs.keys() - ours.keys():
            fields = json.dumps(theirs | ours, default=datetime.isoformat)
            self.intake.change.rows.append(RowWrite("overrides", key, {"fields": fields}))

    def _take_fact(self, row: dict[str, Any]) -> None:
        name = f"fact {values.line(row.get('id'))}"
        source = values.count(row.get("memory_id"))
        if source in self.placed and self.placed[source] is None:
            self.intake.skip(name, "its memory was not imported")
            return
        subject, predicate, stated = (
            values.text(row.get(part)) for part in ("subject", "predicate", "object")
        )
        scope = values.line(row.get("scope"))
        sensitivity = values.line(row.get("sensitivity")) or "public"
        created = values.timestamp(row.get("created")) or self.intake.library.store.clock()
        confidence = values.number(row.get("confidence"), 1.0)
        try:
            fact = checked_fact(subject, predicate, stated, confidence, scope, sensitivity, created)
        except InvalidInput as error:
            self.intake.skip(name, str(error))
            return
        here = self.placed.get(source)
        updated = values.timestamp(row.get("updated")) or created
        self.intake.add_fact(
            replace(fact, memory_id=here[0] if here else None, updated=updated), name
        )


def _as_plain_note(path: str) -> str:
    """A path by which no agent loads the file, as they do a `CLAUDE.md` in any folder."""
    if not is_agents_own(path) and not is_loaded_by_agents(path):
        return path
    file = PurePosixPath(*(part.lstrip(".") or part for part in path.split("/")))
    return file.with_name(f"{file.stem}.imported{file.suffix}").as_posix()


def _beside(path: str, digest: str) -> str:
    file = PurePosixPath(path)
    stem = file.stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return file.with_name(f"{stem}.imported-{digest[:8]}{file.suffix}").as_posix()
