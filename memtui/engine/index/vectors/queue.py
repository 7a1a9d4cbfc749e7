"""Give memories their vectors: every summary first, then the chunks. Any stop can be resumed."""

import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Literal, NamedTuple

from memtui.engine.base.clock import OutOfTime, stopping_at
from memtui.engine.base.errors import ModelUnavailable
from memtui.engine.base.formatting import counted
from memtui.engine.base.memory import SKILLS
from memtui.engine.base.words import unsegmented
from memtui.engine.index.vectors.embedder import Embedder, EncodingFailed, GuardedEmbedder
from memtui.engine.markdown.stock_lines import has_substance, line_key
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import summary_id
from memtui.engine.storage.database import transaction
from memtui.engine.storage.store import Store

SUMMARY, COMPLETE = 1, 2
StageName = Literal["download", "summaries", "chunks"]
_STAGES: dict[int, StageName] = {SUMMARY: "summaries", COMPLETE: "chunks"}

# Bounds the time that one huge file can take. Keyword search still covers all of it.
MAX_PASSAGES = 400
_CATCH_UP_MEMORIES = 10
_CATCH_UP_SECONDS = 1.0
_REUSE_SECONDS = 5.0


class EmbeddingCounts(NamedTuple):
    """How many memories are in each state. `summarised` can already be found by meaning."""

    pending: int
    success: int
    retry: int
    failed: int
    summarised: int

    @property
    def total(self) -> int:
        return self.pending + self.success + self.retry + self.failed


class EmbeddingProgress(NamedTuple):
    #: `download` counts bytes and has no total; `summaries` and `chunks` count memories.
    stage: StageName
    done: int
    total: int


class EmbeddingFailure(NamedTuple):
    id: int
    path: str
    status: Literal["retry", "failed"]
    attempts: int
    next_try: float | None
    error: str


#: Called often. Raising from it stops the work and loses at most the current memory.
ProgressListener = Callable[[EmbeddingProgress], None]


class ChunkText(NamedTuple):
    chunk_id: int
    text: str


class _Embedded(NamedTuple):
    chunk_id: int
    digest: bytes
    vector: bytes
    token_signs: bytes


class Embeddings:
    def __init__(self, catalog: Catalog, embedder: Embedder) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.embedder = GuardedEmbedder(embedder)

    def prepare_model(
        self, progress: ProgressListener | None = None, *, download: bool = False
    ) -> None:
        """Load the model. With `download`, fetch it once if it is absent or damaged."""
        try:
            self.embedder.load()
        except ModelUnavailable:
            if not download:
                raise
            report = progress or _ignore
            self.embedder.download(lambda size: report(EmbeddingProgress("download", size, 0)))
            self.embedder.load()

    def model_looks_sound(self) -> bool:
        """Whether the model is there and undamaged, without the second that loading it takes."""
        try:
            self.embedder.check()
        except ModelUnavailable:
            return False
        return True

    def counts(self) -> EmbeddingCounts:
        with transaction(self.store.index, write=False):
            success, retry, failed, summarised = self.store.index.execute(
                """SELECT count(*) FILTER (WHERE stage = 2), count(next_try),
                          count(*) FILTER (WHERE attempts > 0 AND next_try IS NULL),
                          count(*) FILTER (WHERE stage > 0)
                   FROM embeddings WHERE model = ?""",
                (self.embedder.key,),
            ).fetchone()
            pending = self.catalog.count() - success - retry - failed
        return EmbeddingCounts(pending, success, retry, failed, summarised)

    def failures(self) -> list[EmbeddingFailure]:
        rows = self.store.index.execute(
            """SELECT id, path, iif(next_try IS NULL, 'failed', 'retry'), attempts, next_try, error
               FROM embeddings JOIN memories ON id = memory_id
               WHERE model = ? AND attempts > 0 ORDER BY path""",
            (self.embedder.key,),
        )
        return [EmbeddingFailure(*row) for row in rows]

    def retry_failures(self) -> int:
        """Make every waiting or failed memory pending again, and return how many there were."""
        with transaction(self.store.index):
            return self.store.index.execute(
                """UPDATE embeddings SET attempts = 0, next_try = NULL, error = ''
                   WHERE model = ? AND attempts > 0""",
                (self.embedder.key,),
            ).rowcount

    def due(self, stage: int = COMPLETE) -> list[int]:
        """The memories that lack this stage and may be tried now, newest first."""
        rows = self.store.index.execute(
            """SELECT id FROM memories LEFT JOIN embeddings ON memory_id = id AND model = ?
               WHERE stage IS NULL OR (stage < ? AND (attempts = 0 OR next_try <= ?))
               ORDER BY day DESC""",
            (self.embedder.key, stage, self.store.clock()),
        )
        # A search leaves skills out unless it names them, so they can wait.
        skills = self.catalog.labelled("source", SKILLS)
        return sorted((row[0] for row in rows), key=lambda memory_id: memory_id in skills)

    def run(
        self, progress: ProgressListener | None = None, only: Collection[int] | None = None
    ) -> int:
        """Embed all that is due, and return how many memories were completed."""
        report = progress or _ignore
        completed = 0
        for stage, name in _STAGES.items():
            due = [memory_id for memory_id in self.due(stage) if only is None or memory_id in only]
            total = self.catalog.count()
            for done, memory_id in enumerate(due, total - len(due)):
                stored = self._embed(memory_id, stage, report, EmbeddingProgress(name, done, total))
                if stored and stage == COMPLETE:
                    completed += 1
        return completed

    def catch_up(self, only: Collection[int] | None = None) -> None:
        """Spend up to a second on a few new memories, so that a search finds them by meaning."""
        # The search itself reports a missing model, and must answer even if the index cannot be
        # written.
        with suppress(ModelUnavailable, sqlite3.OperationalError, OutOfTime):
            due = self.due() if only is None else only
            if due and only is None:
                self._reuse_vectors()
                due = self.due()
            if 0 < len(due) <= _CATCH_UP_MEMORIES:
                self.embedder.load()
                self.run(stopping_at(time.monotonic() + _CATCH_UP_SECONDS), only)

    def drop_unused_vectors(self) -> None:
        with transaction(self.store.index):
            self.store.index.execute(
                "DELETE FROM vectors WHERE id NOT IN (SELECT vector_id FROM passages)"
            )

    def _reuse_vectors(self) -> None:
        """Complete the memories whose text has its vectors already, as after a rebuild."""
        if not self.store.index.execute(
            "SELECT 1 FROM vectors WHERE model = ?", (self.embedder.key,)
        ).fetchone():
            return
        deadline = time.monotonic() + _REUSE_SECONDS
        misses = 0
        for memory_id in self.due(SUMMARY):
            revision, passages = self._passages(memory_id, COMPLETE)
            known = list(filter(None, map(self._known, passages)))
            if len(known) < len(passages) or not self._keep(memory_id, revision, COMPLETE, known):
                misses += 1
            if misses > _CATCH_UP_MEMORIES or time.monotonic() > deadline:
                return

    def _passages(self, memory_id: int, stage: int) -> tuple[int | None, list[ChunkText]]:
        """A memory's revision, and its texts to embed at this stage."""
        with transaction(self.store.index, write=False):
            return self._revision(memory_id), texts_of(
                self.catalog, memory_id, summary_only=stage == SUMMARY
            )

    def _keep(
        self, memory_id: int, revision: int | None, stage: int, vectors: list[_Embedded]
    ) -> bool:
        """Store the vectors if the memory is still at this revision, and say whether it was."""
        with transaction(self.store.index):
            is_current = revision is not None and revision == self._revision(memory_id)
            if is_current:
                self._store(memory_id, stage, vectors)
        return is_current

    def _embed(
        self, memory_id: int, stage: int, report: ProgressListener, progress: EmbeddingProgress
    ) -> bool:
        """Embed one memory, outside any transaction, and say whether its vectors were stored."""
        revision, passages = self._passages(memory_id, stage)
        vectors = []
        for passage in passages:
            report(progress)
            try:
                vectors.append(self._embedded(passage))
            except EncodingFailed as error:  # the other memories go ahead
                self._record_failure(memory_id, error)
                return False
        return self._keep(memory_id, revision, stage, vectors)

    def _embedded(self, passage: ChunkText) -> _Embedded:
        if known := self._known(passage):
            return known
        encoding = self.embedder.encode(passage.text)
        query = "SELECT length(vector) FROM vectors WHERE model = ? LIMIT 1"
        stored = self.store.index.execute(query, (self.embedder.key,)).fetchone()
        if stored and stored[0] != encoding.vector.nbytes:
            raise EncodingFailed("The model's vectors are not of the size that it gave before.")
        return _Embedded(
            passage.chunk_id, _digest(passage), encoding.vector.tobytes(), encoding.token_signs
        )

    def _known(self, passage: ChunkText) -> _Embedded | None:
        row = self.store.index.execute(
            """SELECT hash, vector, signs FROM vectors LEFT JOIN token_vectors USING (id)
               WHERE model = ? AND hash = ?""",
            (self.embedder.key, _digest(passage)),
        ).fetchone()
        if row is None:
            return None
        return _Embedded(passage.chunk_id, row["hash"], row["vector"], row["signs"] or b"")

    def _store(self, memory_id: int, stage: int, vectors: list[_Embedded]) -> None:
        index = self.store.index
        model = self.embedder.key
        mine = (memory_id, model)
        reached = index.execute(
            "SELECT stage FROM embeddings WHERE memory_id = ? AND model = ?", mine
        ).fetchone()
        if reached and reached[0] >= stage:
            return  # another process got there first
        index.execute("DELETE FROM passages WHERE memory_id = ? AND model = ?", mine)
        for chunk_id, digest, vector, token_signs in vectors:
            added = index.execute(
                "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", (model, digest, vector)
            )
            if added.rowcount and token_signs:
                index.execute(
                    "INSERT INTO token_vectors VALUES (?, ?)", (added.lastrowid, token_signs)
                )
            index.execute(
                """INSERT INTO passages
                   SELECT NULL, ?, model, ?, id FROM vectors WHERE model = ? AND hash = ?""",
                (memory_id, chunk_id, model, digest),
            )
        index.execute(
            "REPLACE INTO embeddings (memory_id, model, stage) VALUES (?, ?, ?)", (*mine, stage)
        )

    def _record_failure(self, memory_id: int, error: EncodingFailed) -> None:
        """Note a failure, and when to try again: up to `attempts` times, each after its wait."""
        index = self.store.index
        settings = self.store.settings.embedding
        mine = (memory_id, self.embedder.key)
        with transaction(index):
            if self._revision(memory_id) is None:
                return
            row = index.execute(
                "SELECT stage, attempts FROM embeddings WHERE memory_id = ? AND model = ?", mine
            )
            stage, earlier = row.fetchone() or (0, 0)
            waits = settings.retry_minutes or (0.0,)
            wait = waits[min(earlier, len(waits) - 1)] * 60
            next_try = self.store.clock() + wait if earlier < settings.attempts else None
            index.execute(
                "REPLACE INTO embeddings VALUES (?, ?, ?, ?, ?, ?)",
                (*mine, min(stage, SUMMARY), earlier + 1, next_try, str(error)),
            )

    def _revision(self, memory_id: int) -> int | None:
        row = self.store.index.execute(
            "SELECT revision FROM memories WHERE id = ?", (memory_id,)
        ).fetchone()
        return row[0] if row else None


def texts_of(catalog: Catalog, memory_id: int, *, summary_only: bool) -> list[ChunkText]:
    """The summary, then each chunk under the title, less the lines that many files share."""
    rows = catalog.passages(memory_id, 1 if summary_only else MAX_PASSAGES)
    if not rows:
        return []
    title, labels, _slug = unsegmented(rows[0]["head"]).split("\n")
    description = unsegmented(rows[0]["body"])
    summary = "\n".join(dict.fromkeys(filter(None, (title, description, labels))))
    texts = {summary: summary_id(memory_id)}
    for row in rows[1:]:
        lines = dict.fromkeys(filter(None, unsegmented(row["body"]).split("\n")))
        lines.pop(f"# {title}", None)
        own = [line for line in lines if not catalog.is_recurring(line_key(line))]
        if any(has_substance(line) and line != description for line in own):
            texts.setdefault("\n".join((title, *own)), row["id"])
    return [ChunkText(chunk_id, text) for text, chunk_id in texts.items()]


def _digest(passage: ChunkText) -> bytes:
    import hashlib  # a keyword search is spared loading OpenSSL

    return hashlib.blake2b(passage.text.encode(), digest_size=16).digest()


def _ignore(_progress: EmbeddingProgress) -> None:
    pass


def vector_problems(store: Store) -> list[str]:
    query = "SELECT count(*) FROM passages WHERE vector_id NOT IN (SELECT id FROM vectors)"
    (lost,) = store.index.execute(query).fetchone()
    return [f"{counted(lost, 'vector')} missing"] if lost else []
