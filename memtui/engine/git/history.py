"""Every change to every file, read with one call of git, so that later questions need no process.

Each commit is compared with its first parent. Those links form a tree, and a file's state at a
commit is that of its nearest change on the way to the root. What is staged counts as one more
commit, on top of HEAD.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import accumulate

from memtui.engine.git.log import Commit, PathChange, read_log
from memtui.engine.git.packed_log import PackedLog, pack
from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import GitError

_OPTION = "--diff-merges=first-parent"
#: Git reads fewer commits and changes than these in a few hundredths of a second.
_FEW_COMMITS = 25
_FEW_CHANGES = 1000


class GitHistory:
    """Paths are git's: from the top of the repository.

    `packed` is what an earlier history of this repository gave, at any head. Git is then asked only
    for the commits that it lacks.
    """

    def __init__(
        self, repository: Repository, head: str, staged: Commit | None = None, packed: bytes = b""
    ) -> None:
        self.repository = repository
        self._packed, self._read = _read_since(repository, PackedLog(packed), head)
        #: The newest state: HEAD with whatever is staged.
        self.now = staged or Commit("", float("inf"), parent_ids=[head])
        #: Children first.
        self.commits = [self.now, *_leading_to(head, [*self._read, *self._packed.commits])]
        _link(self.commits)
        self.head = self.now.parents[0]
        self._recent: dict[str, list[PathChange]] = {}
        for commit in (self.now, *self._read):
            for change in commit.changes:
                self._recent.setdefault(change.path, []).append(change)
        self.changes = cache(self._changes)
        self.removal = cache(self._removal)
        self.partner = cache(self._partner)
        self._namesakes = cache(self._files_by_content)
        self._changed_by_name = cache(self._paths_by_name)
        blobs = self._blobs_now()
        #: Every file that there has ever been, sorted.
        self.paths = sorted(blobs)
        self._blobs = blobs
        #: The files of the newest state, each with the id of its content.
        self.files = {path: blobs[path] for path in self.paths if blobs[path]}
        self._shallow = repository.shallow_commits()

    def _blobs_now(self) -> dict[str, str]:
        """For every file that there has ever been, the id of its content now, or nothing."""
        blobs = dict(self._packed.blobs)
        changed = set(self._recent)
        # A merge is compared with its first parent, and so hides what it dropped from another.
        if blobs and not self._packed.commits[0].leads_to(self.head):
            changed.update(blobs)
        for path in changed:
            latest = self.latest(path, self.now)
            blobs[path] = latest.new if latest else ""
            if not self.changes(path):
                del blobs[path]  # only a commit that is left behind had it
        return blobs

    def _changes(self, path: str) -> list[PathChange]:
        """The changes to a file, each after those that lead to it."""
        changes = (*self._packed.changes(path), *self._recent.get(path, ()))
        # A commit that is left behind has no span.
        return sorted((change for change in changes if change.commit.span), key=_number)

    def paths_changed_by(self, commit: Commit) -> list[str]:
        return [change.path for change in commit.changes] or self._packed.paths_changed_by(commit)

    def changes_by(self, commit: Commit) -> list[PathChange]:
        packed = (self.latest(path, commit) for path in self._packed.paths_changed_by(commit))
        return commit.changes or list(filter(None, packed))

    @property
    def is_worth_packing(self) -> bool:
        """Whether it differs much from the packed log."""
        left_behind = [commit for commit in self._packed.commits if not commit.span]
        changes = sum(len(commit.changes) for commit in self._read)
        return len(self._read) + len(left_behind) > _FEW_COMMITS or changes > _FEW_CHANGES

    def packed(self) -> bytes:
        at_head = {change.path: self.blob(change.path, self.head) for change in self.now.changes}
        commits = {commit: self.changes_by(commit) for commit in self.commits[1:]}
        return pack(commits, self.files | at_head)

    def was_file(self, path: str) -> bool:
        """Whether there has ever been a file at this path."""
        return path in self._blobs

    def latest(self, path: str, commit: Commit) -> PathChange | None:
        """The change that left a path as it is at this commit."""
        changes = self.changes(path)
        for position in reversed(range(bisect_right(changes, commit.span.start, key=_number))):
            if changes[position].commit.leads_to(commit):
                return changes[position]
        return None

    def blob(self, path: str, commit: Commit) -> str:
        if commit is self.now:
            return self.files.get(path, "")
        change = self.latest(path, commit)
        return change.new if change else ""

    def ever_below(self, folder: str) -> list[str]:
        """Every file that has ever been in this folder."""
        start = bisect_left(self.paths, folder + "/")
        return self.paths[start : bisect_left(self.paths, folder + "0", start)]

    def named(self, name: str) -> list[str]:
        """Every file and folder that has ever had this name."""
        return self._all_by_name.get(name, [])

    def files_at(self, path: str, commit: Commit) -> Iterator[str]:
        """The file, or the files of the folder, that a commit has at this path."""
        if self.blob(path, commit):
            yield path
        yield from (file for file in self.ever_below(path) if self.blob(file, commit))

    def has(self, path: str, commit: Commit) -> bool:
        return any(self.files_at(path, commit))

    def is_in_submodule(self, path: str) -> bool:
        """Whether its folder is a submodule now, whose files this history does not know."""
        while path := path.rpartition("/")[0]:
            if path in self.files and any(change.is_submodule for change in self.changes(path)):
                return True
        return False

    def _removal(self, path: str) -> PathChange | None:
        """The last change that removed or renamed a file."""
        return last_of(change for change in self.changes(path) if not change.new)

    def _partner(self, rename: PathChange) -> str:
        """The path at the other end of one half of a rename.

        Git pairs copies by chance, so of the copies this is the one whose path is most alike.
        """
        commit, paired = rename.commit, rename.moved_to or rename.moved_from
        namesakes = self._namesakes(commit, paired.rpartition("/")[2])
        if rename.moved_from:
            copies = namesakes.get(("removed", self.blob(paired, commit.parents[0])), [])
        else:
            moved = namesakes.get(("moved", rename.old), [])
            copies = sorted([*moved, *namesakes.get(("added", self.blob(paired, commit)), [])])
        parts = set(rename.path.split("/"))
        return max([paired, *copies], key=lambda path: len(parts.intersection(path.split("/"))))

    def _files_by_content(self, commit: Commit, name: str) -> dict[tuple[str, str], list[str]]:
        """The files of one name that a commit removed, added or moved here, by their content.

        That of a moved one is its content before the move.
        """
        files: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path in self._changed_by_name(commit).get(name, []):
            change = self.latest(path, commit)
            if change and not change.new:
                files["removed", change.old].append(path)
            elif change and not change.old:
                files["added", change.new].append(path)
                if change.moved_from:
                    files["moved", self.blob(change.moved_from, commit.parents[0])].append(path)
        return files

    def _paths_by_name(self, commit: Commit) -> dict[str, list[str]]:
        return _by_name(sorted(self.paths_changed_by(commit)))

    def removals(self, path: str) -> list[PathChange]:
        """The last removal of a file, or of each file that a folder has ever held."""
        return [change for file in (path, *self.ever_below(path)) if (change := self.removal(file))]

    def commit_at(self, time: float) -> Commit | None:
        """What HEAD's own line of commits had come to at this time."""
        position = bisect_left(self._earliest_times, -time)
        return self.mainline[position] if position < len(self.mainline) else None

    def is_cut_at(self, commit: Commit | None) -> bool:
        """Whether this is the edge of a shallow clone, or with None, whether there is one."""
        return commit.id in self._shallow if commit else bool(self._shallow)

    @cached_property
    def _all_by_name(self) -> dict[str, list[str]]:
        paths = dict.fromkeys(self.paths)
        for path in self.paths:
            while (path := path.rpartition("/")[0]) and path not in paths:
                paths[path] = None
        return _by_name(paths)

    @cached_property
    def mainline(self) -> list[Commit]:
        """HEAD's own line of commits, the newest first."""
        commits = [self.head]
        while commits[-1].parents:
            commits.append(commits[-1].parents[0])
        return commits

    @cached_property
    def _earliest_times(self) -> list[float]:
        """The earliest time along `mainline` so far, negated. Clocks can run backwards."""
        return list(accumulate((-commit.time for commit in self.mainline), max))


def _read_since(
    repository: Repository, packed: PackedLog, head: str
) -> tuple[PackedLog, list[Commit]]:
    """The packed log if it is of use, and the commits of `head` that it lacks."""
    known = {commit.id for commit in packed.commits}
    if head in known:
        return packed, []
    if known:
        with suppress(GitError):  # its head may be gone
            commits = read_log(repository, [f"{packed.commits[0].id}..{head}"], _OPTION)
            # Git goes by the commits' times, and gives too many where a clock was wrong.
            new = [commit for commit in commits if commit.id not in known]
            needed = {head}.union(*(commit.parent_ids for commit in new))
            # It gives too few where the old head stands for another, as after `git filter-repo`.
            if needed <= known.union(commit.id for commit in new):
                return packed, new
    return PackedLog(), read_log(repository, [head], _OPTION)


def _leading_to(head: str, commits: list[Commit]) -> Iterator[Commit]:
    """The head and its ancestors, among commits that have the children first."""
    wanted = {head}
    for commit in commits:
        if commit.id in wanted:
            wanted.update(commit.parent_ids)
            yield commit


def last_of(changes: Iterable[PathChange]) -> PathChange | None:
    """The latest of these.

    A merge repeats what its branch did, so it counts only where nothing else does.
    """
    return max(
        changes,
        key=lambda change: (len(change.commit.parents) < 2, change.commit.order),
        default=None,
    )


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    return by_name


def _number(change: PathChange) -> int:
    return change.commit.span.start


def _link(commits: list[Commit]) -> None:
    """Give each commit its parents, its order and its span."""
    by_id = {commit.id: commit for commit in commits}
    sizes = dict.fromkeys(commits, 1)
    for commit in commits:
        commit.parents = [by_id[key] for key in commit.parent_ids if key in by_id]
        if commit.parents:
            sizes[commit.parents[0]] += sizes[commit]
    next_free: dict[Commit | None, int] = {None: 0}
    for order, commit in enumerate(_oldest_first(commits)):
        parent = commit.parents[0] if commit.parents else None
        start = next_free[parent]
        commit.order = order
        commit.span = range(start, start + sizes[commit])
        next_free[parent] = commit.span.stop
        next_free[commit] = start + 1


def _oldest_first(commits: list[Commit]) -> list[Commit]:
    """Parents before children, and else by time. Unlike git's order, no later merge changes it."""
    ranks: dict[Commit, tuple[float, int]] = {}
    for commit in reversed(commits):
        time, steps = max((ranks[parent] for parent in commit.parents), default=(0, 0))
        ranks[commit] = (commit.time, 0) if commit.time > time else (time, steps + 1)
    return sorted(commits, key=lambda commit: (ranks[commit], commit.id))
