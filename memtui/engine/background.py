"""Keep the index and the vectors up to date behind a long-lived front end."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Literal, NamedTuple

from memtui.engine.base.errors import EXPECTED_ERRORS, ModelUnavailable, describe_error
from memtui.engine.base.progress import Watcher, watched_by
from memtui.engine.index.vectors.queue import EmbeddingProgress
from memtui.engine.index.watching import hints
from memtui.engine.library import Library

_REPORT_SECONDS = 0.25
# Events are only hints, so everything is also checked now and then, taking at most 2% of the time.
_MIN_SWEEP_SECONDS = 3.0
_SWEEP_PATIENCE = 50
# The quickest of so many counts, since one that ran beside a check says little about the next.
_SWEEPS_COMPARED = 3
_RETRY_CHECK_SECONDS = 20.0
# A check starts once the notes and the code have been still for this long.
_SETTLE_SECONDS = 0.25
# A pause ends by itself, since the call may be waiting for something that a paused thread holds.
_LONGEST_PAUSE = 5.0


ActivityKind = Literal[
    "indexing", "download", "summaries", "chunks", "checking",  # progress, with `done` and `total`
    "changed",  # memories or the journal changed
    "indexed",  # the first pass is over
    "model",  # it is loaded
    "embedded",  # no vector is due
    "checked",  # there are new results in `Library.checks`
    "confirmed",  # a check has ended with the results that were there
    "no-model", "notice",  # with a `message`
]  # fmt: skip


class Activity(NamedTuple):
    """Something that happened in the background."""

    kind: ActivityKind
    done: int = 0
    total: int = 0
    message: str = ""


class _ShuttingDown(Exception):
    pass


class _Superseded(Exception):
    pass


class _GivingWay(Watcher):
    """Stops a thread's work at its next step, for as long as somebody waits for an answer."""

    def __init__(self, library: Library, wait: Callable[[], None]) -> None:
        super().__init__()
        self._library = library
        self._wait = wait

    def progressed(self) -> None:
        if not self._library.store.index.in_transaction:  # or the answer could wait for us
            self._wait()


class Background:
    """Three threads: one watches the files, one embeds, and one checks against the code.

    Each has its own `Library`. `listener` is called on those threads.
    """

    def __init__(
        self,
        open_library: Callable[[], Library],
        listener: Callable[[Activity], object],
        *,
        download: bool,
    ) -> None:
        self._open_library = open_library
        self._listener = listener
        self._may_download = self._may_download_at_all = download
        self._model_announced = False
        self._stop = threading.Event()
        self._work_waiting = threading.Event()
        self._rebuild_wanted = threading.Event()
        self._indexed = threading.Event()
        #: Held while changed files are indexed.
        self._refreshing = threading.Lock()
        self._last_report = (0.0, "")
        self._urgent_calls = 0
        self._pause_ends = 0.0
        self._calls_changed = threading.Condition()
        self._threads = [
            threading.Thread(
                target=self._guarded, args=(job,), name=f"memtui{job.__name__}", daemon=True
            )
            for job in (self._watch, self._embed, self._check)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, wait: float = 0.0) -> None:
        """Stop the threads, and wait for them for so many seconds.

        All the work is resumable, so a caller need not wait for it.
        """
        self._stop.set()
        self._work_waiting.set()
        deadline = time.monotonic() + wait
        for thread in self._threads:
            if thread.is_alive():
                thread.join(max(0.0, deadline - time.monotonic()))

    def rebuild(self) -> None:
        """Read every file again, and try the model and any failed memories once more."""
        self._rebuild_wanted.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold the threads back during a call that somebody waits for.

        Python runs one thread at a time, so the call would otherwise take several times as long.
        """
        with self._calls_changed:
            self._urgent_calls += 1
            self._pause_ends = time.monotonic() + _LONGEST_PAUSE
        try:
            yield
        finally:
            with self._calls_changed:
                self._urgent_calls -= 1
                self._calls_changed.notify_all()

    def giving_way(self, library: Library) -> AbstractContextManager[None]:
        """Have the work of a block rest during a pause, wherever it reports progress."""
        return watched_by(_GivingWay(library, self._wait_while_paused))

    def _wait_while_paused(self) -> None:
        with self._calls_changed:
            left = self._pause_ends - time.monotonic()
            self._calls_changed.wait_for(lambda: self._urgent_calls == 0, left)

    def _guarded(self, job: Callable[[Library], None]) -> None:
        while not self._stop.is_set():
            try:
                with self._open_library() as library:
                    library.store.take_notices()  # the front end has heard them from its own
                    job(library)
            except _ShuttingDown:
                return
            except Exception as error:  # a thread's traceback would be printed over the app
                problem = (
                    describe_error(error) if isinstance(error, EXPECTED_ERRORS) else repr(error)
                )
                if not self._stop.is_set():
                    self._listener(
                        Activity("notice", message=f"Background indexing paused: {problem}")
                    )
                    self._listener(Activity("indexed"))
                self._stop.wait(30)

    def _report(self, activity: Activity) -> None:
        if self._stop.is_set():
            raise _ShuttingDown
        self._listener(activity)

    def _progress(self, progress: EmbeddingProgress) -> None:
        now, (then, stage) = time.monotonic(), self._last_report
        if self._stop.is_set() or progress.stage != stage or now - then > _REPORT_SECONDS:
            self._last_report = (now, progress.stage)
            self._report(Activity(*progress))

    def _indexing(self, done: int, total: int) -> None:
        self._report(Activity("indexing", done, total))

    def _checking(self, done: int, total: int) -> None:
        self._report(Activity("checking", done, total))

    def _watch(self, library: Library) -> None:
        seen = library.index.version()
        last_sweep = patience = 0.0
        durations: deque[float] = deque(maxlen=_SWEEPS_COMPARED)
        for tick, paths in enumerate(hints(library.store, self._stop)):
            self._wait_while_paused()  # the call indexes what it needs, and must get the lock
            if self._rebuild_wanted.is_set():
                self._rebuild_wanted.clear()
                library.index.rebuild(self._indexing)
                library.embeddings.retry_failures()
                self._may_download = self._may_download_at_all
            if paths is None or time.monotonic() - last_sweep > patience:
                started = time.monotonic()
                changed = self._refresh(library, None)
                last_sweep = time.monotonic()
                durations.append(last_sweep - started)
                patience = 0 if changed else min(durations) * _SWEEP_PATIENCE
                patience = max(patience, _MIN_SWEEP_SECONDS)
            elif paths:
                self._refresh(library, paths)
            else:
                library.index.follow_commits()  # before a call has to ask git
            for notice in library.store.take_notices():
                self._report(Activity("notice", message=notice))
            if (version := library.index.version()) != seen:
                seen = version
                self._report(Activity("changed"))
                self._work_waiting.set()
            if tick == 0:
                self._report(Activity("indexed"))
                self._work_waiting.set()
                self._indexed.set()

    def _refresh(self, library: Library, paths: list[str] | None) -> bool:
        with self._refreshing:
            return library.refresh(paths, self._indexing).changed

    def _check(self, library: Library) -> None:
        seen = checked = None
        while not self._stop.wait(_SETTLE_SECONDS):
            earlier = seen
            is_ready = self._indexed.is_set() and library.index.count()
            with self._refreshing:  # a check of half of a pull would have to be made again
                seen = library.checks.inputs() if is_ready else None
            if seen == earlier and seen != checked:
                checked, before = seen, library.checks.version
                with self.giving_way(library):
                    library.checks.run(progress=self._checking)
                for notice in library.store.take_notices():
                    self._report(Activity("notice", message=notice))
                self._report(
                    Activity("checked" if library.checks.version != before else "confirmed")
                )

    def _embed(self, library: Library) -> None:
        self._work_waiting.wait()
        complaint = ""
        while not self._stop.is_set():
            self._work_waiting.clear()
            if library.index.count() and library.settings.search.hybrid:
                try:
                    self._embed_what_is_due(library)
                except ModelUnavailable as error:
                    if not complaint or self._may_download:
                        complaint = str(error)
                        self._report(Activity("no-model", message=complaint))
                    self._may_download = False
            self._work_waiting.wait(_RETRY_CHECK_SECONDS)

    def _embed_what_is_due(self, library: Library) -> None:
        embeddings = library.embeddings
        if not self._model_announced:
            embeddings.prepare_model(self._progress, download=self._may_download)
            self._model_announced = True
            self._report(Activity("model"))
        if embeddings.due():
            # New memories must not wait behind a long backlog for their summaries.
            with suppress(_Superseded):
                embeddings.run(self._progress_unless_superseded)
                self._report(Activity("embedded"))

    def _progress_unless_superseded(self, progress: EmbeddingProgress) -> None:
        self._wait_while_paused()
        self._progress(progress)
        if self._work_waiting.is_set():
            raise _Superseded
