"""Search sessions, and other notes that are cheap to write and no loss if they go."""

import json
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from memtui.engine.base.clock import DAY
from memtui.engine.base.errors import DamagedDatabase, NotFound
from memtui.engine.base.formatting import time_ago
from memtui.engine.storage import database
from memtui.engine.storage.database import Format
from memtui.engine.storage.store import Store

SESSIONS = Format("sessions", 0x6D747365, 1)

_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS sessions (
        id TEXT PRIMARY KEY, updated REAL NOT NULL, state TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS notes (
        key TEXT PRIMARY KEY, expires REAL NOT NULL, value TEXT NOT NULL
    );
    PRAGMA application_id = {SESSIONS.application_id};
    PRAGMA user_version = {SESSIONS.version};
    COMMIT;
"""
# An expired session lingers this long, so that resuming it can say that it expired.
_LINGER_SECONDS = 7 * DAY
_EDIT_KEPT_SECONDS = 90 * DAY
# The hook fires just after the tool, or before it, and the user may then take a while to allow it.
_EDIT_BEFORE_SECONDS = 60
_EDIT_AFTER_SECONDS = 600


class AgentEdit(NamedTuple):
    """An agent changed a memory's file with its own tools, as far as the hook saw."""

    #: Its name for people, such as `Claude Code`.
    client: str
    session: str
    time: float


@dataclass
class Session:
    """Where a search was left. Memories are named by id, so it holds when files change."""

    id: str = field(default_factory=lambda: os.urandom(3).hex())
    #: Filters are part of the query.
    query: str = ""
    mode: str | None = None
    profile: str | None = None
    page: int = 1
    selected: int | None = None
    #: `list`, `clusters` or `preview`.
    view: str = "list"
    #: What the tree groups by, the groups opened and closed by hand, and the chosen one. None hides
    #: the tree.
    grouping: str = "folder"
    unfolded: list[str] = field(default_factory=list)
    folded: list[str] = field(default_factory=list)
    selected_folder: str | None = None
    #: Every project is searched. `selected` is then the key of a hit, not an id.
    all_projects: bool = False
    #: Three lines for each result, in place of one.
    roomy: bool = False
    #: The weaker matches are listed too.
    weaker: bool = False
    marked: list[int] = field(default_factory=list)
    #: A memory's id and a section's name, which is empty for the whole memory.
    basket: list[tuple[int, str]] = field(default_factory=list)
    #: The queries whose best passages are in the basket.
    contexts: list[str] = field(default_factory=list)
    #: What the basket holds from other projects: the root, a memory's path, and a section. With no
    #: path, a query.
    elsewhere: list[tuple[str, str, str]] = field(default_factory=list)
    condensed: bool = False
    updated: float = 0.0

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Sessions:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._connection: sqlite3.Connection | None = None
        self._generation = store.generation

    @property
    def path(self) -> Path:
        return self.store.folder / database.SESSIONS_FILE

    def save(self, session: Session) -> None:
        session.updated = self.store.clock()
        self._run(
            "REPLACE INTO sessions VALUES (?, ?, ?)",
            (session.id, session.updated, json.dumps(asdict(session))),
        )
        self._run(
            "DELETE FROM sessions WHERE updated < ?", (self._oldest_live() - _LINGER_SECONDS,)
        )

    def live(self) -> list[Session]:
        """The sessions that can be resumed, latest first."""
        query = "SELECT state FROM sessions WHERE updated >= ? ORDER BY updated DESC"
        return [_session(row[0]) for row in self._run(query, (self._oldest_live(),))]

    def get(self, session_id: str | None = None) -> Session:
        """The session with this id, or else the latest."""
        rows = self._run(
            "SELECT state FROM sessions WHERE id = coalesce(?, id) ORDER BY updated DESC LIMIT 1",
            (session_id,),
        )
        if not rows:
            missing = f"no session {session_id}" if session_id else "no search to resume"
            raise NotFound(f"There is {missing}. `memtui sessions` lists them.")
        session = _session(rows[0][0])
        if session.updated < self._oldest_live():
            raise NotFound(
                f"Session {session.id} ({session.query!r}) has expired: it was last used "
                f"{time_ago(self.store.clock() - session.updated)}, and sessions are kept for "
                f"{self.store.settings.session_minutes:g} minutes."
            )
        return session

    def note(self, key: str) -> Any:
        """The JSON value kept under `key`, or None."""
        rows = self._run(
            "SELECT value FROM notes WHERE key = ? AND expires > ?", (key, self.store.clock())
        )
        return json.loads(rows[0][0]) if rows else None

    def keep_note(self, key: str, value: object, seconds: float) -> None:
        now = self.store.clock()
        self._run("REPLACE INTO notes VALUES (?, ?, ?)", (key, now + seconds, json.dumps(value)))
        self._run("DELETE FROM notes WHERE expires <= ?", (now,))

    def note_edit(self, path: str, edit: AgentEdit) -> None:
        self.keep_note(f"edited:{path}", edit, _EDIT_KEPT_SECONDS)

    def edit_of(self, path: str, modified: float | None = None) -> AgentEdit | None:
        """The last edit that an agent made to a file.

        Given the file's time, an edit counts only if it can have been that change.
        """
        stored = self.note(f"edited:{path}")
        if not stored:
            return None
        edit = AgentEdit(*stored)
        fits = (
            modified is None or -_EDIT_BEFORE_SECONDS <= modified - edit.time <= _EDIT_AFTER_SECONDS
        )
        return edit if fits else None

    def erase(self) -> None:
        """Leave no trace of any query or note on the disk."""
        for statement in (
            "DELETE FROM sessions",
            "DELETE FROM notes",
            "VACUUM",
            "PRAGMA wal_checkpoint(TRUNCATE)",
        ):
            self._run(statement)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _oldest_live(self) -> float:
        return self.store.clock() - self.store.settings.session_minutes * 60

    def _run(self, statement: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
        try:
            return self._connect().execute(statement, parameters).fetchall()
        except (DamagedDatabase, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.DatabaseError) and not database.is_corruption(error):
                raise
        self.close()
        database.reset_database(self.path)
        return self._connect().execute(statement, parameters).fetchall()

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists() or self._generation != self.store.generation:
            self.close()
            self.store.reopen_if_replaced()
            self._generation = self.store.generation
        if self._connection is None:
            connection = database.connect(self.path)
            try:
                if not database.stored_version(connection, self.path, SESSIONS):
                    database.enable_wal(connection)
                    connection.executescript(_SCHEMA)
                connection.execute("PRAGMA synchronous = OFF")
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection


def _session(state: str) -> Session:
    """A stored session, or an empty one in place of one that memtui did not write."""
    try:
        session = _parsed(state)
        is_sound = isinstance(session.query, str) and isinstance(session.updated, int | float)
    except (ValueError, TypeError, AttributeError):
        is_sound = False
    return session if is_sound else Session()


def _parsed(state: str) -> Session:
    known = {field.name for field in fields(Session)}
    session = Session(**{key: value for key, value in json.loads(state).items() if key in known})
    session.basket = [(memory_id, section) for memory_id, section in session.basket]
    session.elsewhere = [
        (str(root), str(path), str(part)) for root, path, part in session.elsewhere
    ]
    return session
