"""Write a project's memories and their state to one zip file.

`docs/import-export.md` describes the format.
"""

import json
import stat
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from memtui.engine.base.atomic_write import replacing
from memtui.engine.base.errors import Conflict, InvalidInput, UnreadableFile
from memtui.engine.base.memory import Memory
from memtui.engine.base.paths import expand_home, is_absolute, real_path
from memtui.engine.base.platform import mode_of
from memtui.engine.base.progress import stage
from memtui.engine.base.text_files import content_hash
from memtui.engine.exchange.intake import Remark
from memtui.engine.library import Library
from memtui.engine.sources.source import SUFFIXES
from memtui.engine.storage.tables.usage import UNUSED
from memtui.engine.upkeep.facts import Facts

#: Every other member of an archive is a memory, at its path. No memory can be called this.
MANIFEST = "memtui-archive.json"
VERSION = 1


@dataclass
class ExportReport:
    path: str
    memories: int = 0
    #: How many of them are private or secret.
    sensitive: int = 0
    facts: int = 0
    size: int = 0
    skipped: list[Remark] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"skipped": [remark._asdict() for remark in self.skipped]}


@stage("Exporting")
def export_to(library: Library, path: str | Path, *, overwrite: bool = False) -> ExportReport:
    """Write every memory inside the project to an archive, which appears whole or not at all.

    Only the user can read it, since it holds private memories too.
    """
    target = Path(real_path(expand_home(path)))
    if target.is_dir() or not target.parent.is_dir():
        raise InvalidInput(
            f"{path} is not a file in an existing folder. Give a name such as memories.zip."
        )
    if target.name.lower().endswith(SUFFIXES) or target.is_relative_to(library.store.folder):
        raise InvalidInput(
            f"An archive at {path} could replace a memory or the store. Choose another name."
        )
    if target.exists() and not (overwrite and target.is_file()):
        raise Conflict(f"{path} exists already.")
    report = ExportReport(str(target))
    with replacing(target) as staged, library.store.lock(), open(staged, "wb") as file:
        library.refresh()
        _write(library, file, report)
    report.size = target.stat().st_size
    return report


def _write(library: Library, file: BinaryIO, report: ExportReport) -> None:
    usage = library.catalog.usage()
    learned = defaultdict(list)
    for memory_id, phrase, query, time in library.catalog.learned():
        learned[memory_id].append({"phrase": phrase, "query": query, "time": time})
    memories = library.memories()
    entries = []
    with zipfile.ZipFile(file, "w") as archive:
        for memory in memories:
            if entry := _write_memory(library, archive, memory, report):
                entry |= {
                    "usage": usage.get(memory.id, UNUSED)._asdict(),
                    "learned": learned[memory.id],
                }
                entries.append(entry | {"settings": library.catalog.overrides(memory.id)})
        facts = [
            fact.to_json() for fact in sorted(Facts(library).query(), key=lambda fact: fact.id)
        ]
        manifest = {
            "version": VERSION,
            "created": library.store.clock(),
            "memories": entries,
            "facts": facts,
        }
        archive.writestr(_member(MANIFEST), json.dumps(manifest, indent=1))
    report.facts = len(facts)
    report.skipped += [Remark(path, reason) for path, reason in library.catalog.skipped().items()]


def _write_memory(
    library: Library, archive: zipfile.ZipFile, memory: Memory, report: ExportReport
) -> dict[str, Any] | None:
    """Add a memory's file to the archive. Returns its entry, or None if it is skipped."""
    if is_absolute(memory.path):
        report.skipped.append(Remark(memory.path, "outside the project"))
        return None
    try:
        data = library.catalog.read(memory)
    except UnreadableFile as error:
        report.skipped.append(Remark(memory.path, str(error)))
        return None
    archive.writestr(_member(memory.path), data)
    report.memories += 1
    if memory.is_confidential:
        report.sensitive += 1
    file = library.store.project.absolute(memory.path)
    status = file.stat()
    return {
        "id": memory.id,
        "path": memory.path,
        "title": memory.title,
        "sha256": content_hash(data),
        "mode": mode_of(file, status),
        "mtime_ns": status.st_mtime_ns,
    }


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    member.external_attr = (stat.S_IFREG | 0o600) << 16
    return member
