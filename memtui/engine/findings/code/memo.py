"""What the checks have worked out from git's objects, kept for the next check.

An object never changes, so none of this goes out of date. Each check adds a page of what is new to
it, and two checks that run at once can only repeat each other. A purge or a rebuild drops it all.
"""

import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from itertools import islice
from typing import Any

from memtui.engine.base.workers import in_thread
from memtui.engine.git.contents import each_content
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import Commit
from memtui.engine.git.repository import Repository
from memtui.engine.storage.database import transaction
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import git_cache

#: A path, and the id of a content that it has had.
FileVersion = tuple[str, str]
#: Takes a file's path and content.
Parser = Callable[[str, bytes], Iterable[Any]]

_LOG = "log"
_MAX_PARSED = 1_000_000


def version_key(path: str, blob: str) -> str:
    """What an answer about one version of a file is kept under."""
    return f"{blob} {path}"


class Memo:
    def __init__(self, store: Store, repository: Repository, setting: str) -> None:
        """What was kept for another `setting` is not used, and goes at the next save."""
        self.store = store
        self.repository = repository
        # Git sees more renames once it has the contents.
        self._setting = f"{setting} {repository.partial_stamp()};"
        self._stamp = git_cache.stamp(store)
        self._new_pages: list[tuple[str, bytes]] = []
        self._answers: dict[str, dict[str, Any]] = {}
        #: How many of each kind of answer were kept before.
        self._kept: dict[str, int] = {}

    def pages(self, kind: str) -> list[bytes]:
        is_ours = self._stamp.startswith(self._setting)
        return git_cache.pages(self.store, kind) if is_ours else []

    def add(self, kind: str, page: bytes) -> None:
        self._new_pages.append((kind, page))

    def history(self, head: str, staged: Commit) -> Future[GitHistory]:
        """Start to read the history, in another thread."""
        pages = self.pages(_LOG)

        def read() -> GitHistory:
            history = GitHistory(self.repository, head, staged, *pages)
            if history.is_worth_packing:
                self.add(_LOG, history.packed())
            return history

        return in_thread(read)

    def answers(self, kind: str) -> dict[str, Any]:
        """Answers of one kind, by their questions. What is added is kept too, as JSON."""
        if kind not in self._answers:
            self._answers[kind] = {}
            for page in self.pages(kind):
                self._answers[kind] |= json.loads(page)
            self._kept[kind] = len(self._answers[kind])
        return self._answers[kind]

    def parsed(
        self, parse: Parser, versions: Iterable[FileVersion]
    ) -> dict[FileVersion, list[Any]]:
        """What a parser finds in each version that the clone has. A huge one counts as empty."""
        known = self.answers(f"{parse.__module__}.{parse.__name__}")
        keys = {version: version_key(*version) for version in versions}
        unread: dict[str, list[str]] = {}
        for (path, blob), key in keys.items():
            if key not in known:
                unread.setdefault(blob, []).append(path)
        for blob, data in each_content(self.repository, unread, _MAX_PARSED):
            known.update((keys[path, blob], list(parse(path, data))) for path in unread[blob])
        return {version: known[key] for version, key in keys.items() if key in known}

    def save(self) -> None:
        """Keep what is new. Call it once, and not after a failure, which leaves answers half made."""
        for kind, answers in self._answers.items():
            if new := dict(islice(answers.items(), self._kept[kind], None)):
                self.add(kind, json.dumps(new).encode())
        if not self._new_pages:
            return
        with transaction(self.store.index):
            # A new page may build on the earlier ones, and is worthless once they have gone.
            if git_cache.stamp(self.store) != self._stamp:
                return
            if not self._stamp.startswith(self._setting):
                git_cache.clear(self.store, f"{self._setting} {os.urandom(4).hex()}")
            if any(kind == _LOG for kind, _ in self._new_pages):
                git_cache.remove(self.store, _LOG)
            git_cache.add(self.store, self._new_pages)
