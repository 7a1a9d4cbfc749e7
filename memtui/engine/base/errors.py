"""The errors that the engine raises.

Each message names the cause and, where there is one, the cure.
"""

import sqlite3
from collections.abc import Iterable
from errno import EDQUOT, ENOSPC


class MemtuiError(Exception):
    """Base class of every error that is meant for the user's eyes."""


class ConfigError(MemtuiError):
    """A config file, environment variable or theme cannot be used."""


class InvalidInput(MemtuiError):
    """An argument is malformed or past a limit."""


class NotFound(MemtuiError):
    """No such memory, section, session, operation or checkpoint."""


class SectionNotFound(NotFound):
    """The memory has no such section; `available` lists those that it has."""

    def __init__(self, message: str, available: list[str]) -> None:
        super().__init__(message)
        self.available = available


class UnreadableFile(MemtuiError):
    """A file cannot be read as Markdown text."""


class Conflict(MemtuiError):
    """Going ahead would overwrite work that the caller has not seen."""


class LaterWork(Conflict):
    """An undo would overwrite a change made since. It can be forced."""


class StoreError(MemtuiError):
    """Something in `.memtui/` cannot be used."""


class StoreBusy(StoreError):
    """Another process held the write lock for too long."""


class DamagedDatabase(StoreError):
    """A database file is corrupt."""


class ModelUnavailable(MemtuiError):
    """The embedding model is not downloaded, is damaged, or cannot be reached."""


#: What a front end should catch and show with `describe_error`. Anything else is a bug.
EXPECTED_ERRORS = (MemtuiError, OSError, sqlite3.DatabaseError, UnicodeEncodeError)

_SQLITE_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space and try again.",
    sqlite3.SQLITE_IOERR: "The store could not be read or written. Check that its disk is not full.",
    sqlite3.SQLITE_CANTOPEN: "The store could not be opened. Check its permissions, and that its disk is not full.",
    sqlite3.SQLITE_READONLY: "The store is read-only, so nothing can be changed.",
    sqlite3.SQLITE_BUSY: "Another program has been writing to the store for a long time. Try again.",
}


def describe_error(error: BaseException) -> str:
    """One line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, sqlite3.DatabaseError):
        unknown = f"The store reported: {error}. Run `memtui verify` for details."
        return _SQLITE_CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, unknown)
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[:80]!r} is not valid {error.encoding} text."
    return str(error) or type(error).__name__


def is_disk_full(error: BaseException) -> bool:
    # On Windows, SQLite makes a file longer by the call with which it truncates one.
    no_room = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_TRUNCATE)
    return getattr(error, "sqlite_errorcode", 0) in no_room or getattr(error, "errno", 0) in (
        ENOSPC,
        EDQUOT,
    )


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(word, list(choices), n=1, cutoff=cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion to append to a message, or nothing."""
    match = closest(word, choices, cutoff)
    return f" Did you mean {match}?" if match else ""
