"""File contents, compressed and named by their hash."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from memtui.engine.base.atomic_write import replace_files
from memtui.engine.base.errors import StoreError
from memtui.engine.base.progress import counting
from memtui.engine.storage.text_pack import PACK_FILE, TextPack

_NAME = re.compile(r"[0-9a-f]{64}")


class Objects:
    def __init__(self, folder: Path, spare: "Objects | None" = None) -> None:
        self.folder = folder
        #: The recovery copy, which stands in for an object that is damaged here.
        self.spare = spare
        self._is_link = cache(os.path.islink)

    def path(self, name: str) -> Path:
        file = self._file(name)
        if self._is_link(os.path.dirname(file)):
            raise StoreError(f"{os.path.dirname(file)} must not be a link. Move it away.")
        return Path(file)

    def pack(self) -> TextPack:
        """The latest and the accepted text of each memory. Close it after use."""
        return TextPack(self.folder)

    def put(self, contents: Iterable[bytes]) -> list[str]:
        """Store each content durably, and return the names in order."""
        names: list[str] = []

        def absent() -> Iterator[tuple[Path, bytes]]:
            for data in contents:
                names.append(hashlib.sha256(data).hexdigest())
                if self.read_intact(names[-1]) is None:
                    yield self.path(names[-1]), zlib.compress(data)

        replace_files(absent())
        return names

    def get(self, name: str) -> bytes:
        data = self.read_intact(name)
        if data is None and self.spare:
            data = self.spare.read_intact(name)
        if data is None:
            raise StoreError(f"The stored copy {name[:12]} is missing or damaged. Run `memtui verify`.")
        return data

    def read_intact(self, name: str) -> bytes | None:
        return _unpacked(self._read_packed(name), name)

    def copy_from(self, other: "Objects", names: Iterable[str]) -> None:
        """Those that are missing or damaged here, and intact there."""
        wanted = set(names)
        lacking = (
            (name, other._read_packed(name)) for name in counting(wanted, len(wanted)) if self.read_intact(name) is None
        )
        replace_files((self.path(name), packed) for name, packed in lacking if _unpacked(packed, name) is not None)

    def names(self) -> set[str]:
        return set(filter(_NAME.fullmatch, self._listing()))

    def size(self) -> int:
        """In bytes, as stored."""
        total = 0
        for file in (*map(self._file, self.names()), str(self.folder / PACK_FILE)):
            with suppress(OSError):
                total += os.path.getsize(file)
        return total

    def keep_only(self, names: set[str]) -> None:
        """Remove every other object, and whatever an interrupted write left behind."""
        for name in self._listing():
            if name not in names and _NAME.match(name):
                (self.folder / name[:2] / name[2:]).unlink(missing_ok=True)
        if self.spare:
            self.spare.keep_only(names)

    def _file(self, name: str) -> str:
        """As text, since making a `Path` takes longer than reading a small object."""
        if not _NAME.fullmatch(name):
            raise StoreError(f"{name!r} is not the name of a stored object.")
        return f"{self.folder}/{name[:2]}/{name[2:]}"

    def _read_packed(self, name: str) -> bytes:
        """Never through a link, nor from a pipe: the folder may have come from a stranger."""
        path = self._file(name)
        with suppress(OSError):
            if not self._is_link(os.path.dirname(path)):
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                    return file.read() or b""
        return b""

    def _listing(self) -> Iterator[str]:
        for folder in self.folder.glob("??"):
            with suppress(OSError):
                yield from (folder.name + name for name in ([] if folder.is_symlink() else os.listdir(folder)))


def _unpacked(packed: bytes, name: str) -> bytes | None:
    """None unless the content has this name."""
    try:
        data = zlib.decompress(packed)
    except zlib.error:
        return None
    return data if hashlib.sha256(data).hexdigest() == name else None
