"""Compare the files with the index. This runs before every command, so it only stats."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from memtui.engine.base.paths import real_path
from memtui.engine.base.platform import find_program
from memtui.engine.base.progress import stage
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.sources.discovery import FoundFile, list_files, list_without_skills, stamp_of
from memtui.engine.sources.kept_listing import KeptListing
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import read_meta
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import dates

#: Raise it when the parser gives another result for the same file; every index is then rebuilt.
READER_VERSION = 12
#: Added to the stamp of a file that had only just changed when it was read, so that the next
#: refresh reads it again.
RACY = ":racy"


@dataclass
class IndexLag:
    """How the index differs from the files."""

    #: Files that are new or whose stamp has moved.
    to_read: dict[str, FoundFile] = field(default_factory=dict)
    #: Paths that the index knows and the disk no longer has.
    gone: list[str] = field(default_factory=list)
    #: Why each path is passed over, for those not on record yet.
    skipped: dict[str, str] = field(default_factory=dict)
    #: The index was built for another state, or with other settings.
    outdated: bool = False

    def __bool__(self) -> bool:
        return bool(self.to_read or self.gone or self.skipped or self.outdated)


@dataclass
class RefreshReport:
    """How many memories a refresh changed in the index."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    #: New problems with single files, by path.
    warnings: dict[str, str] = field(default_factory=dict)

    @property
    def changed(self) -> bool:
        return bool(self.added or self.updated or self.removed or self.warnings)


def index_signature(store: Store) -> str:
    settings = store.settings
    shape = (
        settings.index.chunk_characters,
        settings.index.template_files,
        settings.limits.file_bytes,
    )
    return f"{store.id} {read_meta(store.state, 'restored')} {READER_VERSION} {shape}"


@stage("Looking at the files")
def find_lag(
    store: Store,
    paths: Iterable[str] | None = None,
    *,
    skills: bool = True,
    check_time: Callable[[], None] | None = None,
    kept: KeptListing | None = None,
) -> IndexLag:
    """Compare all files with the index, or only `paths`, or all but the skills."""
    wanted = None if paths is None else set(paths)
    sources = find_sources(store.project, store.settings)
    if skills:
        walk = partial(list_files, store.project, sources, wanted)
    else:
        walk = partial(list_without_skills, store.project, sources, check_time)
    listing = kept.get((sources, skills), walk) if kept and wanted is None else walk()
    if read_meta(store.index, "signature") != index_signature(store):
        return IndexLag(dict(listing.files), [], dict(listing.skipped), outdated=True)
    catalog = Catalog(store)
    known = catalog.stamps(wanted)
    unreachable = tuple(listing.unreachable)
    return IndexLag(
        {path: file for path, file in listing.files.items() if known.get(path) != file.stamp},
        [
            path
            for path in known.keys() - listing.files.keys() - listing.skipped.keys()
            if not path.startswith(unreachable) or "/../" in path
        ],
        # For a skipped path, the reason stands in for the stamp. A stranger's index could give a
        # memory that stamp.
        {
            path: reason
            for path, reason in listing.skipped.items()
            if known.get(path) != reason or catalog.entry_at(path)
        },
    )


def changed_places(store: Store) -> set[str]:
    """The places whose notes may have other dates, since their repository changed or is new."""
    fingerprint = cache(Repository.fingerprint)  # most folders share one repository

    def fingerprint_at(folder: str) -> str:
        repository = find_repository(Path(real_path(store.project.absolute(folder))))
        return fingerprint(repository) if repository else ""

    return {
        place
        for place, state in dates.read_states(store.index).items()
        if any(fingerprint_at(folder) != state.fingerprint for folder in state.folders or [place])
        or (state.lacked_git and find_program("git"))
    }


def has_stamp(status: os.stat_result, stamp: str) -> bool:
    """Whether a file is still what the index read. A stamp marked `RACY` fits no file."""
    return stamp.startswith(stamp_of(status, "")) and not stamp.endswith(RACY)
