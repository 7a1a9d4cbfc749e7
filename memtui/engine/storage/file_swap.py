"""The only code that writes users' files.

A swap stages the new content beside its target and keeps the displaced file under another name
until the journal has committed. Taking a swap back is then a rename, which needs no free space and
keeps even what another program appended at the last moment.

The swaps of an operation are declared first, as an intent, so that the next process can finish them
or take them back after a crash.
"""

import errno
import json
import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.atomic_write import make_folder, write_new
from memtui.engine.base.errors import Conflict
from memtui.engine.base.paths import as_on_disk, is_other_spelling
from memtui.engine.base.platform import (
    copy_owner,
    mode_of,
    open_to_read,
    remove_file,
    set_mode,
    sync,
    wait_until_free,
    when_free,
)
from memtui.engine.base.progress import stage
from memtui.engine.base.text_files import content_hash
from memtui.engine.sources.discovery import stays_inside
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.sources.source import SUFFIXES
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import intents

_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.EMLINK, errno.ENOSYS, errno.EINVAL)
_KEPT_NAME_BYTES = 220
_BETWEEN_CASES = ".memtui-renaming"


class FileState(NamedTuple):
    """A file's version and attributes: enough to bring it back as it was."""

    #: The version that holds its content. Empty for a link that leads nowhere.
    hash: str
    mode: int | None = None
    mtime_ns: int | None = None
    #: Where the path points, if it is a symbolic link.
    link: str | None = None


def observe(path: Path) -> tuple[FileState | None, bytes]:
    """What is at a path now, and its content."""
    link = os.readlink(path) if os.path.islink(path) else None
    if os.path.exists(path):
        with suppress(FileNotFoundError):  # a disk may remember a name in another case for a moment
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Conflict(f"{path} is not a regular file.")
            with open(open_to_read(path), "rb") as file:
                data = file.read()
            mode = mode_of(path, status)
            return FileState(content_hash(data), mode, status.st_mtime_ns, link), data
    return (FileState("", link=link) if link else None), b""


@dataclass
class Swap:
    """Replace what is at `target`, which is never followed if it is a link."""

    target: Path
    before: FileState | None
    after: FileState | None
    #: Makes the names of the two side files unique.
    tag: str
    #: The target's folder as it was spelled, if the swap changes only the case of that.
    old_folder: str = ""

    @property
    def staged(self) -> Path:
        return self.target.with_name(f".memtui-{self.tag}.new")

    @property
    def displaced(self) -> Path:
        return self.target.with_name(f".memtui-{self.tag}.old")

    def stage(self, read: Callable[[str], bytes]) -> list[Path]:
        """Write the new content beside the target. Returns what must be synced before the swap."""
        if not self.after:
            return []
        folders = make_folder(self.target.parent)
        _create(self.staged, self.after, read, owned_like=self.target)
        return folders if self.after.link else [*folders, self.staged]

    def perform(self) -> None:
        try:
            if not self.after:
                when_free(os.rename, self.target, self.displaced)
            elif self.before:
                if self.old_folder:
                    _respell(self.old_folder, self.target.parent.as_posix())
                self._replace()
            elif not _link(self.staged, self.target):  # unlike a rename, a link never overwrites
                if os.path.lexists(self.target):
                    raise FileExistsError
                when_free(os.rename, self.staged, self.target)
        except (FileExistsError, FileNotFoundError):
            raise Conflict(
                f"{self.target} was changed by another program just now, so nothing was written."
            ) from None

    def confirm(self) -> None:
        """Check that what was displaced is what was expected, since agents ignore our lock."""
        if self.before and not _holds(self.displaced, self.before):
            raise Conflict(
                f"{self.target} was changed by another program just now, so nothing was written."
            )

    def take_back(self, read: Callable[[str], bytes]) -> Path | None:
        """Undo whatever part of the swap happened; safe to repeat.

        If another program has written to the target since, both versions stay, and the path of the
        older one is returned.
        """
        if self.old_folder and any((top / _BETWEEN_CASES).exists() for top in self.target.parents):
            _respell(self.target.parent.as_posix(), self.old_folder)
        ours = _holds(self.target, self.after)
        swapped = os.path.lexists(self.displaced) and not os.path.lexists(self.staged)
        kept = None
        if not self.before:
            # After a change of case that has not begun, this name still leads to the old file.
            if ours and not is_other_spelling(self.target.name, self.target.parent):
                remove_file(self.target)
        elif swapped and (ours or not os.path.lexists(self.target)):
            when_free(os.replace, self.displaced, self.target)
        elif swapped:
            kept = self._keep_displaced()
        elif ours and not _holds(
            self.target, self.before
        ):  # the side file is gone, to `git clean` perhaps
            self._discard_side_files()
            make_folder(self.target.parent)
            _create(self.staged, self.before, read, owned_like=self.target)
            sync([] if self.before.link else [self.staged])
            when_free(os.replace, self.staged, self.target)
        self._discard_side_files()
        if self.old_folder:
            _respell(self.target.parent.as_posix(), self.old_folder)
        return kept

    def finish(self) -> Path | None:
        """Drop the side files.

        If a program that had the old file open has written to it, that is kept.
        """
        late_write = os.path.lexists(self.displaced) and not _holds(self.displaced, self.before)
        kept = self._keep_displaced() if late_write else None
        self._discard_side_files()
        return kept

    def _replace(self) -> None:
        wait_until_free(self.target)  # or its second name could not be removed again
        if not _link(self.target, self.displaced):
            old, data = observe(self.target)
            if old is None:
                raise FileNotFoundError
            _create(self.displaced, old, lambda _name: data, owned_like=self.target)
        when_free(os.replace, self.staged, self.target)

    def _keep_displaced(self) -> Path:
        name = self.target.name.encode()[:_KEPT_NAME_BYTES].decode(errors="ignore")
        kept = self.target.with_name(f"{name}.before-{self.tag}")
        when_free(os.replace, self.displaced, kept)
        return kept

    def _discard_side_files(self) -> None:
        # In this order: a displaced file without a staged one means that the swap took place.
        for path in (self.displaced, self.staged):
            if os.path.lexists(path):
                remove_file(path)


def declare_swaps(
    store: Store, kind: str, swaps: list[Swap], *, committed: bool = False
) -> int | None:
    """Record what an operation is about to do to files, and return the id of its intent."""
    relative = store.project.relative
    entries = []
    for swap in swaps:
        entry = [relative(swap.target), swap.before, swap.after, swap.tag]
        if swap.old_folder:
            entry.append(relative(swap.old_folder))
        entries.append(entry)
    return intents.add(store.state, kind, json.dumps(entries), committed=committed)


def finish_swaps(
    store: Store, intent: int | None, swaps: list[Swap], new_versions: Collection[str] | None = None
) -> None:
    """Tidy up after an operation that is on record, and drop its intent."""
    for swap in swaps:
        if kept := swap.finish():
            store.notices.append(
                f"Another program wrote to {swap.target} just now; its version is in {kept}."
            )
    store.refresh_recovery_copy(new_versions)
    _drop_intent(store, intent, swaps)


@stage("Settling the interrupted change")
def settle_interrupted(store: Store, *, announce: bool = True) -> None:
    """Finish or take back whatever was cut short. The caller holds the lock."""
    for intent in intents.pending(store.state):
        swaps = list(_declared_swaps(store, intent["plan"]))
        if intent["committed"]:
            finish_swaps(store, intent["id"], swaps)
            continue
        for swap in reversed(swaps):
            if kept := swap.take_back(store.versions.read):
                store.notices.append(
                    f"{swap.target} was edited meanwhile; its earlier text is in {kept}."
                )
        _drop_intent(store, intent["id"], swaps)
        if announce:
            store.notices.append(
                f"An interrupted {intent['kind']} was taken back; nothing was lost."
            )


def _drop_intent(store: Store, intent: int | None, swaps: list[Swap]) -> None:
    sync(swap.target.parent for swap in swaps if swap.target.parent.is_dir())
    if intent is not None:
        intents.remove(store.state, intent)


def _declared_swaps(store: Store, declared: str) -> Iterator[Swap]:
    """The swaps of an intent whose paths are still inside the sources, which may have changed."""
    sources = find_sources(store.project, store.settings)
    for path, before, after, tag, *old_folder in json.loads(declared):
        swap = Swap(
            store.project.absolute(path),
            before and FileState(*before),
            after and FileState(*after),
            tag,
        )
        if old_folder:
            swap.old_folder = store.project.absolute(old_folder[0]).as_posix()
        if path.lower().endswith(SUFFIXES) and stays_inside(
            store.project, sources, swap.target.parent
        ):
            yield swap
        else:
            store.notices.append(
                f"An interrupted change to {path} was left as it is, "
                "since that is outside the sources. If the file was replaced, "
                f"its earlier text is beside it, in {swap.displaced.name}."
            )


def erase(path: Path) -> None:
    """Remove a file for good. Only a purge does this."""
    with suppress(FileNotFoundError):
        remove_file(path)


def _respell(old: str, new: str) -> None:
    """Give a folder its new case, on a disk that takes both names for one. Safe to repeat."""
    above = ""
    for old_name, name in zip(old.split("/"), new.split("/"), strict=False):
        if old_name != name:
            between = above + _BETWEEN_CASES  # some disks do nothing if asked in one step
            if (listed := as_on_disk(name, above)) != name:
                when_free(os.rename, above + listed, between)
            if os.path.isdir(between):
                when_free(os.rename, between, above + name)
        above += f"{name}/"


def _holds(path: Path, expected: FileState | None) -> bool:
    if os.path.exists(path) and not path.is_file():
        return False
    found = observe(path)[0]
    if not found or not expected:
        return found is expected
    return found.link == expected.link and bool(found.link or found.hash == expected.hash)


def _create(
    path: Path, state: FileState, read: Callable[[str], bytes], *, owned_like: Path
) -> None:
    if state.link:
        path.symlink_to(state.link)
        return
    # Its group gets no rights before it has the right owner.
    write_new(path, read(state.hash), 0o666 if state.mode is None else 0o600 | state.mode & 0o004)
    with suppress(OSError):  # there is no old file, or only root could give the new one away
        copy_owner(owned_like, path)
    if state.mode is not None and mode_of(path, path.stat()) != state.mode:
        set_mode(path, state.mode & 0o777)  # never setuid, whatever a stranger's journal says
    if state.mtime_ns is not None:
        os.utime(path, ns=(state.mtime_ns, state.mtime_ns))


def _link(source: Path, name: Path) -> bool:
    """Give a file a second name. Returns False on a file system without hard links."""
    if source.is_symlink():
        name.symlink_to(os.readlink(source))
        return True
    try:
        os.link(source, name)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        return False
    return True
