"""Tie the sources that the user's config lists under a project's path to the store that uses them.

They then follow the store when it moves or is copied, and another project at that path does not get them. The state
says which it uses. That counts only with a claim in the user's data folder, named by the store's id, which a stranger
does not know. A source that the config no longer lists is never used.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memtui.engine.base.atomic_write import replace_files
from memtui.engine.base.project import Project, user_data_folder
from memtui.engine.config.settings import ProjectSource, Settings
from memtui.engine.sources.sources import EXCLUSION, stored_form
from memtui.engine.storage.database import ADDED_SOURCES, read_meta, write_meta


class AddedSources:
    def __init__(self, project: Project, settings: Settings, state: sqlite3.Connection, store_id: str) -> None:
        self.project = project
        self.settings = settings
        self.state = state
        self.store_id = store_id

    def apply(self) -> None:
        """Leave in the settings only those that are this store's."""
        own = [listed.source for listed in self._usable()]
        others = {listed.source for listed in self.settings.project_sources}.difference(own)
        kept = [source for source in self.settings.sources if source not in others]
        self.settings.sources = (*kept, *(source for source in own if source not in kept))

    def unclaimed(self) -> list[ProjectSource]:
        """Those that it uses only because it is at their path, such as one that was just written by hand."""
        return [listed for listed in self._usable() if not self._is_claimed(listed)]

    def left_behind(self) -> list[str]:
        """Those that an earlier project at this path added."""
        listed_here = (listed for listed in self.settings.project_sources if listed.root == str(self.project.root))
        return [listed.source for listed in listed_here if listed.source not in self.settings.sources]

    def claim(self, sources: Iterable[ProjectSource]) -> None:
        claims = {_claims_on(listed) for listed in sources}
        replace_files((folder / self.store_id, b"") for folder in claims)
        self._record(self._recorded() | {folder.name for folder in claims})

    def release(self, source: str) -> bool:
        """Stop using one. Returns whether another store needs it to stay listed under this path."""
        is_needed = False
        for listed in (listed for listed in self._usable() if listed.source == source):
            self._record(self._recorded() - {_claims_on(listed).name})
            self.settings.sources = tuple(other for other in self.settings.sources if other != source)
            if listed.root == str(self.project.root):  # elsewhere, the store that this is a copy of may use it
                (_claims_on(listed) / self.store_id).unlink(missing_ok=True)
                is_needed = _is_taken(listed)
        return is_needed

    def _usable(self) -> list[ProjectSource]:
        recorded, usable = self._recorded(), []
        for listed in self.settings.project_sources:
            if listed.root == str(self.project.root):
                if not _is_taken(listed) or self._has_claim(listed):
                    usable.append(listed)
            elif _claims_on(listed).name in recorded and self._has_claim(listed) and not _names_old_root(listed):
                usable.append(listed)
        return usable

    def _is_claimed(self, listed: ProjectSource) -> bool:
        return _claims_on(listed).name in self._recorded() and self._has_claim(listed)

    def _has_claim(self, listed: ProjectSource) -> bool:
        return os.path.exists(_claims_on(listed) / self.store_id)

    def _recorded(self) -> set[str]:
        return set(read_meta(self.state, ADDED_SOURCES).split())

    def _record(self, names: set[str]) -> None:
        write_meta(self.state, ADDED_SOURCES, " ".join(sorted(names)))


def without_a_store(project: Project, settings: Settings) -> tuple[str, ...]:
    """The sources of a project that has no store yet, and so no claims."""
    here = (listed for listed in settings.project_sources if listed.root == str(project.root))
    taken = {listed.source for listed in here if _is_taken(listed)}
    return tuple(source for source in settings.sources if source not in taken)


def _is_taken(listed: ProjectSource) -> bool:
    """Only an outside source can be. Any project may read its own folders, or turn a source off."""
    if not listed.source.startswith(EXCLUSION) and os.path.isabs(
        stored_form(Project(Path(listed.root)), listed.source)
    ):
        with suppress(OSError):
            return bool(os.listdir(_claims_on(listed)))
    return False


def _names_old_root(listed: ProjectSource) -> bool:
    """A folder of the project, given by its full path, is another project's after a move."""
    return Path(os.path.expanduser(listed.source)).is_relative_to(listed.root)


def _claims_on(listed: ProjectSource) -> Path:
    name = os.fsencode("\n".join(listed))
    # Two checksums in place of a hash, whose import every search would pay for.
    return user_data_folder() / "sources" / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}"
