"""The tables of the index.

After a change to them, raise `INDEX.version`: an older index is then made anew.
"""

import sqlite3
from contextlib import suppress

from memtui.engine.storage.database import INDEX

_TABLES = """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

    -- Kept narrow: every search and freshness check reads all of it.
    CREATE TABLE memories (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE,
        stamp TEXT NOT NULL, revision INTEGER NOT NULL,
        folder TEXT NOT NULL, title TEXT NOT NULL, day REAL NOT NULL, tier TEXT NOT NULL,
        importance REAL NOT NULL, trust REAL NOT NULL,
        chunks INTEGER NOT NULL, changed_day REAL NOT NULL
    );
    CREATE INDEX memories_by_revision ON memories (revision);
    CREATE INDEX memories_by_day ON memories (day);
    -- So that dating one new file reads no whole table. `Catalog.file_times` repeats the
    -- expression.
    CREATE INDEX memories_by_time
        ON memories (CAST(substr(stamp, instr(stamp, ':') + 1) AS INTEGER) / 1000000000);

    CREATE TABLE details (
        id INTEGER PRIMARY KEY, hash TEXT NOT NULL, source TEXT NOT NULL,
        is_foreign INTEGER NOT NULL,
        is_link INTEGER NOT NULL, essence TEXT NOT NULL,
        metadata TEXT NOT NULL, line_keys BLOB NOT NULL
    );
    CREATE INDEX details_by_essence ON details (essence);
    CREATE INDEX symbolic_links ON details (is_link) WHERE is_link;

    -- What filters look at, folded.
    CREATE TABLE labels (
        memory_id INTEGER, kind TEXT, value TEXT, PRIMARY KEY (memory_id, kind, value)
    ) WITHOUT ROWID;
    CREATE INDEX labels_by_value ON labels (kind, value);

    -- The text is in head, body or template, so that BM25 can weigh them. `parts` has the parts of
    -- its camelCase names, and `plain` its lines in plain letters. See `chunk_id` for the id.
    CREATE TABLE chunks (
        id INTEGER PRIMARY KEY, line INTEGER NOT NULL, section TEXT NOT NULL,
        head TEXT NOT NULL, body TEXT NOT NULL, template TEXT NOT NULL,
        parts TEXT NOT NULL, plain TEXT NOT NULL
    );
    CREATE TABLE line_counts (key INTEGER PRIMARY KEY, files INTEGER NOT NULL);
    CREATE TABLE warnings (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, message TEXT NOT NULL);

    -- For the memories that state no date. See dates.py for the columns.
    CREATE TABLE dates (
        memory_id INTEGER PRIMARY KEY, file_time INTEGER NOT NULL, due INTEGER NOT NULL DEFAULT 1,
        place TEXT NOT NULL DEFAULT '', git_path TEXT NOT NULL DEFAULT '',
        blob TEXT NOT NULL DEFAULT '',
        written INTEGER, changed INTEGER, edited INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX due_dates ON dates (due) WHERE due;
    CREATE INDEX dates_by_time ON dates (file_time);

    -- What each memory was last checked against, and what that found. See problems.py.
    CREATE TABLE checked (
        memory_id INTEGER PRIMARY KEY, stamp TEXT NOT NULL,
        holds INTEGER NOT NULL, lines_hold INTEGER NOT NULL, unchecked TEXT NOT NULL,
        statements INTEGER NOT NULL, judged INTEGER NOT NULL
    );
    CREATE TABLE grounds (
        ground BLOB, memory_id INTEGER, PRIMARY KEY (ground, memory_id)
    ) WITHOUT ROWID;
    CREATE INDEX grounds_by_memory ON grounds (memory_id);
    CREATE TABLE problems (memory_id INTEGER NOT NULL, key TEXT NOT NULL, fields TEXT NOT NULL);
    CREATE INDEX problems_by_memory ON problems (memory_id);
    CREATE TRIGGER drop_checks AFTER DELETE ON details BEGIN
        DELETE FROM checked WHERE memory_id = old.id;
        DELETE FROM grounds WHERE memory_id = old.id;
        DELETE FROM problems WHERE memory_id = old.id;
    END;

    -- What the checks have worked out from git's objects. See git_cache.py.
    CREATE TABLE git_cache (kind TEXT NOT NULL, page BLOB NOT NULL);

    -- A memory without a row is pending.
    CREATE TABLE embeddings (
        memory_id INTEGER, model TEXT, stage INTEGER NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
        next_try REAL, error TEXT NOT NULL DEFAULT '', PRIMARY KEY (memory_id, model)
    ) WITHOUT ROWID;
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, memory_id INTEGER NOT NULL, model TEXT NOT NULL,
        chunk_id INTEGER NOT NULL, vector_id INTEGER NOT NULL
    );
    CREATE INDEX passages_by_memory ON passages (memory_id, model);
    CREATE TABLE IF NOT EXISTS vectors (
        id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, hash BLOB NOT NULL,
        vector BLOB NOT NULL, UNIQUE (model, hash)
    );
    -- The tokens of a vector's text, a bit for each dimension. Apart, since a search reads only a
    -- few.
    CREATE TABLE IF NOT EXISTS token_vectors (id INTEGER PRIMARY KEY, signs BLOB NOT NULL);
    CREATE TRIGGER IF NOT EXISTS drop_token_vectors AFTER DELETE ON vectors BEGIN
        DELETE FROM token_vectors WHERE id = old.id;
    END;
"""

#: Vectors are slow to make and are keyed by their text, so they outlast a change of format.
_KEPT_TABLES = ("vectors", "token_vectors", "sqlite_sequence")

# Marks belong to their words, but for those that only choose an emoji's look.
_WORDS = "unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '\ufe0e\ufe0f\u20e3'"
_COLUMNS = "head, body, template, parts, plain, content = chunks, content_rowid = id"
# `stems` ranks. `words` serves exact phrases and the vocabulary, so it needs no lengths.
_FULL_TEXT_TABLES = (
    f'CREATE VIRTUAL TABLE stems USING fts5 ({_COLUMNS}, tokenize = "porter {_WORDS}")',
    f'CREATE VIRTUAL TABLE words USING fts5 ({_COLUMNS}, columnsize = 0, tokenize = "{_WORDS}")',
    "CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row)",
)


def create_index(index: sqlite3.Connection) -> None:
    """Replace what an older index holds with empty tables, wholly or not at all.

    The caller holds the lock.
    """
    # Virtual tables go first, and take their own tables with them.
    query = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rootpage"
    old_tables = [
        name for (name,) in index.execute(query) if name.isidentifier() and name not in _KEPT_TABLES
    ]
    drops = "".join(f'DROP TABLE IF EXISTS "{name}";' for name in old_tables)
    with index:  # commits, or rolls back
        index.executescript(f"BEGIN IMMEDIATE; {drops} {_TABLES}")
        # Without FTS5, search falls back to vectors or anchors.
        with suppress(sqlite3.OperationalError):
            for statement in _FULL_TEXT_TABLES:
                index.execute(statement)
        index.execute(f"PRAGMA application_id = {INDEX.application_id}")
        index.execute(f"PRAGMA user_version = {INDEX.version}")
