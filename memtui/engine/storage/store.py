"""The open `.memtui/` folder of one project."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.base.clock import Clock
from memtui.engine.base.errors import (
    EXPECTED_ERRORS,
    DamagedDatabase,
    StoreBusy,
    StoreError,
    describe_error,
    is_disk_full,
)
from memtui.engine.base.formatting import counted
from memtui.engine.base.paths import expand_home
from memtui.engine.base.platform import file_lock, folder_id, free_bytes
from memtui.engine.base.progress import stage
from memtui.engine.base.project import Project
from memtui.engine.base.text_files import read_bytes
from memtui.engine.config.loading import follow_sources
from memtui.engine.config.settings import Settings
from memtui.engine.sources.project_sources import main_checkout
from memtui.engine.storage import database
from memtui.engine.storage.database import (
    INDEX,
    INDEX_FILE,
    OBJECTS_FOLDER,
    STATE,
    STATE_FILE,
    connect,
    stored_version,
)
from memtui.engine.storage.opening import trust
from memtui.engine.storage.opening.in_git import is_tracked
from memtui.engine.storage.opening.location import (
    Location,
    fallback,
    locate_store,
    prepare_folder,
    read_only_fallback,
)
from memtui.engine.storage.tables.usage import LISTS_SEEN, lists_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from memtui.engine.storage.added_sources import AddedSources
    from memtui.engine.storage.recovery.copies import RecoveryCopy
    from memtui.engine.storage.versions import Versions

#: Asked, with the time of the recovery copy, whether to restore it into a project that has lost its
#: state.
RecoveryOffer = Callable[[float], bool]

RECOVER_ADVICE = "It was left as it is. Run `memtui recover` to restore the recovery copy."

_ROOM_TO_SHARE = 500_000


class Store:
    """The databases of one project, opened where they can be used.

    Like its connections, a store belongs to the thread that opened it.
    """

    def __init__(
        self, project: Project, settings: Settings, clock: Clock, notices: list[str]
    ) -> None:
        database.require_recent_sqlite()
        self.project = project
        self.settings = settings
        self.clock = clock
        #: Things the user should hear about, for a front end to take and show.
        self.notices = notices
        #: Goes up whenever the connections are replaced, so that caches can tell.
        self.generation = 0
        #: Set when the databases were replaced under this process, until every file has been
        #: checked again.
        self.reopened = False
        #: Indexing and checking may start worker processes. That briefly changes the state of the
        #: whole process, so only a program that does one thing at a time may set this.
        self.may_start_workers = False
        self._copy_checked = 0
        self._connections = ExitStack()
        self._versions: Versions | None = None
        self._locks: dict[Path, BaseFileLock] = {}
        if project.is_distant:
            notices.append(
                f"Using the project at {project.root}, above this folder. --root chooses another."
            )
        self._root_id = folder_id(project.root)
        self._fingerprint: object = None

    def open(self, offer_recovery: RecoveryOffer, location: Location | None = None) -> None:
        try:
            self._open_at(location or locate_store(self.project, self.settings), offer_recovery)
        except trust.ForeignState as error:
            cause = f"{self.state_path} was not written by memtui ({error}), so it is not used."
            cure = "Searching works. To change memories, set it aside: `memtui recover --fresh`."
            self._open_at(fallback(self.project, "foreign", cause, cure), offer_recovery)
        except PermissionError as error:
            # A sandbox or a drive may refuse a new folder that the permissions allow.
            if error.filename != str(self.project.store_folder):
                raise
            self._open_at(read_only_fallback(self.project), offer_recovery)
        if self.read_only and self.location.kind != "read-only":
            self.notices.append(f"{self.location.cause} {self.location.cure}")

    def follow_sources(self) -> bool:
        """Take over sources that were added or removed since, and say whether there were any."""
        before = self.settings.sources
        follow_sources(self.project, self.settings)
        self._choose_sources()
        return self.settings.sources != before

    def follow_sensitivity(self) -> bool:
        """Take over the sensitivities that other stores have set since. Say if there were any."""
        try:
            stamp = f"{lists_folder().stat().st_mtime_ns}\0{self.project.root}"
        except OSError:
            return False
        if database.read_meta(self.state, LISTS_SEEN).startswith(f"{stamp}\0"):
            return False
        from memtui.engine.storage.shared_sensitivity import take_in

        try:
            take_in(self.project, self.state, self.index, self.recovery.name, stamp)
        except sqlite3.OperationalError as error:
            if not is_disk_full(error):  # reading must still work, and this is tried again
                raise
        return True

    def close(self) -> None:
        self._connections.close()
        self._versions = None

    def is_replaced(self) -> bool:
        """Whether another process has removed or renewed what is open here."""
        return self._take_fingerprint() != self._fingerprint

    def reopen_if_replaced(self, *, ask_git: bool = False) -> None:
        """Open the store again after `git clean`, a new index, or room on a full disk.

        Raises `StoreError` if the project itself has gone, so that its folder is never made again.
        Writers set `ask_git`, to notice that the store has been added to git, or taken out of it.
        """
        was_tracked = self.location.kind == "tracked"
        git_differs = ask_git and is_tracked(self.project) != was_tracked
        can_share_again = self._is_alone and free_bytes(self.index_path) > _ROOM_TO_SHARE
        if not (git_differs or self.is_replaced() or can_share_again):
            return
        if not os.path.isdir(self.project.root) or folder_id(self.project.root) != self._root_id:
            raise self.project.gone()
        self.open(lambda _time: True)
        self.reopened = True

    def create(self, wait: float | None = None) -> None:
        """Move from a provisional folder into `.memtui/`, now that there is something to keep."""
        if self.location.kind == "provisional":
            with self._locked(wait):
                self.open(
                    lambda _time: True, locate_store(self.project, self.settings, create=True)
                )

    def replace_index(self, reason: str) -> None:
        """Drop a corrupt index. The next refresh rebuilds it from the files."""
        with self._locked():
            if not self.is_replaced():
                self.close()
                self._discard_index(reason)
            self.open(lambda _time: True)

    @contextmanager
    def lock(self, timeout: float | None = None) -> Iterator[None]:
        """Exclude every other writer, in this process or another.

        It can be taken again while held.
        """
        self.reopen_if_replaced(ask_git=True)
        with self._locked(timeout):
            self.reopen_if_replaced()
            with self._locked(timeout):  # another lock only if the store has moved meanwhile
                yield

    @contextmanager
    def _locked(self, timeout: float | None = None) -> Iterator[None]:
        wait = self.settings.limits.lock_seconds if timeout is None else timeout
        self._prepare_folder()
        if self.folder not in self._locks:
            self._locks[self.folder] = file_lock(self.folder / "lock")
        lock = self._locks[self.folder]
        try:
            with stage("Waiting for another memtui process"):
                lock.acquire(timeout=wait, poll_interval=0.02)
        except TimeoutError:
            raise StoreBusy(
                f"Another memtui process has been writing for {wait:g} s. Try again."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def read_file(self, path: str) -> bytes:
        """The file at a stored path. Raises `UnreadableFile`, also if it is over the size limit."""
        return read_bytes(self.project.absolute(path), self.settings.limits.file_bytes)

    def damaged_state(self, cause: sqlite3.Error) -> DamagedDatabase:
        return DamagedDatabase(f"{self.state_path} is damaged ({cause}). {RECOVER_ADVICE}")

    def take_notices(self) -> list[str]:
        """What the user should be told since the last call: ignored settings, bad
        files, repairs.
        """
        notices = list(dict.fromkeys(self.notices))
        self.notices.clear()
        return notices

    def last_operation(self) -> int:
        """The id of the journal's latest operation, or 0."""
        return database.last_ids(self.state).get("operations", 0)

    def require_writable(self) -> None:
        """Raise `StoreError` unless the store can be changed. Call it before any change."""
        self.reopen_if_replaced(ask_git=True)
        self.create()
        if self.read_only:
            raise StoreError(f"Nothing was changed: {self.location.cause} {self.location.cure}")

    def prepare_local_folder(self) -> None:
        """In a worktree, make the main checkout's `.memtui/` ready for a private memory."""
        if main := main_checkout(self.project):
            location = locate_store(main, self.settings, create=True)
            if location.cause:
                raise StoreError(f"Nothing was changed: {location.cause} {location.cure}")
            prepare_folder(location.folder)

    @property
    def has_history(self) -> bool:
        return not database.last_ids(self.state).keys().isdisjoint({"operations", "checkpoints"})

    @property
    def recovery(self) -> "RecoveryCopy":
        from memtui.engine.storage.recovery.copies import RecoveryCopy

        return RecoveryCopy.of(self.project, self.id)

    @property
    def added_sources(self) -> "AddedSources":
        from memtui.engine.storage.added_sources import AddedSources

        return AddedSources(self.project, self.settings, self.state, self.id)

    @property
    def versions(self) -> "Versions":
        if self._versions is None:
            self._versions = self._connections.enter_context(self._open_versions())
        return self._versions

    def has_uncopied_memories(self) -> bool:
        """Whether a private memory was written by hand since the recovery copy was refreshed."""
        with suppress(OSError):
            return self.location.kind == "own" and self.recovery.lacks_memories_of(self.folder)
        return True

    def refresh_recovery_copy(self, new_versions: Collection[str] | None = None) -> None:
        """Update the recovery copy.

        The change itself is already safe, so a failure is only a notice.
        """
        from memtui.engine.storage.shared_sensitivity import publish

        try:
            if self.location.kind == "own":
                self.recovery.refresh(self.state, self.versions, new_versions)
                publish(self.project, self.settings, self.state, self.recovery)
        except EXPECTED_ERRORS as error:
            self.notices.append(
                f"The recovery copy could not be refreshed: {describe_error(error)}"
            )

    def ensure_recovery_copy(self) -> None:
        """Make the recovery copy again after a move, a new repository, or a wiped data folder."""
        if self._copy_checked != self.generation and self.location.kind == "own":
            is_needed = self.has_history or os.path.isdir(self.folder / "memory")
            if is_needed and not self.recovery.is_current_for(self.project):
                with suppress(StoreBusy), self._locked(0):
                    self.refresh_recovery_copy()
        self._copy_checked = self.generation

    def _open_at(self, location: Location, offer_recovery: RecoveryOffer) -> None:
        self.close()
        self.generation += 1
        self.location = location
        self.folder = location.folder
        self.read_only = bool(location.cause)
        self.state_path = self.folder / STATE_FILE
        custom_index = expand_home(self.settings.index.path)
        # The user's own index must not be rebuilt for a state that stands in for a store that is
        # set aside.
        uses_custom = custom_index and location.kind in ("own", "provisional", "read-only")
        self.index_path = (
            self.project.root / custom_index if uses_custom else self.folder / INDEX_FILE
        )
        self._fingerprint = None
        #: The disk is too full to share the index, so this process has locked the others out.
        self._is_alone = False
        self._prepare_folder()
        is_new = not os.path.exists(self.state_path)
        try:
            self.state = self._open_state(offer_recovery)
            self._upgrade_objects()
            self.index = self._open_index()
            self.has_fts = bool(
                self.index.execute("SELECT 1 FROM sqlite_master WHERE name = 'stems'").fetchone()
            )
            self._fingerprint = self._take_fingerprint()
            self._choose_sources(announce=is_new)
            self.follow_sensitivity()
        except BaseException:
            self.close()
            raise

    def _choose_sources(self, *, announce: bool = False) -> None:
        if self.settings.project_sources or database.read_meta(self.state, database.ADDED_SOURCES):
            self.added_sources.apply()
            self._claim_sources()
            if announce:
                for source in self.added_sources.left_behind():
                    self._offer_source(source, f"An earlier project at this path used {source}.")

    def _offer_source(self, source: str, reason: str) -> None:
        self.notices.append(f"{reason} To use it here, run `memtui sources add {source}`.")

    def _claim_sources(self) -> None:
        if self.location.kind == "own" and (unclaimed := self.added_sources.unclaimed()):
            # They work meanwhile, and this is tried again.
            with suppress(*EXPECTED_ERRORS), self._locked(0):
                self.added_sources.claim(unclaimed)
                self.refresh_recovery_copy()  # or a clean would end the store that they belong to

    def _prepare_folder(self) -> None:
        prepare_folder(self.folder)

    def _take_fingerprint(self) -> object:
        """A value that differs when the store must be opened again.

        An inode that is still open is never given out twice.
        """
        paths = (
            self.state_path,
            self.index_path,
            self.project.root,
            self.project.store_folder / STATE_FILE,
        )
        # On Windows, a repair and `git clean` both leave the open databases where they are.
        signs = [self.folder / database.RENEWED_FILE, self.folder / trust.IGNORE_FILE]
        if self.settings.index.path:
            signs.append(self.index_path.with_name(database.RENEWED_FILE))
        return [*map(_inode, paths), *map(_modified, signs)]

    def _open_state(self, offer_recovery: RecoveryOffer) -> sqlite3.Connection:
        if self.read_only or not self.state_path.exists():
            from memtui.engine.storage.opening.first_state import provide_state

            with self._locked():
                self.notices += provide_state(
                    self.project, self.location, self.clock(), offer_recovery
                )
        state = self._connections.enter_context(closing(connect(self.state_path)))
        try:
            version = stored_version(state, self.state_path, STATE)
            if not version:
                raise DamagedDatabase(f"{self.state_path} is empty.")
        except DamagedDatabase as error:
            raise DamagedDatabase(f"{error} {RECOVER_ADVICE}") from error
        state.execute("PRAGMA synchronous = FULL")
        state.execute("PRAGMA secure_delete = ON")
        try:
            self.id = trust.checked_id(state)
            if not self.read_only and not trust.is_sealed(state, self.folder):
                with self._locked():
                    self._adopt(state, is_current=version == STATE.version)
        except sqlite3.DatabaseError as error:
            if database.is_corruption(error):
                raise self.damaged_state(error) from error
            raise
        if version < STATE.version:
            self._upgrade_state(state, version)
        return state

    def _adopt(self, state: sqlite3.Connection, *, is_current: bool) -> None:
        """Seal the state. First bring back what `git clean` took, if it had to leave the state.

        It must on Windows, while a process has that open.
        """
        if not (is_current and self.location.kind == "own" and self.recovery.exists):
            self.notices += trust.adopt(state, self.folder)
            return
        if restored := self.recovery.restore_beside(state, self.folder):
            memories = counted(restored, "private memory")
            self.notices.append(f"Restored {memories} from the recovery copy.")
        is_copied = self.recovery.seal() == database.read_meta(state, "seal")
        self.notices += trust.adopt(state, self.folder)
        if is_copied:  # by its seal, the state is known as the user's own after the next clean
            with suppress(*EXPECTED_ERRORS):
                self.recovery.refresh(state, self.versions, ())

    def _upgrade_state(self, state: sqlite3.Connection, version: int) -> None:
        from memtui.engine.storage.added_sources import AddedSources
        from memtui.engine.storage.upgrade import upgrade_state

        added = AddedSources(self.project, self.settings, state, self.id)
        with self._locked():
            if stored_version(state, self.state_path, STATE) != version:
                return  # another process came first
            offered = upgrade_state(state, version, self.folder, added, read_only=self.read_only)
            for source in offered:
                self._offer_source(source, f"This store used {source} before.")

    def _upgrade_objects(self) -> None:
        if os.path.isdir(self.folder / OBJECTS_FOLDER):
            from memtui.engine.storage.upgrade import convert_objects

            with self._locked():
                if os.path.isdir(self.folder / OBJECTS_FOLDER):  # no other process came first
                    # The copy goes first, so that it can stand in for damaged objects.
                    self.recovery.open_versions().close()
                    convert_objects(self.folder, self.versions)

    def _open_versions(self) -> "Versions":
        from memtui.engine.storage.versions import Versions

        spare, original = Versions(self.recovery.folder), self.project.store_folder
        if self.location.kind != "read-only":
            return Versions(self.folder, spare)
        if not os.path.isdir(original / OBJECTS_FOLDER):
            return Versions(original, spare)
        from memtui.engine.storage.upgrade import import_objects

        # The project itself cannot be upgraded.
        with self._locked(), Versions(self.folder) as cached:
            import_objects(original / OBJECTS_FOLDER, self.state_path, cached)
        return Versions(self.folder, spare)

    def _open_index(self) -> sqlite3.Connection:
        if self.index_path.parent != self.folder:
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
                    return self._connect_index()  # another process may have repaired it meanwhile
                except DamagedDatabase as error:
                    self._discard_index(str(error.__cause__))
                    return self._connect_index()

    def _connect_index(self) -> sqlite3.Connection:
        with ExitStack() as on_failure:
            index = on_failure.enter_context(closing(connect(self.index_path)))
            # Locking others out does without the shared file that a full disk has no room for.
            if self._is_alone:
                index.execute("PRAGMA locking_mode = EXCLUSIVE")
            if stored_version(index, self.index_path, INDEX) < INDEX.version:
                from memtui.engine.storage.index_schema import create_index

                with self._locked():
                    # No other process came first.
                    if stored_version(index, self.index_path, INDEX) < INDEX.version:
                        database.enable_wal(index)
                        create_index(index)
            index.execute("PRAGMA synchronous = NORMAL")
            index.execute("PRAGMA cache_size = -8000")
            self._connections.push(on_failure.pop_all())
        return index

    def _discard_index(self, reason: str) -> None:
        if self.index_path.parent != self.folder:
            with open(self.index_path, "rb") as file:
                if file.read(72)[68:] != INDEX.application_id.to_bytes(4):
                    raise StoreError(
                        f"{self.index_path} is not a memtui index. It was left untouched."
                    )
        database.reset_database(self.index_path)
        self.notices.append(
            f"The index was damaged ({reason}) and is being rebuilt from the files."
        )


def _modified(path: Path) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _inode(path: Path) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0
