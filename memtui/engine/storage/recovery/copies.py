"""A copy of what is irreplaceable in `.memtui/`, out of the reach of `git clean`."""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memtui.engine.base.atomic_write import make_private_folder, replace_files
from memtui.engine.base.errors import StoreError
from memtui.engine.base.paths import real_path
from memtui.engine.base.progress import stage
from memtui.engine.base.project import Project, user_data_folder
from memtui.engine.storage.database import (
    OBJECTS_FOLDER,
    STATE_FILE,
    connect,
    connect_read_only,
    copy_database,
    integrity_problems,
    read_meta,
    remove_unfinished_writes,
)
from memtui.engine.storage.recovery.origin import Origin, existed_at
from memtui.engine.storage.recovery.state_copy import copy_changes
from memtui.engine.storage.tables.unaccepted import irreplaceable_versions
from memtui.engine.storage.versions import HeldVersion, Versions

#: `in use` by a store that exists; `cleaned`, if its project has lost the store and would get it
#: back; or `orphaned`.
CopyStatus = Literal["in use", "cleaned", "orphaned"]

# Up to this many bytes of state, a whole and checked copy takes no longer than finding what has
# changed.
_COPIED_WHOLE = 1_000_000


@dataclass(frozen=True)
class RecoveryCopy:
    """The recovery copy of one store.

    It is named by root and store id, so that neither a copied project nor a fresh store overwrites
    it.
    """

    folder: Path

    @classmethod
    def of(cls, project: Project, store_id: str) -> "RecoveryCopy":
        return cls(user_data_folder() / "recovery" / f"{project.key}-{store_id}")

    @classmethod
    def all(cls) -> list["RecoveryCopy"]:
        """The copies of every project, also those whose first refresh was cut short."""
        folders = (user_data_folder() / "recovery").glob("*-*")
        return [
            cls(folder) for folder in sorted(folders) if folder.is_dir() and not folder.is_symlink()
        ]

    @classmethod
    def newest_for(cls, project: Project) -> "RecoveryCopy | None":
        """The latest sound copy of this project, under whichever path it was made."""
        now = Origin.of(project)
        copies = [copy for copy in cls.all() if copy.exists and copy._is_from(project, now)]
        # A project that was copied shares its checkout's mark with the original, so its own
        # folder's copy goes first.
        copies.sort(
            key=lambda copy: (copy._is_from_folder(now), copy.root == project.root, copy.time),
            reverse=True,
        )
        return next((copy for copy in copies if copy.is_sound()), None)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def store_id(self) -> str:
        return self.name.partition("-")[2]

    @property
    def origin(self) -> Origin | None:
        """The project that it came from. None for a copy of format 1, which did not record it."""
        return Origin.read(self.folder / "origin")

    @property
    def root(self) -> Path | None:
        """Where its project was."""
        with suppress(OSError):
            return Path(os.fsdecode((self.folder / "root").read_bytes()))
        return None

    @property
    def exists(self) -> bool:
        return os.path.exists(self.folder / STATE_FILE)

    @property
    def time(self) -> float:
        return (self.folder / STATE_FILE).stat().st_mtime

    @property
    def has_old_objects(self) -> bool:
        return os.path.isdir(self.folder / OBJECTS_FOLDER)

    def open_versions(self) -> Versions:
        """Its versions, upgraded first if an earlier release wrote them. Close them after use."""
        if self.has_old_objects:
            from memtui.engine.storage.upgrade import convert_objects

            with Versions(self.folder) as versions:
                convert_objects(self.folder, versions)
        return Versions(self.folder)

    def seal(self) -> str | None:
        return _peek(self.folder / STATE_FILE, "seal")

    def status(self) -> CopyStatus:
        if (root := self.root) is None or not os.path.isdir(root):
            return "orphaned"
        project = Project(root)
        if os.path.exists(state := project.store_folder / STATE_FILE):
            return "in use" if _peek(state, "store_id") in (self.store_id, None) else "orphaned"
        return "cleaned" if self == self.newest_for(project) else "orphaned"

    def is_current_for(self, project: Project) -> bool:
        """Whether it would be found if the project were cleaned now."""
        return (
            self.exists
            and not self.has_old_objects
            and self.origin == Origin.of(project, mark=True)
        )

    def lacks_memories_of(self, store: Path) -> bool:
        return (
            not _files_below(store / "memory").items()
            <= _files_below(self.folder / "memory").items()
        )

    @stage("Updating the recovery copy")
    def refresh(
        self, state: sqlite3.Connection, own: Versions, new_versions: Collection[str] | None
    ) -> None:
        """Bring the copy up to date.

        Versions go first, so that its state never names one that it lacks. `new_versions` are those
        added since the last refresh. Without them, the whole copy is checked.
        """
        store = own.path.parent
        origin = Origin.of(Project(store.parent), mark=True)
        self._follow_move(origin)
        marker = self.folder / "complete"
        if not marker.exists():
            new_versions = None
        marker.unlink(missing_ok=True)
        make_private_folder(self.folder)
        remove_unfinished_writes(self.folder)
        with self.open_versions() as spare:
            spare.copy_from(own, new_versions or ())
            if new_versions is None or spare.was_damaged:
                spare.copy_from(own, own.lasting() - spare.lasting())
            _mirror(store / "memory", self.folder / "memory", remove_others=True)
            self._copy_state(state, store / STATE_FILE, whole=new_versions is None)
            _mirror_held(own, spare, state)
        labels = {}
        if origin != self.origin:
            labels[self.folder / "root"] = os.fsencode(store.parent)
            labels[self.folder / "origin"] = origin.to_bytes()
        replace_files([*labels.items(), (marker, b"")])

    @stage("Restoring the recovery copy")
    def restore(self, store: Path) -> None:
        """Fill a store from the copy.

        The state comes last, so an interrupted restore starts over.
        """
        with closing(connect(self.folder / STATE_FILE)) as state:
            self.restore_beside(state, store)
            copy_database(state, store / STATE_FILE)

    def restore_beside(self, state: sqlite3.Connection, store: Path) -> int:
        """Bring back all that a store lacks, apart from its state.

        Returns the number of private memories among that.
        """
        with self.open_versions() as spare, Versions(store) as own:
            own.copy_from(spare, spare.lasting() - own.lasting())
            if spare.holders():  # format 1 held none, and lacks the table that names them
                own.hold(_lacking(own, spare, irreplaceable_versions(state)))
        return self.restore_memories(store)

    def restore_memories(self, store: Path) -> int:
        """Bring back the private memories that the store lacks, and return their number."""
        return _mirror(self.folder / "memory", store / "memory", remove_others=False)

    def size(self) -> int:
        return sum(size for size, _mtime in _files_below(self.folder).values())

    def private_files(self) -> list[Path]:
        return [self.folder / "memory" / name for name in _files_below(self.folder / "memory")]

    def remove(self) -> None:
        # First, so that half a copy is never restored.
        (self.folder / STATE_FILE).unlink(missing_ok=True)
        shutil.rmtree(self.folder)

    def is_sound(self) -> bool:
        path = self.folder / STATE_FILE
        with closing(connect(path)) as state:
            return path.stat().st_size > 0 and not integrity_problems(state)

    def _copy_state(self, state: sqlite3.Connection, path: Path, *, whole: bool) -> None:
        target = self.folder / STATE_FILE
        in_place = not whole and self.exists and path.stat().st_size > _COPIED_WHOLE
        if not (in_place and copy_changes(path, target)):
            copy_database(state, target)

    def _is_from(self, project: Project, now: Origin) -> bool:
        if origin := self.origin:
            return origin.continues_as(now, self.time)
        return self.name.startswith(project.key) and existed_at(project, self.time)

    def _is_from_folder(self, now: Origin) -> bool:
        return (origin := self.origin) is not None and origin.is_same_folder(now)

    def _follow_move(self, now: Origin) -> None:
        """Take over the copy that was made under the project's former path."""
        if self.folder.exists():
            return
        for former in self.all():
            if former.store_id == self.store_id and former._is_from_folder(now):
                (former.folder / "complete").unlink(missing_ok=True)
                former.folder.rename(self.folder)
                return


def _mirror_held(own: Versions, spare: Versions, state: sqlite3.Connection) -> None:
    """Copy the versions that the inbox needs after a clean.

    Those that the store has let go, go here too.
    """
    wanted: dict[int, Collection[str]] = dict.fromkeys(spare.holders(), ())
    for memory_id, (latest, accepted) in irreplaceable_versions(state).items():
        if own.is_held(memory_id, latest):
            wanted[memory_id] = (latest, accepted)
    spare.hold(_lacking(spare, own, wanted), only=wanted)


def _lacking(
    target: Versions, source: Versions, wanted: Mapping[int, Collection[str]]
) -> Iterator[HeldVersion]:
    for memory_id, hashes in wanted.items():
        for digest in hashes:
            if (
                digest
                and not target.is_held(memory_id, digest)
                and (version := source.held(memory_id, digest))
            ):
                yield version


def _peek(path: Path, key: str) -> str | None:
    """A value from another store's state, or None if that cannot be read."""
    with suppress(sqlite3.Error), closing(connect_read_only(path)) as state:
        return read_meta(state, key)
    return None


def _mirror(source: Path, target: Path, *, remove_others: bool) -> int:
    """Copy the files that `target` lacks, and return their number.

    With `remove_others`, make it equal to `source`.
    """
    ours = _files_below(source)
    theirs = _files_below(target)
    stale = [
        name
        for name in ours
        if name not in theirs or (remove_others and ours[name] != theirs[name])
    ]
    for folder in {(target / name).parent for name in stale}:
        if Path(real_path(folder)) != Path(
            real_path(target.parent), folder.relative_to(target.parent)
        ):
            raise StoreError(
                f"{folder} leads through a link, so no private memory was put there. Move it away."
            )
    replace_files((target / name, (source / name).read_bytes()) for name in stale)
    for name in stale:
        os.utime(target / name, ns=(ours[name][1], ours[name][1]))
    if remove_others:
        for name in theirs.keys() - ours.keys():
            (target / name).unlink()
    return len(stale)


def _files_below(folder: Path) -> dict[str, tuple[int, int]]:
    """The size and mtime of each file below a folder, by its path from there.

    Every change asks, so this avoids the cost of `Path`.
    """
    if not folder.is_dir():
        return {}
    files = {}
    pending = [""]
    while pending:
        below = pending.pop()
        with os.scandir(folder / below) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{below}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    files[below + entry.name] = (entry.stat().st_size, entry.stat().st_mtime_ns)
    return files
