"""Keep a small answer between runs, where working it out would take a process or a slow import."""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.base.project import user_cache_folder


def cached(kind: str, subject: Path, version: str, work_out: Callable[[], object]) -> Any:
    """The JSON value for a file or folder, worked out again whenever `version` differs."""
    value = read_cached(kind, subject, version)
    if value is None:
        value = work_out()
        write_cached(kind, subject, version, value)
    return value


def read_cached(kind: str, subject: Path, version: str) -> Any:
    """The value that was kept for this version, or None."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads(_file(kind, subject).read_bytes())[f"{subject}\n{version}"]
    return None


def write_cached(kind: str, subject: Path, version: str, value: object) -> None:
    file = _file(kind, subject)
    with suppress(OSError, TypeError):
        make_private_folder(file.parent)
        # Half a file is no JSON, and so counts as none. That spares a wait for the disk.
        file.write_text(json.dumps({f"{subject}\n{version}": value}))


def _file(kind: str, subject: Path) -> Path:
    """The file that keeps an answer.

    It is in the user's cache, never in the project, where a stranger could have written it.
    """
    return user_cache_folder() / kind / f"{zlib.crc32(os.fsencode(subject)):08x}.json"
