"""Which files have ever had a name, so that a search for it reads only those.

This may name a file that turns out not to have it. It never leaves one out, among the versions that
it has read.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from itertools import takewhile

from memtui.engine.base.paths import decoded_names
from memtui.engine.base.workers import Workers, batches_of
from memtui.engine.findings.code.memo import FileVersion, Memo, version_key
from memtui.engine.findings.code.paths import NOT_OUR_CODE
from memtui.engine.git.contents import blob_sizes
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import Commit, PathChange
from memtui.engine.git.runner import join_nul
from memtui.engine.git.words import is_name, names_in_versions

NO_CODE = re.compile(
    r"\.(?:md|markdown|mdc|mdx|png|jpe?g|gif|webp|ico|pdf|zip|gz|woff2?|ttf|mp[34])$", re.IGNORECASE
)
# A name that only data, logs or generated files have had was never the code's.
_DATA = re.compile(
    r"(?:\.(?:lock|sum|jsonl|csv|tsv|log|svg|map|snap|patch|diff|txt|rst|min\.\w+)|-lock\.\w+)$"
)
MAX_PRESENT_FILE = 20_000_000
MAX_PAST_FILE = 1_000_000
#: Of the past, this much is read, the newest first.
_MAX_PAST = 2_000_000_000
#: A worker is given this much at a time. Less is read by the time that one has started.
_TASK_BYTES = 16_000_000
_KIND = "vocabulary"
#: So many words are quicker to look for one by one than by splitting a text.
_FEW_WORDS = 12


class Vocabulary:
    """The `start` methods set workers to read versions, and `paths_with` waits for them."""

    def __init__(self, memo: Memo, history: GitHistory, workers: Workers) -> None:
        self.memo = memo
        self.history = history
        self.workers = workers
        self.has_past = cache(_has_past)
        #: The versions that are read or being read, the commits whose replaced versions all are,
        #: and after "at" the commits whose own versions all are.
        self._covered: set[str] = set()
        #: For each path, its names with spaces around them.
        self._names: dict[str, bytes] = {}
        #: What is being read, and what that adds to `_covered`.
        self._tasks: list[Callable[[], dict[str, bytes]]] = []
        self._covering: list[str] = []
        for page in memo.pages(_KIND):
            self._open(page)

    def start_present(self) -> None:
        """Start to read the files as they are now."""
        files = self.history.files
        paths = self._unread((path, files[path]) for path in files if not NO_CODE.search(path))
        sizes, _ = self._sizes(paths, MAX_PRESENT_FILE)
        self._start_versions(sizes, paths)

    def start_states(self, states: set[Commit]) -> set[Commit]:
        """Start to read the files as these commits had them, and give those with one left unread.

        This follows `start_present`.
        """
        new = [state for state in states if state.id and f"at {state.id}" not in self._covered]
        if not new:
            return set()
        mainline = (self.history.now, *self.history.mainline)
        since = takewhile(lambda commit: not all(map(commit.leads_to, new)), mainline)
        later = [change for commit in since for change in self._unread_changes(commit)]
        versions = {state: self._versions_at(state, later) for state in new}
        paths = self._unread(sorted(set().union(*versions.values())))
        sizes, unread = self._sizes(paths, MAX_PAST_FILE)
        unread |= _take_excess(sizes, reversed(list(sizes)))
        self._start_versions(sizes, paths)
        gaps = {state for state in new if any(blob in unread for _, blob in versions[state])}
        self._cover(f"at {state.id}" for state in new if state not in gaps)
        return gaps

    def start_past(self, commits: set[Commit]) -> set[Commit]:
        """Start to read the versions that these replaced, and give those with one left unread."""
        new = [commit for commit in commits if commit.id not in self._covered]
        changes = [one for commit in new for one in self._unread_changes(commit)]
        replaced: dict[str, list[PathChange]] = {}
        # Git stores a version as its difference from a newer one, so this order is the quickest.
        for one in sorted(changes, key=lambda change: (change.path, -change.commit.order)):
            replaced.setdefault(one.old, []).append(one)
        sizes, unread = self._sizes(replaced, MAX_PAST_FILE)
        oldest_first = sorted(sizes, key=lambda blob: replaced[blob][0].commit.order)
        unread |= _take_excess(sizes, oldest_first)
        gaps = {change.commit for blob in unread for change in replaced[blob]}
        self._cover(commit.id for commit in new if commit.id and commit not in gaps)
        # A commit with a gap is tried again at every check, but only for what it lacks.
        for blob in sizes:
            in_gaps = (change for change in replaced[blob] if change.commit in gaps)
            self._cover(version_key(change.path, blob) for change in in_gaps)
        self._start(sizes, {blob: sorted({one.path for one in replaced[blob]}) for blob in sizes})
        return gaps

    def paths_with(
        self, words: Iterable[str], tick: Callable[[float], object]
    ) -> dict[str, set[str]]:
        """The paths that may have had any of these names, each with those that it may have had."""
        self._finish(tick)
        wanted = {word.encode() for word in words}
        assert all(map(is_name, wanted)), "only names are kept"
        spaced = [b" %s " % word for word in wanted]
        found = {}
        for path, names in self._names.items():
            if len(wanted) <= _FEW_WORDS:
                its_own = [word.strip() for word in spaced if word in names]
            else:
                its_own = list(wanted.intersection(names.split()))
            if its_own:
                found[path] = {word.decode() for word in its_own}
        return found

    def _unread_changes(self, commit: Commit) -> list[PathChange]:
        """Those of a commit's changes that replaced a version which is still to be read."""
        if commit.id in self._covered:
            return []
        return [
            one
            for one in self.history.changes_by(commit)
            if one.old and self.has_past(one.path) and not one.is_submodule
            if version_key(one.path, one.old) not in self._covered
        ]

    def _versions_at(self, state: Commit, later: list[PathChange]) -> set[FileVersion]:
        """A state's versions that may be unread, given the `_unread_changes` of HEAD's own line."""
        history = self.history
        paths = {change.path for change in later if not change.commit.leads_to(state)}
        commit: Commit | None = state
        while commit and not commit.leads_to(history.now):  # it is on a branch that was merged
            paths.update(filter(self.has_past, history.paths_changed_by(commit)))
            commit = commit.parents[0] if commit.parents else None
        changes = (history.latest(path, state) for path in paths)
        return {(one.path, one.new) for one in changes if one and one.new and not one.is_submodule}

    def _unread(self, versions: Iterable[FileVersion]) -> dict[str, list[str]]:
        """The paths of those that are not covered, by their content."""
        paths: dict[str, list[str]] = {}
        for path, blob in versions:
            if version_key(path, blob) not in self._covered:
                paths.setdefault(blob, []).append(path)
        return paths

    def _sizes(self, blobs: Collection[str], largest: int) -> tuple[dict[str, int], set[str]]:
        """The sizes of those that are not too large, and the ones that the clone lacks."""
        available = blob_sizes(self.history.repository, blobs)
        sizes = {blob: size for blob, size in available.items() if size <= largest}
        return sizes, set(blobs) - available.keys()

    def _start_versions(self, sizes: dict[str, int], paths: Mapping[str, list[str]]) -> None:
        self._cover(version_key(path, blob) for blob in sizes for path in paths[blob])
        self._start(sizes, paths)

    def _cover(self, keys: Iterable[str]) -> None:
        new = list(keys)
        self._covering += new
        self._covered.update(new)

    def _start(self, sizes: dict[str, int], paths: Mapping[str, list[str]]) -> None:
        batches = batches_of(sizes, _TASK_BYTES)
        workers = self.workers if len(batches) > 1 else Workers(0)
        for batch in batches:
            its_paths = {blob: paths[blob] for blob in batch}
            self._tasks.append(
                workers.start(names_in_versions, self.history.repository, batch, its_paths)
            )

    def _finish(self, tick: Callable[[float], object]) -> None:
        """Keep what has been read."""
        found: dict[str, list[bytes]] = {}
        # From the end, this process takes over the tasks that no worker has come to.
        for done, task in enumerate(reversed(self._tasks)):
            tick(done / len(self._tasks))
            for path, names in task().items():
                found.setdefault(path, []).append(names)
        pieces = [json.dumps(self._covering).encode() + b"\0"]
        for path, parts in found.items():
            names = b" ".join(parts)
            if path in self._names:
                names = b" ".join(set(names.split()).difference(self._names[path].split()))
            if names:
                pieces.append(join_nul([path]) + b" %s \0" % names)
        if self._covering or len(pieces) > 1:
            page = b"".join(pieces)
            self.memo.add(_KIND, page)
            self._open(page)
        self._tasks, self._covering = [], []

    def _open(self, page: bytes) -> None:
        header, *fields = page.split(b"\0")[:-1]
        self._covered.update(json.loads(header))
        for path, names in zip(map(decoded_names, fields[0::2]), fields[1::2], strict=True):
            self._names[path] = self._names.get(path, b"") + names


def _take_excess(sizes: dict[str, int], order: Iterable[str]) -> set[str]:
    """Take blobs out of `sizes`, in this order, until the rest may be read at once."""
    excess = sum(sizes.values()) - _MAX_PAST
    taken = set()
    for blob in order:
        if excess <= 0:
            break
        excess -= sizes.pop(blob)
        taken.add(blob)
    return taken


def _has_past(path: str) -> bool:
    """Whether a name that this file has lost may have been the project's own."""
    return not (NO_CODE.search(path) or _DATA.search(path) or NOT_OUR_CODE.search(path))
