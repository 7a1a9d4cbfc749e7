"""Paths as text, which have `/` between their names on every system.

A `StoredPath` is such a text: from the project's root, or absolute for a file outside it, as in
`/home/ann/notes/a.md` or `C:/Users/ann/notes/a.md`. So a store and an export can move between
systems, and `split("/")` and `startswith(folder + "/")` are right everywhere.

Only what comes from the system can bring a backslash, so the rest of memtui calls these in place
of their namesakes in `os.path`, and `as_posix()` in place of `str()`. On Linux and macOS they are
those very functions, and cost nothing more.
"""

import os
import sys
from typing import NewType

from memtui.engine.base import platform
from memtui.engine.base.platform import giving_slashes

#: What a memory, a change, the journal and a checkpoint hold. Only `as_stored` makes one.
StoredPath = NewType("StoredPath", str)

is_absolute = platform.is_absolute
with_slashes = platform.with_slashes
absolute_path = giving_slashes(os.path.abspath)
expand_home = giving_slashes(os.path.expanduser)
join_path = giving_slashes(os.path.join)
normal_path = giving_slashes(os.path.normpath)
real_path = giving_slashes(os.path.realpath)


def as_stored(path: str) -> StoredPath:
    """A path from the root, or an absolute one outside it, as every system stores it."""
    return StoredPath(with_slashes(path))


def relative_path(path: "str | os.PathLike[str]", folder: "str | os.PathLike[str]") -> str:
    """The way from a folder to a path. There is none to another drive, so that path stays whole."""
    if os.path.splitdrive(path)[0].lower() != os.path.splitdrive(folder)[0].lower():
        return normal_path(os.fspath(path))
    return with_slashes(os.path.relpath(path, folder))


def decoded_names(data: bytes) -> str:
    """As `os.fsdecode`, which on Windows would raise for bytes that are not UTF-8."""
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def composed(path: str) -> str:
    """The path with each accent joined to its letter.

    A Mac often makes names in which the two are apart.
    """
    if path.isascii():
        return path
    import unicodedata  # most hooks need none

    return unicodedata.normalize("NFC", path)


def folded_name(name: str) -> str:
    """Equal for two names that macOS or Windows takes for one."""
    return composed(name).casefold()


def as_on_disk(path: str, folder: "str | os.PathLike[str]" = "") -> str:
    """A path from a folder, with each name that exists spelled as the disk lists it.

    It differs only on a disk that takes `ops` for `Ops`.
    """
    names = path.split("/")
    above = join_path(folder, "") if folder else ""
    for number, name in enumerate(names):
        names[number] = _listed_name(above, name)
        above += f"{names[number]}/"
    return "/".join(names)


def is_other_spelling(path: str, folder: "str | os.PathLike[str]" = "") -> bool:
    """Whether a path leads somewhere only because its disk ignores case."""
    return composed(as_on_disk(path, folder)) != composed(path)


def _listed_name(folder: str, name: str) -> str:
    # On a disk that tells case apart, the first question settles it without a listing.
    other = name.swapcase()
    if not (folder and os.access(folder + other, os.F_OK)) or (other == name and name.isascii()):
        return name
    try:
        listed = os.listdir(folder)
    except OSError:
        return name
    if name in listed or not os.path.lexists(folder + name):
        return name
    return next((entry for entry in listed if folded_name(entry) == folded_name(name)), name)
