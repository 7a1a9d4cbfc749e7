"""The open `.memtui/` folder of one project."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.base.clock import Clock
from memtui.engine.base.errors import DamagedDatabase, StoreBusy, StoreError, describe_error, is_disk_full
from memtui.engine.base.formatting import short_time
from memtui.engine.base.platform import file_lock
from memtui.engine.base.project import Project
from memtui.engine.config.settings import Settings
from memtui.engine.storage import database
from memtui.engine.storage.database import INDEX, STATE, connect, read_meta, stored_version, write_meta

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from memtui.engine.storage.backup import RecoveryCopy
    from memtui.engine.storage.objects import Objects

#: Asked, with the time of the recovery copy, whether to restore it into a project that has lost its state.
RecoveryOffer = Callable[[float], bool]

RECOVER_ADVICE = "It was left as it is. Run `memtui recover` to restore the recovery copy."

_ROOM_TO_SHARE = 500_000


class Store:
    """Like its connections, a store belongs to the thread that opened it."""

    def __init__(self, project: Project, settings: Settings, clock: Clock, notices: list[str]) -> None:
        self.project = project
        self.settings = settings
        self.clock = clock
        #: Things the user should hear about, for a front end to take and show.
        self.notices = notices
        _refuse_links(project.store_folder)
        self.read_only = not _can_write(project.store_folder)
        self.folder = self._stand_in_folder() if self.read_only else project.store_folder
        self.state_path = self.folder / "state.sqlite"
        custom_index = os.path.expanduser(settings.index.path)
        self.index_path = project.root / custom_index if custom_index else self.folder / "index.sqlite"
        #: Goes up whenever the connections are replaced, so that caches can tell.
        self.generation = 0
        #: Set when the databases were replaced under this process, until every file has been checked again.
        self.reopened = False
        self._copy_checked = 0
        self._connections = ExitStack()

    def open(self, offer_recovery: RecoveryOffer) -> None:
        self.close()
        self.generation += 1
        self._files: list[int] = []
        self._is_alone = False
        self._prepare_folder()
        try:
            self.state = self._open_state(offer_recovery)
            self.id = self._read_id()
            self.index = self._open_index()
            self.has_fts = bool(self.index.execute("SELECT 1 FROM sqlite_master WHERE name = 'stems'").fetchone())
            self._files = self._file_identities()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connections.close()

    def reopen_if_replaced(self) -> None:
        """A long-lived process must notice `git clean`, a replaced index, or a full disk that has room again."""
        if self._file_identities() != self._files or (self._is_alone and _has_room(self.index_path)):
            self.open(lambda _time: True)
            self.reopened = True

    def replace_index(self, reason: str) -> None:
        """Drop a corrupt index. The next refresh rebuilds it from the files."""
        with self._locked():
            if self._file_identities() == self._files:
                self.close()
                self._discard_index(reason)
            self.open(lambda _time: True)

    @contextmanager
    def lock(self, timeout: float | None = None) -> Iterator[None]:
        """Exclude every other writer, in this process or another. It can be taken again while held."""
        with self._locked(timeout):
            self.reopen_if_replaced()
            yield

    @contextmanager
    def _locked(self, timeout: float | None = None) -> Iterator[None]:
        wait = self.settings.limits.lock_seconds if timeout is None else timeout
        self._prepare_folder()
        try:
            self._lock.acquire(timeout=wait, poll_interval=0.02)
        except TimeoutError:
            raise StoreBusy(f"Another memtui process has been writing for {wait:g} s. Try again.") from None
        try:
            yield
        finally:
            self._lock.release()

    def damaged_state(self, cause: sqlite3.Error) -> DamagedDatabase:
        return DamagedDatabase(f"{self.state_path} is damaged ({cause}). {RECOVER_ADVICE}")

    def require_writable(self) -> None:
        if self.read_only:
            raise StoreError(f"{self.project.root} is read-only, so nothing can be changed.")

    @property
    def recovery(self) -> "RecoveryCopy":
        from memtui.engine.storage.backup import RecoveryCopy

        return RecoveryCopy.of(self.project.root, self.id)

    @property
    def objects(self) -> "Objects":
        from memtui.engine.storage.objects import Objects

        return Objects(self.project.store_folder / "objects", spare=self.recovery.objects)

    def refresh_recovery_copy(self, new_objects: Iterable[str] | None = None, *, only_if_behind: bool = False) -> None:
        """The change itself is already safe, so a failure here is only a notice."""
        try:
            if not self.read_only and (not only_if_behind or self.recovery.lacks_memories_of(self.folder)):
                self.recovery.refresh(self.folder, self.state, new_objects)
        except (OSError, sqlite3.Error) as error:
            self.notices.append(f"The recovery copy could not be refreshed: {describe_error(error)}")

    def ensure_recovery_copy(self) -> None:
        """A project that has moved, or a data folder that was wiped, leaves history without its copy."""
        if self._copy_checked != self.generation and not self.read_only:
            history = self.state.execute("SELECT 1 FROM operations UNION ALL SELECT 1 FROM checkpoints LIMIT 1")
            if history.fetchone() and not self.recovery.exists:
                with suppress(StoreBusy), self._locked(0):
                    self.refresh_recovery_copy()
        self._copy_checked = self.generation

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return file_lock(self.folder / "lock")

    def _prepare_folder(self) -> None:
        ignore = self.folder / ".gitignore"
        if not os.path.exists(ignore) or not os.path.getsize(ignore):
            make_private_folder(self.folder)
            self.folder.chmod(0o700)
            ignore.write_text("*\n")

    def _stand_in_folder(self) -> Path:
        from memtui.engine.storage.read_only import stand_in_folder

        return stand_in_folder(self.project.root)

    def _file_identities(self) -> list[int]:
        return [os.stat(path).st_ino if path.exists() else 0 for path in (self.state_path, self.index_path)]

    def _open_state(self, offer_recovery: RecoveryOffer) -> sqlite3.Connection:
        if self.read_only:
            from memtui.engine.storage.read_only import follow_original

            with self._locked():
                follow_original(self.project.store_folder, self.folder)
        if not self.state_path.exists():
            with self._locked():
                if not self.state_path.exists():
                    self._provide_state(offer_recovery)
        state = self._connections.enter_context(closing(connect(self.state_path)))
        try:
            version = stored_version(state, self.state_path, STATE)
            if not version:
                raise DamagedDatabase(f"{self.state_path} is empty.")
        except DamagedDatabase as error:
            raise DamagedDatabase(f"{error} {RECOVER_ADVICE}") from error
        state.execute("PRAGMA synchronous = FULL")
        state.execute("PRAGMA secure_delete = ON")
        if version < STATE.version:
            from memtui.engine.storage import backup, schema

            with self._locked():
                if stored_version(state, self.state_path, STATE) == version:  # no other process came first
                    backup.copy_database(state, self.folder / f"state.format-{version}.sqlite")
                    schema.migrate(state, STATE)
        return state

    def _read_id(self) -> str:
        try:
            store_id = read_meta(self.state, "store_id")
        except sqlite3.DatabaseError as error:
            if database.is_corruption(error):
                raise self.damaged_state(error) from error
            raise
        if not re.fullmatch("[0-9a-f]{16}", store_id):  # it names a folder
            raise DamagedDatabase(f"{self.state_path} has an id that memtui did not make. {RECOVER_ADVICE}")
        return store_id

    def _provide_state(self, offer_recovery: RecoveryOffer) -> None:
        from memtui.engine.storage import backup, schema

        copy = None if self.read_only else backup.RecoveryCopy.newest_for(self.project.root)
        if copy and offer_recovery(copy.time):
            copy.restore(self.folder)
            with closing(connect(self.state_path)) as restored:  # the index may know ids that the copy lacks
                write_meta(restored, "restored", os.urandom(4).hex())
            self.notices.append(f"Restored history and checkpoints from the copy of {short_time(copy.time)}.")
            return
        if (self.folder / "index.sqlite").exists() and not self.read_only:
            self.notices.append(f"{self.state_path} was missing, so ids, counts and history start afresh.")
        # Built elsewhere and moved into place, so that an empty file always means damage.
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
            schema.migrate(fresh, STATE)
            write_meta(fresh, "store_id", os.urandom(8).hex())
            write_meta(fresh, "counting_since", self.clock())
            backup.copy_database(fresh, self.state_path)

    def _open_index(self) -> sqlite3.Connection:
        make_private_folder(self.index_path.parent)
        try:
            return self._connect_index()
        except sqlite3.OperationalError as error:
            if not is_disk_full(error):
                raise
            self._is_alone = True
            return self._connect_index()
        except DamagedDatabase:
            with self._locked():
                try:
                    return self._connect_index()  # another process may have mended it meanwhile
                except DamagedDatabase as error:
                    self._discard_index(str(error.__cause__))
                    return self._connect_index()

    def _connect_index(self) -> sqlite3.Connection:
        with ExitStack() as on_failure:
            index = on_failure.enter_context(closing(connect(self.index_path)))
            if self._is_alone:  # locking others out does without the shared file that a full disk has no room for
                index.execute("PRAGMA locking_mode = EXCLUSIVE")
            if stored_version(index, self.index_path, INDEX) < INDEX.version:
                from memtui.engine.storage import schema

                with self._locked():
                    database.enable_wal(index)
                    schema.migrate(index, INDEX)
            index.execute("PRAGMA synchronous = NORMAL")
            index.execute("PRAGMA cache_size = -8000")
            self._connections.push(on_failure.pop_all())
        return index

    def _discard_index(self, reason: str) -> None:
        if self.index_path.parent != self.folder:
            with open(self.index_path, "rb") as file:
                if file.read(72)[68:] != INDEX.application_id.to_bytes(4):
                    raise StoreError(f"{self.index_path} is not a memtui index. It was left untouched.")
        database.remove_database(self.index_path)
        self.notices.append(f"The index was damaged ({reason}) and is being rebuilt from the files.")


def _refuse_links(store_folder: Path) -> None:
    """A store can arrive with a clone, and a link in it would send writes elsewhere."""
    if store_folder.is_symlink() or store_folder.is_file():
        raise StoreError(f"{store_folder} must be a folder, not a file or a link. Move it away.")
    with suppress(FileNotFoundError, PermissionError), os.scandir(store_folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                raise StoreError(f"{entry.path} must not be a link. Move it away.")


def _has_room(path: Path) -> bool:
    disk = os.statvfs(path)
    return disk.f_bavail * disk.f_frsize > _ROOM_TO_SHARE


def _can_write(store_folder: Path) -> bool:
    state = store_folder / "state.sqlite"
    existing = [path for path in (store_folder, state) if os.path.exists(path)] or [store_folder.parent]
    return all(os.access(path, os.W_OK) for path in existing)
