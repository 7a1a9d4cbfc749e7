"""A copy of the irreplaceable parts of `.memtui/` in the user's data folder, out of `git clean`'s reach."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from memtui.engine.base.atomic_write import make_private_folder, replace_files, replacing
from memtui.engine.base.project import user_data_folder
from memtui.engine.storage.database import connect, integrity_problems
from memtui.engine.storage.objects import Objects

STATE_FILE = "state.sqlite"


def root_key(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


@dataclass(frozen=True)
class RecoveryCopy:
    """Named by root and store id, so that neither a copied project nor a fresh store overwrites it."""

    folder: Path

    @classmethod
    def of(cls, root: Path, store_id: str) -> "RecoveryCopy":
        return cls(user_data_folder() / "recovery" / f"{root_key(root)}-{store_id}")

    @classmethod
    def newest_for(cls, root: Path) -> "RecoveryCopy | None":
        """The latest copy for this root that is itself sound."""
        found = (user_data_folder() / "recovery").glob(f"{root_key(root)}-*/{STATE_FILE}")
        copies = sorted((cls(state.parent) for state in found), key=lambda copy: copy.time, reverse=True)
        return next((copy for copy in copies if copy._is_sound()), None)

    @property
    def exists(self) -> bool:
        return os.path.exists(self.folder / STATE_FILE)

    @property
    def time(self) -> float:
        return (self.folder / STATE_FILE).stat().st_mtime

    @property
    def objects(self) -> Objects:
        return Objects(self.folder / "objects")

    def lacks_memories_of(self, store: Path) -> bool:
        return not _files_below(store / "memory").items() <= _files_below(self.folder / "memory").items()

    def refresh(self, store: Path, state: sqlite3.Connection, new_objects: Iterable[str] | None) -> None:
        """Bring the copy up to date: objects first, so that its state never names one that it lacks."""
        own = Objects(store / "objects")
        marker = self.folder / "complete"
        if new_objects is None or not marker.exists():
            new_objects = own.names() - self.objects.names()
        marker.unlink(missing_ok=True)
        make_private_folder(self.folder)
        self.objects.copy_from(own, new_objects)
        _mirror(store / "memory", self.folder / "memory", remove_others=True)
        copy_database(state, self.folder / STATE_FILE)
        replace_files([(self.folder / "root", os.fsencode(store.parent)), (marker, b"")])

    def restore(self, store: Path) -> None:
        """The state comes last: until it is there, an interrupted restore starts over."""
        Objects(store / "objects").copy_from(self.objects, self.objects.names())
        _mirror(self.folder / "memory", store / "memory", remove_others=False)
        with closing(connect(self.folder / STATE_FILE)) as state:
            copy_database(state, store / STATE_FILE)

    def relatives(self) -> list[Path]:
        """The copies of earlier stores in this root, and of this store in other roots."""
        root, _, store_id = self.folder.name.partition("-")
        found = {*self.folder.parent.glob(f"{root}-*"), *self.folder.parent.glob(f"*-{store_id}")}
        return sorted(found - {self.folder})

    def remove_copies_of_former_roots(self) -> None:
        """After a project has moved, a copy under its old path would escape a purge."""
        for folder in self.folder.parent.glob(f"*-{self.folder.name.partition('-')[2]}"):
            root = folder / "root"
            if folder != self.folder and root.exists() and not os.path.exists(root.read_bytes()):
                shutil.rmtree(folder)

    def _is_sound(self) -> bool:
        path = self.folder / STATE_FILE
        with closing(connect(path)) as state:
            return path.stat().st_size > 0 and not integrity_problems(state)


def copy_database(source: sqlite3.Connection, target: Path) -> None:
    """Wholly or not at all, and never a damaged database over a sound one."""
    with replacing(target) as staged:
        with closing(connect(staged)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            source.backup(copy)
            if problems := integrity_problems(copy):
                raise sqlite3.DatabaseError(f"the state is damaged ({problems[0]})")
        Path(f"{target}-journal").unlink(missing_ok=True)  # it would be played back into the wrong file


def _mirror(source: Path, target: Path, *, remove_others: bool) -> None:
    ours, theirs = _files_below(source), _files_below(target)
    stale = [name for name in ours if name not in theirs or (remove_others and ours[name] != theirs[name])]
    replace_files((target / name, (source / name).read_bytes()) for name in stale)
    for name in stale:
        os.utime(target / name, ns=(ours[name][1], ours[name][1]))
    if remove_others:
        for name in theirs.keys() - ours.keys():
            (target / name).unlink()


def _files_below(folder: Path) -> dict[str, tuple[int, int]]:
    """The size and mtime of each, by its path from there. Every change asks, so this avoids the cost of `Path`."""
    files, pending = {}, [""] if folder.is_dir() else []
    while pending:
        below = pending.pop()
        with os.scandir(folder / below) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{below}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    files[below + entry.name] = (entry.stat().st_size, entry.stat().st_mtime_ns)
    return files
