"""What a project's manifests and toolchain files declare, now and at each earlier commit."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from memtui.engine.findings.code.manifest_formats import Declaration, declarations_in, is_manifest
from memtui.engine.findings.code.memo import Memo, version_key
from memtui.engine.findings.code.paths import NOT_OUR_CODE
from memtui.engine.git.contents import read_contents
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import Commit, PathChange

# These hold other projects, which say nothing about this one.
_SAMPLES = re.compile(r"(?:^|/)(?:examples?|samples?|templates?|(?:tests?|spec)/[^/]+/[^/]+)/")
_WORD = re.compile(r"[a-z][a-z\d]*(?:-[a-z\d]+)*")
_NOT_IN_A_NAME = re.compile(r"(?<=\w)\.?js$|[^\w#+]|_")
_SAME_TOOL = {
    "golang": "go",
    "jdk": "java",
    "openjdk": "java",
    "msrv": "rust",
    "rustc": "rust",
    "net": "dotnet",
    "netsdk": "dotnet",
    "postgresql": "postgres",
    "tailwindcss": "tailwind",
}
_MAX_FILE = 1_000_000


class Declared(NamedTuple):
    path: str
    declaration: Declaration


class LineChanges(NamedTuple):
    """What a change did to a manifest's lines. It tells which few versions are worth parsing."""

    #: The lines that it took away, in lower case.
    removed: str
    #: They have a word that the added lines lack. Most changes only raise a version.
    loses_word: bool


class Manifests:
    """The manifests of the project in git's folder `root`, which is empty for the top."""

    def __init__(self, memo: Memo, history: GitHistory, root: str) -> None:
        self.memo = memo
        self.history = history
        self.paths = [path for path in history.paths if is_manifest(path) and _is_own(path, root)]
        self._contents: dict[str, bytes] = {"": b""}
        self._parsed = memo.answers("declarations")
        self._declared_in = cache(self._declarations)

    @cached_property
    def now(self) -> list[Declared]:
        blobs = {path: self.history.files.get(path, "") for path in self.paths}
        self._load(
            blob for path, blob in blobs.items() if version_key(path, blob) not in self._parsed
        )
        return list(self.at(self.history.now))

    @cached_property
    def line_changes(self) -> dict[PathChange, LineChanges]:
        """For each change to a manifest that was there before."""
        changes = [one for path in self.paths for one in self.history.changes(path) if one.old]
        known = self.memo.answers("line changes")
        unread = [change for change in changes if f"{change.old} {change.new}" not in known]
        self._load(blob for change in unread for blob in (change.old, change.new))
        found = {}
        for change in changes:
            key = f"{change.old} {change.new}"
            if key in known:
                found[change] = LineChanges(*known[key])
                continue
            old, new = self._contents[change.old], self._contents[change.new]
            removed = _only_in(old, new)
            found[change] = LineChanges(removed, bool(words(removed) - words(_only_in(new, old))))
            if old and (new or not change.new):  # the clone may yet fetch what it lacks
                known[key] = found[change]
        return found

    def at(self, commit: Commit) -> Iterator[Declared]:
        """What all the manifests declared at a commit."""
        for path in self.paths:
            for declaration in self._declared_in(path, self.history.blob(path, commit)) or ():
                yield Declared(path, declaration)

    def sides(self, change: PathChange) -> tuple[list[Declaration], list[Declaration]]:
        """What a manifest declared before and after a change. Nothing, if either cannot be read."""
        new = self.history.blob(change.moved_to, change.commit) if change.moved_to else change.new
        before = self._declared_in(change.path, change.old)
        after = self._declared_in(change.path, new)
        if before is None or after is None:
            return [], []
        return before, after

    def _declarations(self, path: str, blob: str) -> list[Declaration] | None:
        if not blob:
            return []
        key = version_key(path, blob)
        if key not in self._parsed:
            self._load([blob])
            if not self._contents[blob]:
                return None
            self._parsed[key] = declarations_in(path, self._contents[blob])
        rows = self._parsed[key]
        return None if rows is None else [Declaration(*row) for row in rows]

    def _load(self, blobs: Iterable[str]) -> None:
        """Read contents. Those that are huge, or that the clone lacks, count as empty."""
        wanted = [blob for blob in blobs if blob not in self._contents]
        self._contents |= dict.fromkeys(wanted, b"")
        self._contents |= read_contents(self.history.repository, wanted, _MAX_FILE)


def _only_in(data: bytes, other: bytes) -> str:
    """The lines of one text that the other lacks, in lower case."""
    lines = set(data.split(b"\n")).difference(other.split(b"\n"))
    return b"\n".join(lines).replace(b"\0", b"").decode(errors="replace").lower()


def words(text: str) -> set[str]:
    """Its words in the form of packages' names."""
    return set(_WORD.findall(text.lower().replace("_", "-")))


def declared_in_any(path: str, data: bytes) -> list[Declaration]:
    """What a file declares. Nothing, unless it is a manifest that can be read."""
    if not is_manifest(path):
        return []
    return declarations_in(path, data) or []


def plain_name(name: str) -> str:
    """A name in the form in which `Node.js`, `nodejs` and `node` are equal."""
    plain = _NOT_IN_A_NAME.sub("", name.lower())
    return _SAME_TOOL.get(plain, plain)


@cache
def short_names(name: str) -> frozenset[str]:
    """The plain names by which a note may call a package: `org.eclipse.jetty:jetty-server` is
    Jetty.
    """
    return frozenset(map(plain_name, _spellings(name))) - {""}


def _spellings(name: str) -> Iterator[str]:
    yield name
    group, colon, artifact = name.partition(":")
    if colon:
        words = artifact.split("-")
        yield from (group, group.rpartition(".")[2], artifact, words[0], "".join(words[:2]))
    elif "/" in name and not name.startswith("@types/"):
        parts = re.sub(r"/v\d+$", "", name).split("/")
        yield parts[-1]
        yield parts[-1].removeprefix("go-").removesuffix("-go")
        if name.startswith("@"):
            yield parts[0]
            yield parts[0] + parts[-1].rpartition("-")[2]  # `@tanstack/react-query`
    elif "." in name:
        parts = name.split(".")
        yield from (parts[0], parts[-1], "".join(parts[-2:]))


def _is_own(path: str, root: str) -> bool:
    """Whether a manifest is the project's, or that of a workspace above it."""
    folder = path.rpartition("/")[0]
    if root and not path.startswith(f"{root}/"):
        return not folder or root.startswith(f"{folder}/")
    below = path.removeprefix(root)
    return not (NOT_OUR_CODE.search(below) or _SAMPLES.search(below))
