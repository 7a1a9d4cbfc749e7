"""The tables, as migrations. A released migration never changes: add one, and raise `Format.version`."""

import sqlite3
from contextlib import suppress

from sqlite_utils import Database, Migrations

from memtui.engine.base.progress import stage
from memtui.engine.storage.database import INDEX, STATE, Format, tables_of, transaction

index_migrations = Migrations("index")
state_migrations = Migrations("state")


@stage("Upgrading the store")
def migrate(connection: sqlite3.Connection, target: Format) -> None:
    """Apply every pending step, or none."""
    with transaction(connection):
        {INDEX: index_migrations, STATE: state_migrations}[target].apply(tables_of(connection))
        connection.execute(f"PRAGMA application_id = {target.application_id}")
        connection.execute(f"PRAGMA user_version = {target.version}")


@index_migrations()
def create_index(db: Database) -> None:
    db.executescript("""
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

        -- Kept narrow: every search and freshness check reads all of it.
        CREATE TABLE memories (
            id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, revision INTEGER NOT NULL,
            folder TEXT NOT NULL, title TEXT NOT NULL, day REAL NOT NULL, tier TEXT NOT NULL,
            importance REAL NOT NULL, trust REAL NOT NULL, chunks INTEGER NOT NULL
        );
        CREATE INDEX memories_by_revision ON memories (revision);
        CREATE INDEX memories_by_day ON memories (day);
        CREATE TABLE details (
            id INTEGER PRIMARY KEY, hash TEXT NOT NULL, source TEXT NOT NULL, is_foreign INTEGER NOT NULL,
            is_link INTEGER NOT NULL, essence TEXT NOT NULL, metadata TEXT NOT NULL, line_keys BLOB NOT NULL
        );
        CREATE INDEX details_by_essence ON details (essence);

        -- What filters look at, folded.
        CREATE TABLE labels (
            memory_id INTEGER, kind TEXT, value TEXT, PRIMARY KEY (memory_id, kind, value)
        ) WITHOUT ROWID;
        CREATE INDEX labels_by_value ON labels (kind, value);

        -- The text is in one of three columns, so that BM25 can weigh them. See chunk_ids.py for the id.
        CREATE TABLE chunks (
            id INTEGER PRIMARY KEY, line INTEGER NOT NULL, section TEXT NOT NULL,
            head TEXT NOT NULL, body TEXT NOT NULL, template TEXT NOT NULL
        );
        CREATE TABLE line_counts (key INTEGER PRIMARY KEY, files INTEGER NOT NULL);
        CREATE TABLE warnings (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, message TEXT NOT NULL);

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
        CREATE TABLE vectors (
            id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, hash BLOB NOT NULL,
            vector BLOB NOT NULL, UNIQUE (model, hash)
        );
        -- The tokens of a vector's text, a bit for each dimension. Apart, since a search reads only a few.
        CREATE TABLE token_vectors (id INTEGER PRIMARY KEY, signs BLOB NOT NULL);
        CREATE TRIGGER drop_token_vectors AFTER DELETE ON vectors BEGIN
            DELETE FROM token_vectors WHERE id = old.id;
        END;
    """)
    # Some SQLite builds lack FTS5; search then falls back to vectors or anchors.
    with suppress(sqlite3.OperationalError):
        # `stems` ranks. `words` serves exact phrases and the vocabulary, so it needs no lengths.
        for table, tokenizer, lengths in (("stems", "porter unicode61", 1), ("words", "unicode61", 0)):
            db.execute(f"""
                CREATE VIRTUAL TABLE {table} USING fts5 (
                    head, body, template, content = chunks, content_rowid = id, columnsize = {lengths},
                    tokenize = '{tokenizer} remove_diacritics 2'
                )
            """)
        db.execute("CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row)")


@index_migrations()
def index_format_2(db: Database) -> None:
    db.executescript("""
        -- What each memory was last checked against, and what that found. See problems.py.
        CREATE TABLE checked (
            memory_id INTEGER PRIMARY KEY, code TEXT NOT NULL, notes TEXT NOT NULL, unchecked TEXT NOT NULL
        );
        CREATE TABLE problems (memory_id INTEGER NOT NULL, key TEXT NOT NULL, fields TEXT NOT NULL);
        CREATE INDEX problems_by_memory ON problems (memory_id);
        CREATE TRIGGER drop_checks AFTER DELETE ON details BEGIN
            DELETE FROM checked WHERE memory_id = old.id;
            DELETE FROM problems WHERE memory_id = old.id;
        END;

        ALTER TABLE memories ADD COLUMN changed_day REAL NOT NULL DEFAULT 0;
        UPDATE memories SET changed_day = day;

        -- For the memories that state no date. See dates.py for the columns.
        CREATE TABLE dates (
            memory_id INTEGER PRIMARY KEY, file_time INTEGER NOT NULL, due INTEGER NOT NULL DEFAULT 1,
            place TEXT NOT NULL DEFAULT '', git_path TEXT NOT NULL DEFAULT '', blob TEXT NOT NULL DEFAULT '',
            written INTEGER, changed INTEGER, edited INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX due_dates ON dates (due) WHERE due;
        -- So that dating one new file reads no whole table. `Catalog.file_times` repeats the expression.
        CREATE INDEX dates_by_time ON dates (file_time);
        CREATE INDEX memories_by_time ON memories (CAST(substr(stamp, instr(stamp, ':') + 1) AS INTEGER) / 1000000000);
        CREATE INDEX symbolic_links ON details (is_link) WHERE is_link;

        -- Other spellings of the text: the parts of its camelCase names, and its lines in plain letters.
        ALTER TABLE chunks ADD COLUMN parts TEXT NOT NULL DEFAULT '';
        ALTER TABLE chunks ADD COLUMN plain TEXT NOT NULL DEFAULT '';
    """)
    with suppress(sqlite3.OperationalError):  # no FTS5
        # Marks now belong to their words, but for those that only choose an emoji's look.
        options = "remove_diacritics 2 categories 'L* N* Co M*' separators '\ufe0e\ufe0f\u20e3'"
        for table, tokenizer, lengths in (("stems", "porter unicode61", 1), ("words", "unicode61", 0)):
            db.execute(f"DROP TABLE {table}")
            db.execute(f"""
                CREATE VIRTUAL TABLE {table} USING fts5 (
                    head, body, template, parts, plain, content = chunks, content_rowid = id, columnsize = {lengths},
                    tokenize = "{tokenizer} {options}"
                )
            """)
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")


@state_migrations()
def create_state(db: Database) -> None:
    db.executescript("""
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

        -- Every memory ever seen, so that it gets its id back. status: present, missing or forgotten.
        CREATE TABLE identities (
            id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, hash TEXT NOT NULL,
            essence TEXT NOT NULL DEFAULT '', status TEXT NOT NULL DEFAULT 'present', seen REAL NOT NULL
        );
        CREATE INDEX identities_by_path ON identities (path);
        CREATE INDEX absent_identities ON identities (status) WHERE status != 'present';

        CREATE TABLE usage (
            memory_id INTEGER PRIMARY KEY, loads INTEGER NOT NULL DEFAULT 0, last_loaded REAL,
            confidence REAL NOT NULL DEFAULT 0.5, votes INTEGER NOT NULL DEFAULT 0, refreshed REAL,
            kept_until REAL, importance_shift REAL NOT NULL DEFAULT 0
        );
        -- Settings for files that other programs own, as JSON.
        CREATE TABLE overrides (memory_id INTEGER PRIMARY KEY, fields TEXT NOT NULL);
        CREATE TABLE learned (
            memory_id INTEGER, phrase TEXT, query TEXT NOT NULL, time REAL NOT NULL,
            PRIMARY KEY (memory_id, phrase)
        );
        CREATE INDEX learned_by_phrase ON learned (phrase);
        CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, predicate TEXT NOT NULL,
            object TEXT NOT NULL, confidence REAL NOT NULL DEFAULT 1, memory_id INTEGER,
            scope TEXT NOT NULL DEFAULT '', sensitivity TEXT NOT NULL DEFAULT 'public',
            created REAL NOT NULL, updated REAL NOT NULL
        );

        -- The journal. Only a purge ever changes or removes its rows.
        CREATE TABLE operations (
            id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, kind TEXT NOT NULL, actor TEXT NOT NULL,
            summary TEXT NOT NULL, undoes INTEGER
        );
        CREATE INDEX operations_by_target ON operations (undoes);
        CREATE TABLE file_changes (
            operation_id INTEGER NOT NULL, memory_id INTEGER, path TEXT NOT NULL, title TEXT NOT NULL,
            before TEXT, after TEXT
        );
        CREATE TABLE row_changes (
            operation_id INTEGER NOT NULL, memory_id INTEGER, table_name TEXT NOT NULL, key TEXT NOT NULL,
            before TEXT, after TEXT
        );
        CREATE INDEX file_changes_by_operation ON file_changes (operation_id);
        CREATE INDEX file_changes_by_memory ON file_changes (memory_id);
        CREATE INDEX row_changes_by_operation ON row_changes (operation_id);
        CREATE INDEX row_changes_by_memory ON row_changes (memory_id);
        -- What an operation in flight is about to do. A row found at start-up means a crash.
        CREATE TABLE intents (
            id INTEGER PRIMARY KEY, kind TEXT NOT NULL, plan TEXT NOT NULL, committed INTEGER NOT NULL
        );

        CREATE TABLE checkpoints (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, description TEXT NOT NULL,
            time REAL NOT NULL, branch TEXT NOT NULL, folder TEXT NOT NULL, automatic INTEGER NOT NULL,
            memories INTEGER NOT NULL, size INTEGER NOT NULL, manifest TEXT NOT NULL, metadata TEXT NOT NULL
        );
    """)


@state_migrations()
def state_format_2(db: Database) -> None:
    db.executescript("""
        -- key: a digest of a line and of what it cites.
        CREATE TABLE dismissals (memory_id INTEGER, key TEXT, time REAL NOT NULL, PRIMARY KEY (memory_id, key));
        -- The git branch that was checked out. Empty outside git, and for operations from format 1.
        ALTER TABLE operations ADD COLUMN branch TEXT NOT NULL DEFAULT '';

        -- The memories that others have changed, each with what it was before. See unaccepted.py.
        CREATE TABLE unaccepted (
            memory_id INTEGER PRIMARY KEY, accepted_path TEXT NOT NULL, accepted_hash TEXT NOT NULL,
            actor TEXT NOT NULL, index_line TEXT NOT NULL, shown TEXT
        );

        -- kind: given or read. The row with no phrase counts the memory, and the others its trigger phrases.
        CREATE TABLE agent_use (
            memory_id INTEGER, kind TEXT, phrase TEXT, times INTEGER NOT NULL, last REAL NOT NULL,
            PRIMARY KEY (memory_id, kind, phrase)
        ) WITHOUT ROWID;

        -- For finding where a new file may have come from. The queries in identities.py repeat these expressions.
        CREATE INDEX identities_by_hash ON identities (substr(hash, 1, 8));
        CREATE INDEX identities_by_name ON identities (substr(path, length(rtrim(path, replace(path, '/', ''))) + 1));
        -- The identities that were last written. See state_copy.py.
        CREATE TABLE identity_log (id INTEGER PRIMARY KEY, memory_id INTEGER, nonce INTEGER NOT NULL);
    """)
