"""Where a project and the user's own folders are."""

import os
from dataclasses import dataclass
from pathlib import Path

from memtui.engine.base.errors import InvalidInput

STORE_FOLDER = ".memtui"
CONFIG_FILE = "memtui.yaml"
#: Also read, where the usual name is absent.
OTHER_CONFIG_FILE = "memtui.yml"
_MARKERS = (STORE_FOLDER, CONFIG_FILE, OTHER_CONFIG_FILE, ".git")


@dataclass(frozen=True)
class Project:
    """A folder of memories. Paths inside it are stored relative to it, so that it can move."""

    root: Path

    @classmethod
    def find(cls, root: str | Path | None = None) -> "Project":
        """The given root, else `MEMTUI_ROOT`, else the nearest marked parent, else the current folder."""
        chosen = root or os.environ.get("MEMTUI_ROOT")
        if chosen:
            path = Path(os.path.realpath(os.path.expanduser(chosen)))
            if not path.is_dir():
                raise InvalidInput(f"The project root {chosen} is not a folder.")
            return cls(path)
        try:
            here = Path.cwd().resolve()
        except FileNotFoundError:
            raise InvalidInput("The current folder has been removed. Change to another, or give --root.") from None
        for folder in (here, *here.parents):
            if any(os.path.exists(folder / marker) for marker in _MARKERS):
                return cls(folder)
        return cls(here)

    @property
    def store_folder(self) -> Path:
        return self.root / STORE_FOLDER

    def absolute(self, path: str) -> Path:
        return self.root / path

    def relative(self, path: str | Path) -> str:
        """The stored form of a path: from the root when inside it, else absolute."""
        whole = Path(os.path.normpath(self.root / path))
        return (whole.relative_to(self.root) if whole.is_relative_to(self.root) else whole).as_posix()


def user_config_folder() -> Path:
    import platformdirs

    return platformdirs.user_config_path("memtui")


def user_data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("memtui")


def user_cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("memtui")
