"""File contents, compressed and named by their hash."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from memtui.engine.errors import StoreError
from memtui.engine.storing.durable import replace_files

_NAME = re.compile(r"[0-9a-f]{64}")


class Objects:
    def __init__(self, folder: Path, spare: "Objects | None" = None) -> None:
        self.folder = folder
        #: The recovery copy, which stands in for an object that is damaged here.
        self.spare = spare

    def path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise StoreError(f"{name!r} is not the name of a stored object.")
        return self.folder / name[:2] / name[2:]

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
        try:
            data = zlib.decompress(self.path(name).read_bytes())
        except (OSError, zlib.error):
            return None
        return data if hashlib.sha256(data).hexdigest() == name else None

    def copy_from(self, other: "Objects", names: Iterable[str]) -> None:
        """Those that are missing or damaged here, and intact there."""
        intact = (name for name in names if self.read_intact(name) is None and other.read_intact(name) is not None)
        replace_files((self.path(name), other.path(name).read_bytes()) for name in intact)

    def names(self) -> set[str]:
        found = (path.parent.name + path.name for path in self.folder.glob("??/*"))
        return set(filter(_NAME.fullmatch, found))

    def keep_only(self, names: set[str]) -> None:
        """Remove every other object, and whatever an interrupted write left behind."""
        for path in self.folder.glob("??/*"):
            name = path.parent.name + path.name
            if name not in names and _NAME.match(name):
                path.unlink(missing_ok=True)
        if self.spare:
            self.spare.keep_only(names)
