"""Text that is written for an agent client, and never reaches it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.formatting import home_relative
from memtui.engine.base.memory import Memory
from memtui.engine.base.text_files import read_bytes, unicode_text
from memtui.engine.findings.code.cache import finding_key
from memtui.engine.findings.finding import Finding, Offer
from memtui.engine.sources.other_programs import INSTRUCTION_NAMES
from memtui.engine.sources.start import Edits, StartFile
from memtui.engine.sources.startup import Startup, clients_in_use, startup_of
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.tables.problems import dismissals

_MOST_FOLDERS = 100
_MAX_BYTES = 1_000_000


def find(catalog: Catalog, edits: Edits | None = None) -> Iterator[Finding]:
    """Find what clients leave out, starting in the root or in a folder with instructions."""
    project = catalog.store.project
    clients = clients_in_use(project)
    subfolders = start_folders(catalog)[1:] if clients else []
    for client in clients:
        from_root = startup_of(project, client, edits=edits)
        losses = [(from_root, file) for file in from_root.lost]
        for folder in subfolders:
            losses += _losses_in(folder, from_root, edits)
        for startup, file in losses:
            if memory := memory_of(catalog, _at_fault(file)):
                yield _finding(catalog, startup, file, memory)


def find_with(catalog: Catalog, contents: Mapping[str, bytes | None]) -> Iterator[Finding]:
    """The findings if files had these contents, by stored path. None is for no file."""
    edits = {path: None if data is None else unicode_text(data) for path, data in contents.items()}
    return find(catalog, edits)


def outside_sources(catalog: Catalog) -> list[str]:
    """A sentence for each such file that is no memory, and so can have no finding."""
    project = catalog.store.project
    sentences = []
    for client in clients_in_use(project):
        startup = startup_of(project, client)
        for file in startup.lost:
            if not memory_of(catalog, _at_fault(file)):
                name = home_relative(file.path)
                sentences.append(
                    f"{startup.program.title} does not load all of {name}: {file.reason}."
                )
    return sentences


def has_unloaded(catalog: Catalog) -> bool:
    """Whether a client in use misses text, by a finding that stands or in a file of no source."""
    hidden = dismissals(catalog.store)
    standing = ((finding.memory.id, finding.key) not in hidden for finding in find(catalog))
    return any(standing) or bool(outside_sources(catalog))


def _at_fault(file: StartFile) -> StartFile:
    return file.importer[0] if file.importer else file


def _losses_in(
    folder: Path, from_root: Startup, edits: Edits | None
) -> Iterator[tuple[Startup, StartFile]]:
    """What a client misses of a subfolder's own files, even if it is started there."""
    project = from_root.start.project
    places = filter(os.path.isfile, (folder / name for name in INSTRUCTION_NAMES))
    is_plain = (from_root.loads_later(project.relative(p)) and not _has_import(p) for p in places)
    if not edits and all(is_plain):
        return
    startup = startup_of(project, from_root.program.client, folder, edits=edits, outer_rules=False)
    for file in startup.lost:
        if _at_fault(file).place.parent == folder and not from_root.loads(file.real_path):
            yield startup, file


def _has_import(place: Path) -> bool:
    try:
        return b"@" in read_bytes(place, _MAX_BYTES)
    except UnreadableFile:
        return False


def memory_of(catalog: Catalog, file: StartFile) -> Memory | None:
    """The memory that a loaded file is, if a source holds it."""
    ids = [key for path in (file.real_path, file.path) for key in catalog.ids_at(path)]
    return catalog.get(ids[0]) if ids else None


def start_folders(catalog: Catalog) -> list[Path]:
    """The root, and the folders with instruction files of their own, the shallowest first."""
    root = catalog.store.project.root
    places = (file.path.rpartition("/") for file in catalog.files())
    folders = {root / folder for folder, _, name in places if name in INSTRUCTION_NAMES}
    inside = (f for f in folders if f.is_dir() and f.resolve().is_relative_to(root))
    own = [folder for folder in inside if not folder.name.startswith(".")]
    return sorted({root, *own}, key=lambda folder: (len(folder.parts), folder))[:_MOST_FOLDERS]


def _finding(catalog: Catalog, startup: Startup, file: StartFile, memory: Memory) -> Finding:
    offers: tuple[Offer, ...] = ()
    if file.importer:
        line = file.importer[1] + 1
        what = f"the import of {home_relative(file.path)}"
    elif file.cut_line:
        line = file.cut_line
        what = f"this file from line {line} on"
        if file.role == "index":
            offers = (Offer("fit"),)
    else:
        line = 1
        what = "this file"
        if file.cure and memory_of(catalog, file.caused_by[0]):
            offers = (Offer("fix", file.cure),)
    client = startup.program.client
    hider = file.caused_by[0] if file.caused_by and not file.cut_line else None
    # A dismissal holds while the file grows, so the key has no line or figure in it.
    cited = file.place.name
    return Finding(
        kind="unloaded",
        memories=(memory,),
        evidence=f"{startup.program.title} does not load {what}: {file.reason}",
        cause=f"unloaded:{client}:{hider.path if hider else memory.path}",
        offers=offers,
        line=line,
        cited=cited,
        key=finding_key(f"unloaded {client}", file.path if file.importer else cited),
        target=file.caused_by[0].real_path if file.cure else "",
        files=tuple(dict.fromkeys(one.real_path for one in (file, *file.caused_by))),
    )
