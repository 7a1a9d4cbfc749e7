"""Choose where a project's databases are opened: in `.memtui/`, or in the user's cache."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.base.errors import StoreError, UnreadableFile
from memtui.engine.base.memory import LOADED_BY_AGENTS
from memtui.engine.base.paths import is_absolute
from memtui.engine.base.platform import is_writable, set_mode, user_id
from memtui.engine.base.project import Project, user_cache_folder
from memtui.engine.base.text_files import read_bytes
from memtui.engine.config.settings import Settings
from memtui.engine.sources.discovery import FoundFile, list_files
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.storage.database import STATE_FILE
from memtui.engine.storage.opening.in_git import is_tracked, stash_with_store
from memtui.engine.storage.opening.trust import IGNORE_FILE

#: `own` is `.memtui/`. A `provisional` fallback serves until the project has a memory; the others
#: are read-only.
Kind = Literal["own", "provisional", "read-only", "tracked", "stashed", "foreign"]

_FALLBACKS: tuple[Kind, ...] = ("provisional", "read-only", "tracked", "stashed", "foreign")
_FALLBACK_HOME = "read-only"
_IGNORE_ALL = b"*\n"


class Location(NamedTuple):
    kind: Kind
    folder: Path
    #: Why nothing can be changed, and what to do about it. Empty where changes are possible.
    cause: str = ""
    cure: str = ""


def locate_store(
    project: Project, settings: Settings, *, create: bool = False, despite_stash: bool = False
) -> Location:
    """Where to open the store. `create` asks for `.memtui/` even without a memory."""
    own = project.store_folder
    if is_tracked(project):
        danger = "where others can write it and private text would be committed"
        cause = f"{own} is in git, {danger}, so it is not used."
        steps = "run `git rm -r --cached .memtui`; delete it if it is not yours"
        return fallback(project, "tracked", cause, f"Searching works. To change memories, {steps}.")
    _refuse_links(own)
    if not _can_write(own):
        return read_only_fallback(project)
    if os.path.exists(own / STATE_FILE):
        return Location("own", own)
    from memtui.engine.storage.recovery.copies import RecoveryCopy

    copy = RecoveryCopy.newest_for(project)
    stash = None if despite_stash else stash_with_store(project)
    # A copy that is newer than the stash shows that work went on without it. Git's times are whole
    # seconds.
    if stash and not (copy and int(copy.time) > stash.time):
        steps = "`git stash pop` to change memories, or `memtui recover` to go on without it"
        cure = f"Searching works. Run {steps}."
        return fallback(project, "stashed", f"{own} is in git's {stash.name}.", cure)
    if (
        create
        or copy
        or settings.capture.enabled
        or os.path.exists(own)
        or _has_memories(project, settings)
    ):
        return Location("own", own)
    return fallback(project, "provisional")


def prepare_folder(folder: Path) -> None:
    """Make a store's folder with its ignore file.

    Any other ignore file could show private memories to git.
    """
    ignore = folder / IGNORE_FILE
    with suppress(UnreadableFile):
        if read_bytes(ignore, len(_IGNORE_ALL)) == _IGNORE_ALL:
            return
    folder.mkdir(0o700, exist_ok=True)
    set_mode(folder, 0o700)
    ignore.write_bytes(_IGNORE_ALL)


def needs_store(project: Project, files: Mapping[str, FoundFile]) -> bool:
    """Whether these memories call for `.memtui/`.

    Making it makes the folder the root of all below it. The user's own sources are read in every
    folder, so they count only in one that is a root already. The same goes for instruction files,
    which most home folders have.
    """
    own = (
        not is_absolute(path) and file.source.name not in LOADED_BY_AGENTS
        for path, file in files.items()
    )
    return any(is_own or project.is_marked for is_own in own)


def fallback(project: Project, kind: Kind, cause: str = "", cure: str = "") -> Location:
    for folder in _fallback_places(project, kind):
        with suppress(OSError):
            make_private_folder(folder.parent)
            if folder.parent.lstat().st_uid == user_id() and is_writable(folder.parent):
                return Location(kind, folder, cause, cure)
    problem = f"{user_cache_folder()} is read-only. Set XDG_CACHE_HOME to a writable folder."
    raise StoreError(f"{cause} {problem}".lstrip())


def read_only_fallback(project: Project) -> Location:
    cure = "Searching works. Make it writable to change memories."
    return fallback(project, "read-only", f"{project.root} is read-only.", cure)


def fallback_folders(project: Project, kinds: Iterable[Kind] = _FALLBACKS) -> list[Path]:
    """The fallback folders that this user has made for the project."""
    places = (place for kind in kinds for place in _fallback_places(project, kind))
    return [
        place
        for place in places
        if os.path.isdir(place) and place.parent.lstat().st_uid == user_id()
    ]


def all_fallback_folders() -> list[Path]:
    """The fallback folders of every project, in the user's cache."""
    return [
        folder
        for folder in (user_cache_folder() / _FALLBACK_HOME).glob("*")
        if not folder.is_symlink()
    ]


def log_folder(root: str | Path) -> Path:
    """The store, if the project has one that may be written; else the user's cache."""
    project = Project(Path(root))
    own = project.store_folder
    usable = (
        root and not own.is_symlink() and os.path.exists(own / ".gitignore") and is_writable(own)
    )
    return own if usable and not is_tracked(project) else user_cache_folder()


def _fallback_places(project: Project, kind: Kind) -> Iterable[Path]:
    """The possible folders: in the user's cache, then among the temporary files."""
    name = project.key if kind == "read-only" else f"{project.key}-{kind}"
    yield user_cache_folder() / _FALLBACK_HOME / name
    with suppress(FileNotFoundError):
        yield Path(tempfile.gettempdir(), f"memtui-{user_id()}", name)


def _has_memories(project: Project, settings: Settings) -> bool:
    if settings.project_sources:
        from memtui.engine.storage.added_sources import without_a_store

        settings = replace(settings, sources=without_a_store(project, settings))
    return needs_store(project, list_files(project, find_sources(project, settings)).files)


def _refuse_links(store_folder: Path) -> None:
    """Refuse a link, which would send writes elsewhere.

    Those further down are checked where they are written.
    """
    if store_folder.is_symlink() or store_folder.is_file():
        raise StoreError(f"{store_folder} must be a folder, not a file or a link. Move it away.")
    with suppress(FileNotFoundError, PermissionError), os.scandir(store_folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                raise StoreError(f"{entry.path} must not be a link. Move it away.")


def _can_write(store_folder: Path) -> bool:
    existing = [path for path in (store_folder, store_folder / STATE_FILE) if os.path.exists(path)]
    return all(map(is_writable, existing or [store_folder.parent]))
