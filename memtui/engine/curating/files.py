"""The only code that writes users' files.

A swap stages the new content beside its target and keeps the displaced file under another name until the
journal has committed. Taking a swap back is then a rename, which needs no free space and keeps even what
another program appended at the last moment.
"""

import errno
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memtui.engine.errors import Conflict
from memtui.engine.reading.parsing import content_hash
from memtui.engine.storing.durable import write_new

_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.EMLINK, errno.ENOSYS)


class FileState(NamedTuple):
    """Enough to bring a file back as it was."""

    #: The name of its content among the objects. Empty for a link that leads nowhere.
    hash: str
    mode: int | None = None
    mtime_ns: int | None = None
    #: Where the path points, if it is a symbolic link.
    link: str | None = None


def observe(path: Path) -> tuple[FileState | None, bytes]:
    """What is at a path now, and its content."""
    link = os.readlink(path) if path.is_symlink() else None
    if not os.path.exists(path):
        return (FileState("", link=link) if link else None), b""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Conflict(f"{path} is not a regular file.")
    data = path.read_bytes()
    return FileState(content_hash(data), stat.S_IMODE(status.st_mode), status.st_mtime_ns, link), data


@dataclass
class Swap:
    """Replace what is at `target`, which is never followed if it is a link."""

    target: Path
    before: FileState | None
    after: FileState | None
    #: Makes the names of the two side files unique.
    tag: str

    @property
    def staged(self) -> Path:
        return self.target.with_name(f".memtui-{self.tag}.new")

    @property
    def displaced(self) -> Path:
        return self.target.with_name(f".memtui-{self.tag}.old")

    def stage(self, read: Callable[[str], bytes]) -> None:
        if self.after:
            self.target.parent.mkdir(parents=True, exist_ok=True)
            _create(self.staged, self.after, read)

    def perform(self) -> None:
        if not self.after:
            os.rename(self.target, self.displaced)
        elif self.before:
            _second_name(self.target, self.displaced)
            os.replace(self.staged, self.target)
        else:
            try:
                _second_name(self.staged, self.target)  # unlike a rename, this never overwrites
            except FileExistsError:
                raise Conflict(f"{self.target} has just been created by another program.") from None

    def confirm(self) -> None:
        """Agents ignore our lock, so check that what was displaced is what was expected."""
        if self.before and not _holds(self.displaced, self.before):
            raise Conflict(f"{self.target} was changed by another program just now, so nothing was written.")

    def take_back(self, read: Callable[[str], bytes]) -> Path | None:
        """Undo whatever part of the swap happened; safe to repeat.

        If another program has written to the target since, both versions stay, and the path of the older
        one is returned.
        """
        ours = _holds(self.target, self.after)
        swapped = os.path.lexists(self.displaced) and not os.path.lexists(self.staged)
        kept = None
        if not self.before:
            if ours:
                self.target.unlink()
        elif swapped and (ours or not os.path.lexists(self.target)):
            os.replace(self.displaced, self.target)
        elif swapped:
            kept = self.target.with_name(f"{self.target.name}.before-{self.tag}")
            os.replace(self.displaced, kept)
        elif ours and not _holds(self.target, self.before):  # the side file is gone, to `git clean` perhaps
            self.discard_side_files()
            self.target.parent.mkdir(parents=True, exist_ok=True)
            _create(self.displaced, self.before, read)
            os.replace(self.displaced, self.target)
        self.discard_side_files()
        return kept

    def discard_side_files(self) -> None:
        # In this order: a displaced file without a staged one means that the swap took place.
        for path in (self.displaced, self.staged):
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()


def erase(path: Path) -> None:
    """Remove a file for good. Only a purge does this."""
    path.unlink(missing_ok=True)


def _holds(path: Path, expected: FileState | None) -> bool:
    found = observe(path)[0]
    if not found or not expected:
        return found is expected
    return found.link == expected.link and bool(found.link or found.hash == expected.hash)


def _create(path: Path, state: FileState, read: Callable[[str], bytes]) -> None:
    if state.link:
        path.symlink_to(state.link)
        return
    write_new(path, read(state.hash), 0o666 if state.mode is None else 0o600)
    if state.mode is not None:
        path.chmod(state.mode)
    if state.mtime_ns is not None:
        os.utime(path, ns=(state.mtime_ns, state.mtime_ns))


def _second_name(source: Path, name: Path) -> None:
    if source.is_symlink():
        name.symlink_to(os.readlink(source))
        return
    try:
        os.link(source, name)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        write_new(name, source.read_bytes())
        shutil.copystat(source, name)
