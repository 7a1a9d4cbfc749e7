"""Where a project and the user's own folders are."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from memtui.engine.base.errors import InvalidInput, StoreError
from memtui.engine.base.paths import (
    StoredPath,
    as_on_disk,
    as_stored,
    expand_home,
    join_path,
    normal_path,
    real_path,
)
from memtui.engine.base.platform import own_folder

STORE_FOLDER = ".memtui"
CONFIG_FILE = "memtui.yaml"
#: Also read, where the usual name is absent.
OTHER_CONFIG_FILE = "memtui.yml"


@dataclass(frozen=True)
class Project:
    """A folder of memories. Paths inside it are stored relative to it, so that it can move."""

    root: Path
    #: It was found above the current folder, and may well not be the project that the user means.
    is_distant: bool = field(default=False, compare=False)

    @classmethod
    def find(cls, root: str | Path | None = None) -> "Project":
        """The given root, else `MEMTUI_ROOT`, else the nearest marked parent, else the current
        folder.
        """
        chosen = root or os.environ.get("MEMTUI_ROOT")
        if chosen:
            path = Path(as_on_disk(real_path(expand_home(chosen))))
            if not path.is_dir():
                raise InvalidInput(f"The project root {chosen} is not a folder.")
            return cls(path)
        try:
            here = Path(as_on_disk(real_path(os.getcwd())))
        except FileNotFoundError:
            raise InvalidInput(
                "The current folder has been removed. Change to another, or give --root."
            ) from None
        for folder in (here, *here.parents):
            is_marked = cls(folder).is_marked
            if is_marked or os.path.exists(folder / STORE_FOLDER):
                holds_home = Path(real_path(expand_home("~"))).is_relative_to(folder)
                return cls(folder, is_distant=folder != here and (holds_home or not is_marked))
        return cls(here)

    @property
    def is_marked(self) -> bool:
        """Whether something other than a store makes this folder a root."""
        if any(os.path.exists(self.root / name) for name in (CONFIG_FILE, OTHER_CONFIG_FILE)):
            return True
        # Codex's sandbox puts these two, empty, in whatever folder it works in.
        is_placeholder = all(_is_empty_folder(self.root / name) for name in (".codex", ".git"))
        return os.path.exists(self.root / ".git") and not is_placeholder

    @property
    def key(self) -> str:
        """Stands for the root in the names of files that are kept elsewhere."""
        import hashlib  # most searches need no such file

        return hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]

    @property
    def store_folder(self) -> Path:
        return self.root / STORE_FOLDER

    def gone(self) -> StoreError:
        """The error for a process that has outlived its project."""
        return StoreError(
            f"The project at {self.root} has been moved, deleted or replaced, so nothing was done. "
            "Start memtui again where the project is now."
        )

    def absolute(self, path: str) -> Path:
        return self.root / path

    def relative(self, path: str | Path) -> StoredPath:
        """The stored form of a path: from the root when inside it, else absolute."""
        root = self.root.as_posix()
        text = normal_path(join_path(root, path))
        if text.startswith(f"{root}/"):  # nearly all do, and a `Path` is slow to make
            return as_stored(text.removeprefix(f"{root}/"))
        whole = Path(text)
        if whole.is_relative_to(self.root):
            whole = whole.relative_to(self.root)
        return as_stored(str(whole))


def user_config_folder() -> Path:
    return own_folder("config")


def user_data_folder() -> Path:
    return own_folder("data")


def user_cache_folder() -> Path:
    return own_folder("cache")


def _is_empty_folder(path: Path) -> bool:
    try:
        return not os.listdir(path)
    except OSError:
        return False
