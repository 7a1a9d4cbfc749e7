"""Remember the empty files and keys that setup has filled, so that `--remove` does not take them for its own."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memtui.agents.json_text import JsonText, Key
from memtui.engine.base.atomic_write import replace_files
from memtui.engine.base.project import user_data_folder


class EmptyBefore(NamedTuple):
    #: The whole file, if it had nothing in it but `{}` and spaces.
    text: str | None = None
    keys: frozenset[tuple[Key, ...]] = frozenset()


def recall(file: Path) -> EmptyBefore:
    with suppress(OSError, ValueError, TypeError):
        text, keys = json.loads(_record_of(file).read_bytes())
        return EmptyBefore(text, frozenset(map(tuple, keys)))
    return EmptyBefore()


def remember(file: Path, text: str | None) -> None:
    """Call it with the text that is about to be replaced, or None for no file. It is not worth failing for."""
    if text is not None and "memtui" in text:  # set up before: what was noted then still holds
        return
    keys: list[tuple[Key, ...]] = []
    with suppress(ValueError, RecursionError):
        keys += _empty_keys(JsonText(text or "").get(), ())
    is_blank = text is not None and "".join(text.split()) in ("", "{}")
    with suppress(OSError):
        if keys or is_blank:
            replace_files([(_record_of(file), json.dumps([text if is_blank else None, keys]).encode())])
        else:
            forget(file)


def forget(file: Path) -> None:
    with suppress(OSError):
        _record_of(file).unlink()


def _empty_keys(value: object, path: tuple[Key, ...]) -> Iterator[tuple[Key, ...]]:
    if path and value in ({}, []):
        yield path
    for key, child in value.items() if isinstance(value, dict) else ():
        yield from _empty_keys(child, (*path, key))


def _record_of(file: Path) -> Path:
    return user_data_folder() / "setup" / f"{zlib.crc32(os.fsencode(file)):08x}.json"
